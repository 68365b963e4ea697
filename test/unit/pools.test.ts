/** Admission under `max_parallel` and the pools, on the real queue and an in-memory store. */
import { expect, test } from "bun:test";
import { timesInLines } from "../../src/queue/claim.ts";
import { pause, restart } from "../../src/queue/commands.ts";
import { enqueue } from "../../src/queue/enqueue.ts";
import { failure, SUCCESS } from "../../src/run/verdict.ts";
import { Database } from "../../src/store/database.ts";
import { DAY, MINUTE } from "../../src/text/duration.ts";
import { loader } from "../support/config.ts";
import { Queue } from "../support/queue.ts";
import { harnesses } from "../support/toml.ts";

const { loadClean } = loader();
const POOLS = '[budget]\nmax_concurrent = 4\n[runner.fleet]\nimage = "agents"\nmax_concurrent = 5\n';
const LOCAL = { command: ["tool"], worktree: true };
const FLEET = { command: ["tool"], runs_on: "fleet" };

const queueOf = (tables) => new Queue(loadClean(POOLS + harnesses(tables)));

test("events start in order, max_parallel at a time, whichever ends first", () => {
  const queue = queueOf({ job: { ...LOCAL, max_parallel: 3 } });
  queue.events("job", 6);
  expect([queue.start(), queue.start()]).toEqual([[1, 2, 3], []]);
  expect(queue.view("job").events.waiting).toMatchObject({ count: 3, why: "3 runs are under way" });
  queue.end(3);
  queue.end(2);
  expect(queue.start()).toEqual([4, 5]);
});

test("a full pool holds back no run of another, and a runner's harnesses share its places in order", () => {
  const queue = queueOf({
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
  const queue = queueOf({ here: { ...LOCAL, max_parallel: 4 } });
  const theirs = { name: "shop/fix", runner: { name: "fleet" } };
  queue.transact((tx) => enqueue({ ...tx, owner: "other" }, theirs, { trigger: "manual" }));
  queue.triggers("here", 4);
  expect(queue.start()).toEqual([2, 3, 4, 5]);
});

test("a called run shares the place of a caller in its own pool, and of no other", () => {
  const queue = queueOf({ here: { ...LOCAL, max_parallel: 4 }, there: { ...FLEET, max_parallel: 9 }, step: LOCAL });
  queue.triggers("here", 4);
  queue.start();
  queue.triggers("there", 6, { parent: { id: 1, harness: "here" } });
  expect(queue.start()).toEqual([5, 6, 7, 8, 9]);
  queue.triggers("step", 1, { parent: { id: 5, harness: "there" } });
  expect(queue.start()).toEqual([11]);
});

test("a retry that waits keeps one place, and the line goes on in the others", () => {
  const queue = queueOf({ job: { ...LOCAL, max_parallel: 2, retries: 1, retry_delay: "1m" } });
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
  const queue = queueOf({ job: { ...LOCAL, max_parallel: 3, on_overlap } });
  queue.triggers("job", 3);
  expect(queue.start()).toEqual([1, 2, 3]);
  expect([queue.triggers("job", 2), queue.stopping(), queue.start()]).toEqual([outcomes, stopping, []]);
});

test("runs that start together do not pass max_runs_per_day", () => {
  const queue = queueOf({ job: { ...LOCAL, max_parallel: 4, max_runs_per_day: 2 } });
  queue.events("job", 5);
  expect(queue.start()).toEqual([1, 2]);
  expect(queue.view("job").events.waiting.why).toContain("max_runs_per_day");
});

test("runs under way count toward max_unreviewed", () => {
  const queue = queueOf({ job: { ...LOCAL, max_parallel: 4, max_unreviewed: 2 } });
  queue.events("job", 5);
  expect(queue.start()).toEqual([1, 2]);
  queue.end(1, SUCCESS, { branch: "harness/job/1", repository: "/repo" });
  expect(queue.start()).toEqual([]);
  queue.end(2);
  expect(queue.start()).toEqual([3]);
});

test("a harness that its failures have paused gets one try a day, and one paused by hand none", () => {
  const queue = queueOf({ job: { ...LOCAL, max_parallel: 4 } });
  queue.store.standings.update("job", { paused: "failures", pausedAt: queue.now - DAY });
  queue.events("job", 4);
  expect([queue.start(), queue.start()]).toEqual([[1], []]);
  queue.each("job", 1, pause);
  queue.now += DAY;
  expect(queue.start()).toEqual([]);
});

test("restart runs each input again, or none when a cap would lose some", () => {
  const queue = queueOf({ job: { ...LOCAL, max_parallel: 3, max_runs_per_day: 8 } });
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
  const queue = queueOf({ job: { ...LOCAL, max_parallel: 4, keep_runs: 1 } });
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
    const queue = queueOf({ job: { ...FLEET, max_parallel: 8 } });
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

test("the history keeps every paid run of an open task, and lets them go once it is closed", () => {
  const queue = queueOf({ job: { ...LOCAL, retries: 2, retry_delay: 0 } });
  const kept = () => {
    for (const run of queue.store.runs.list({ limit: 9 })) queue.store.runs.update(run.id, { changedAt: 0 });
    return queue.store.runs.list({ limit: 9 }).length - queue.store.runs.olderThan(1).length;
  };
  queue.events("job", 1);
  for (const id of [1, 2, 3]) {
    queue.start();
    queue.end(id, failure("exit", "it broke"), { costUsd: 1 });
  }
  expect(kept()).toBe(3);
  queue.store.tasks.rest(1, { is: "closed", as: "rejected" });
  // Its last run goes in the batch after the others.
  expect(kept()).toBe(1);
});
