/** Admission under `max_parallel` and the pools, on the real queue and an in-memory store. */
import { expect, test } from "bun:test";
import { Catalog } from "../../src/config/catalog.ts";
import { claim, markBegun, timesInLines } from "../../src/queue/claim.ts";
import { pause, restart, trigger } from "../../src/queue/commands.ts";
import { enqueue } from "../../src/queue/enqueue.ts";
import { submitEvent } from "../../src/queue/events.ts";
import { settleOwn } from "../../src/queue/settle.ts";
import { failure, SUCCESS } from "../../src/run/verdict.ts";
import { Database } from "../../src/store/database.ts";
import { Store } from "../../src/store/store.ts";
import { DAY, MINUTE } from "../../src/text/duration.ts";
import { harnessViews } from "../../src/view/harness-view.ts";
import { Transactor } from "../../src/worker/transactor.ts";
import { loader } from "../support/config.ts";
import { harnesses } from "../support/toml.ts";

const { loadClean } = loader();
const POOLS = '[budget]\nmax_concurrent = 4\n[runner.fleet]\nimage = "agents"\nmax_concurrent = 5\n';
const LOCAL = { command: ["tool"], worktree: true };
const FLEET = { command: ["tool"], runs_on: "fleet" };

class Queue {
  db = Database.inMemory();
  store = new Store("/simulated/state", this.db);
  now = Date.UTC(2026, 0, 1, 12);

  constructor(tables) {
    this.catalog = new Catalog(loadClean(POOLS + harnesses(tables)));
    const transactor = new Transactor(this.store, { owner: "serve", now: () => this.now }, this.catalog, () => {});
    transactor.deletesFolders = false;
    this.transact = transactor.transact;
  }

  /** Does `work` to a harness that many times, and returns the results. */
  each(name, count, work) {
    return this.transact((tx) => Array.from({ length: count }, () => work(tx, this.catalog.oneShot(name))));
  }

  events(name, count) {
    const event = () => ({ kind: "webhook", source: "webhook.ci", id: crypto.randomUUID(), receivedAt: this.now });
    this.each(name, count, (tx, harness) => submitEvent(tx, [harness], event(), Buffer.from("{}")));
  }

  triggers(name, count, order) {
    return this.each(name, count, (tx, harness) => trigger(tx, harness, order)).map((run) => run.outcome);
  }

  /** The ids of the runs that start now. */
  start() {
    const facts = { harness: (name) => this.catalog.oneShot(name), isLive: () => true, takesLines: true };
    const runs = this.transact((tx) => claim(tx, facts)).map(({ run }) => run);
    for (const run of runs) this.transact((tx) => markBegun(tx, run));
    return runs.map((run) => run.id);
  }

  end(id, verdict = SUCCESS, findings = {}) {
    this.now++;
    const harness = this.catalog.oneShot(this.store.runs.get(id).harness);
    this.transact((tx) => settleOwn(tx, harness, id, { verdict, findings }));
  }

  view(name) {
    return harnessViews([this.catalog.get(name)], this.store, this.now)[0];
  }

  stopping() {
    return this.store.tasks.owned().flatMap((task) => (task.stopRequest ? task.run.id : []));
  }
}

test("events start in order, max_parallel at a time, whichever ends first", () => {
  const queue = new Queue({ job: { ...LOCAL, max_parallel: 3 } });
  queue.events("job", 6);
  expect([queue.start(), queue.start()]).toEqual([[1, 2, 3], []]);
  expect(queue.view("job").events.waiting).toMatchObject({ count: 3, why: "3 runs are under way" });
  queue.end(3);
  queue.end(2);
  expect(queue.start()).toEqual([4, 5]);
});

test("a full pool holds back no run of another, and a runner's harnesses share its places in order", () => {
  const queue = new Queue({
    here: { ...LOCAL, max_parallel: 9 },
    a: { ...FLEET, max_parallel: 9 },
    b: { ...FLEET, max_parallel: 9 },
  });
  queue.triggers("here", 6);
  queue.events("a", 3);
  queue.triggers("b", 3);
  queue.events("a", 1);
  expect(queue.start()).toEqual([1, 2, 3, 4, 7, 8, 9, 10, 11]);
  expect([4, 7].map((id) => queue.store.runs.get(id).runner)).toEqual([null, "fleet"]);
  queue.end(7);
  expect(queue.start()).toEqual([12]);
  queue.end(1);
  expect(queue.start()).toEqual([5]);
});

test("another process's run, of a harness that is not known here, waits in its own pool", () => {
  const queue = new Queue({ here: { ...LOCAL, max_parallel: 4 } });
  const theirs = { name: "shop/fix", runner: { name: "fleet" } };
  queue.transact((tx) => enqueue({ ...tx, owner: "other" }, theirs, { trigger: "manual" }));
  queue.triggers("here", 4);
  expect(queue.start()).toEqual([2, 3, 4, 5]);
});

test("a called run shares the place of a caller in its own pool, and of no other", () => {
  const queue = new Queue({ here: { ...LOCAL, max_parallel: 4 }, there: { ...FLEET, max_parallel: 9 }, step: LOCAL });
  queue.triggers("here", 4);
  queue.start();
  queue.triggers("there", 6, { parent: { id: 1, harness: "here" } });
  expect(queue.start()).toEqual([5, 6, 7, 8, 9]);
  queue.triggers("step", 1, { parent: { id: 5, harness: "there" } });
  expect(queue.start()).toEqual([11]);
});

test("a retry that waits keeps one place, and the line goes on in the others", () => {
  const queue = new Queue({ job: { ...LOCAL, max_parallel: 2, retries: 1, retry_delay: "1m" } });
  queue.events("job", 5);
  queue.start();
  queue.end(1, failure("exit", "it broke"));
  expect(queue.start()).toEqual([]);
  queue.end(2);
  expect(timesInLines(queue.store, () => 2)).toContain(0);
  expect(queue.start()).toEqual([3]);
  queue.now += MINUTE;
  expect(queue.start()).toEqual([6]);
});

test.each([
  ["skip", ["skipped", "skipped"], []],
  ["queue", ["queued", "skipped"], []],
  ["replace", ["queued", "queued"], [1, 2]],
])("on_overlap = %s applies only past max_parallel", (on_overlap, outcomes, stopping) => {
  const queue = new Queue({ job: { ...LOCAL, max_parallel: 3, on_overlap } });
  queue.triggers("job", 3);
  expect(queue.start()).toEqual([1, 2, 3]);
  expect([queue.triggers("job", 2), queue.stopping(), queue.start()]).toEqual([outcomes, stopping, []]);
});

test("runs that start together do not pass max_runs_per_day", () => {
  const queue = new Queue({ job: { ...LOCAL, max_parallel: 4, max_runs_per_day: 2 } });
  queue.events("job", 5);
  expect(queue.start()).toEqual([1, 2]);
  expect(queue.view("job").events.waiting.why).toContain("max_runs_per_day");
});

test("runs under way count toward max_unreviewed", () => {
  const queue = new Queue({ job: { ...LOCAL, max_parallel: 4, max_unreviewed: 2 } });
  queue.events("job", 5);
  expect(queue.start()).toEqual([1, 2]);
  queue.end(1, SUCCESS, { branch: "harness/job/1", repository: "/repo" });
  expect(queue.start()).toEqual([]);
  queue.end(2);
  expect(queue.start()).toEqual([3]);
});

test("a harness that its failures have paused gets one try a day, and one paused by hand none", () => {
  const queue = new Queue({ job: { ...LOCAL, max_parallel: 4 } });
  queue.store.standings.update("job", { paused: "failures", pausedAt: queue.now - DAY });
  queue.events("job", 4);
  expect([queue.start(), queue.start()]).toEqual([[1], []]);
  queue.each("job", 1, pause);
  queue.now += DAY;
  expect(queue.start()).toEqual([]);
});

test("restart runs each input again, or none when a cap would lose some", () => {
  const queue = new Queue({ job: { ...LOCAL, max_parallel: 3, max_runs_per_day: 8 } });
  const inputs = (ids) => ids.map((id) => queue.store.runs.get(id).input);
  queue.events("job", 3);
  const first = queue.start();
  queue.each("job", 1, restart);
  expect(queue.stopping()).toEqual(first);
  for (const id of first) queue.end(id);
  expect(inputs(queue.start())).toEqual(inputs(first));
  expect(() => queue.each("job", 1, restart)).toThrow("so its runs go on");
});

test("keep_runs takes no folder from a run under way, and the last run is the one that ended last", () => {
  const queue = new Queue({ job: { ...LOCAL, max_parallel: 4, keep_runs: 1 } });
  const kept = () => queue.store.runs.withFolder("job").map((run) => run.id);
  queue.triggers("job", 4);
  queue.start();
  queue.end(4);
  expect(kept()).toEqual([4, 3, 2, 1]);
  queue.end(2, failure("exit", "it broke"));
  expect(kept()).toEqual([3, 2, 1]);
  expect(queue.view("job")).toMatchObject({ last_run: { id: 2 }, active_runs: [{ id: 1 }, { id: 3 }] });
});

test("admission reads as much of the store with 10,000 events waiting as with 20", () => {
  const readsWith = (waiting) => {
    const queue = new Queue({ job: { ...FLEET, max_parallel: 8 } });
    queue.each("job", waiting, (tx, harness) => enqueue(tx, harness, { trigger: "webhook", whenBlocked: "wait" }));
    queue.start();
    queue.end(1);
    const reads = [];
    for (const method of ["get", "all"]) {
      queue.db[method] = (sql, ...values) => {
        const read = (text, how) => Database.prototype[how].call(queue.db, text, ...values);
        const plan = read(`EXPLAIN QUERY PLAN ${sql}`, "all").map((step) => step.detail);
        expect(
          plan.filter((step) => /^SCAN (runs|tasks)$|^SCAN .*tasks_(in_line|open)|B-TREE FOR ORDER BY/.test(step)),
        ).toEqual([]);
        reads.push([sql, [read(sql, method) ?? []].flat().length]);
        return read(sql, method);
      };
    }
    expect(queue.start()).toEqual([6]);
    return reads;
  };
  expect(readsWith(10_000)).toEqual(readsWith(20));
});
