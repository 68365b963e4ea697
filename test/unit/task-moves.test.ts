/** Moves of a task that meet each other, on the real queue and an in-memory store. */
import { expect, test } from "bun:test";
import { closeTask } from "../../src/queue/close.ts";
import { cancelOne, restart, trigger } from "../../src/queue/commands.ts";
import { reply } from "../../src/queue/replies.ts";
import { pruneHistory } from "../../src/queue/retention.ts";
import { settleOwn } from "../../src/queue/settle.ts";
import { requestStop } from "../../src/queue/submit.ts";
import { failure, outsideFault, STOPPED, SUCCESS } from "../../src/run/verdict.ts";
import { DAY, HOUR, MINUTE } from "../../src/text/duration.ts";
import { loader, oneShot } from "../support/config.ts";
import { Queue } from "../support/queue.ts";

const { loadClean } = loader();
const ANSWERED = { promptSha256: "abc" };
const BRANCH = { ...ANSWERED, branch: "harness/job/1", repository: "/repo", base: "a", tip: "b" };
const TASK = { params: { t: "a" } };
const skipped = (reason) => ({ outcome: "skipped", reason, message: "not now" });

/** The queue of one agent, `job`. `act` does a user's verb to it. */
function queueOf(keys = {}, settings = "") {
  const queue = new Queue(loadClean(settings + oneShot({ worktree: true, params: { t: "none" }, ...keys })));
  return Object.assign(queue, {
    act: (verb, ...rest) => queue.each("job", 1, (tx, harness) => verb(tx, harness, ...rest))[0],
    stateOf: (id) => queue.store.tasks.get(id).state,
  });
}

function withRunningTask(keys) {
  const queue = queueOf(keys);
  queue.act(trigger, TASK);
  expect(queue.start()).toEqual([1]);
  return queue;
}

test("a task that is stopped during a shutdown does not come back", () => {
  const queue = withRunningTask();
  queue.transact((tx) => requestStop(tx, queue.store.tasks.get(1), "shutdown"));
  queue.transact((tx) => cancelOne(tx, 1));
  queue.end(1, STOPPED.shutdown, {}, "work");
  expect(queue.stateOf(1)).toEqual({ is: "closed", as: "cancelled" });
});

test("an input that is given again while its run is being stopped is queued", () => {
  const queue = withRunningTask();
  expect(queue.act(trigger, TASK).outcome).toBe("skipped");
  queue.transact((tx) => cancelOne(tx, 1));
  expect(queue.act(trigger, TASK).outcome).toBe("queued");
});

test("two restarts of a run that is slow to stop queue its input once", () => {
  const queue = withRunningTask();
  queue.act(restart);
  queue.act(restart);
  queue.end(1, STOPPED.operator);
  expect(queue.store.tasks.inState("queued")).toMatchObject([{ input: TASK }]);
});

test("two restarts of a reply that is slow to stop give its message once more", () => {
  const queue = withRunningTask();
  queue.end(1, SUCCESS, ANSWERED);
  queue.act(reply, 1, "shorter");
  queue.start();
  queue.act(restart);
  queue.act(restart);
  queue.end(2, STOPPED.operator);
  expect(queue.store.messages.of(1).map(({ state }) => state)).toEqual(["withdrawn", "new"]);
});

test("a reply that a fault puts off goes before the events that wait for the review of its branch", () => {
  const queue = queueOf({ max_unreviewed: 1 });
  queue.events("job", 2);
  queue.end(queue.start()[0], SUCCESS, BRANCH);
  queue.act(reply, 1, "shorter");
  expect(queue.start()).toEqual([3]);
  queue.end(3, outsideFault("needs_login", "logged out"), {}, "none");
  queue.now += MINUTE;
  expect(queue.start()).toEqual([4]);
});

test("a reply that fails before any work, and whose retry is skipped, leaves its task waiting", () => {
  const queue = withRunningTask({ retries: 1 });
  queue.end(1, SUCCESS, ANSWERED);
  queue.act(reply, 1, "shorter");
  queue.end(queue.start()[0], failure("runner", "no node"), {}, "none");
  queue.now += HOUR;
  queue.end(queue.start()[0], skipped("no_input"), {}, "none");
  expect(queue.stateOf(1)).toEqual({ is: "waiting", for: "failure" });
});

test("work that was cut short, and that its precondition keeps from going on, waits with an alert", () => {
  const queue = withRunningTask();
  queue.end(1, STOPPED.shutdown, BRANCH, "work");
  queue.end(queue.start()[0], skipped("precondition"), {}, "none");
  expect(queue.stateOf(1)).toEqual({ is: "waiting", for: "failure" });
  expect(queue.alerts).toMatchObject([{ event: "failed", run_id: 2, next: "harness describe 2" }]);
});

test("a reply is not given again after a limit that was met while its harness was out of the config", () => {
  const queue = withRunningTask();
  queue.end(1, SUCCESS, ANSWERED);
  queue.act(reply, 1, "shorter");
  queue.start();
  const verdict = { ...failure("usage_limit", "no more"), limit: { agent: queue.catalog.oneShot("job").agent } };
  queue.transact((tx) => settleOwn(tx, undefined, 2, { verdict, progress: "work" }));
  expect([queue.stateOf(1).why, queue.store.messages.of(1)[0].state]).toEqual(["limit", "heard"]);
});

test("a task that is rejected between two interruptions counts them afresh when a reply opens it again", () => {
  const queue = withRunningTask();
  queue.end(1, STOPPED.shutdown, BRANCH, "work");
  queue.transact((tx) => closeTask(tx, queue.store.tasks.get(1), "rejected"));
  queue.act(reply, 1, "try another way");
  expect(queue.store.tasks.get(1).interruptions).toBe(0);
});

test("a run for later whose time has come does not hold up its line when the clock goes back", () => {
  const queue = withRunningTask();
  queue.act(trigger, { at: queue.now + HOUR });
  queue.now += HOUR;
  expect(queue.start()).toEqual([]);
  queue.now -= DAY;
  queue.end(1);
  expect(queue.start()).toEqual([2]);
});

test("a task's last run is pruned only with the others, though the clock makes it the oldest", () => {
  const queue = queueOf({}, '[daemon]\nhistory = "2d"\n');
  const prune = () => {
    while (pruneHistory({ store: queue.store, settings: queue.catalog.settings, now: queue.now }, queue.transact));
  };
  queue.act(trigger, TASK);
  queue.end(queue.start()[0], SUCCESS, ANSWERED);
  queue.now -= DAY;
  queue.act(reply, 1, "shorter");
  queue.end(queue.start()[0]);

  queue.now += 2 * DAY + HOUR;
  prune();
  expect(queue.store.tasks.closed("job", 5)).toMatchObject([{ id: 1, run: { id: 2 } }]);
  queue.now += DAY;
  prune();
  expect([queue.store.tasks.get(1), queue.store.runs.ofTask(1), queue.store.messages.of(1)]).toEqual([
    undefined,
    [],
    [],
  ]);
});
