/** Questions, and replies that are left for serve, on the real queue and an in-memory store. */
import { expect, test } from "bun:test";
import { claim, markBegun, takeOver } from "../../src/queue/claim.ts";
import { closeTask } from "../../src/queue/close.ts";
import { cancelOne, restart, trigger } from "../../src/queue/commands.ts";
import { queueReply, reply, rerun } from "../../src/queue/replies.ts";
import { asks, failure, outsideFault, STOPPED, SUCCESS } from "../../src/run/verdict.ts";
import { loader, oneShot } from "../support/config.ts";
import { Queue } from "../support/queue.ts";

const { loadClean } = loader();
const ANSWERED = { promptSha256: "abc" };
const WAITS_FOR_ANSWER = { is: "waiting", for: "answer" };

/** The queue of one agent, with task 1 queued. */
function queueOf(keys = {}) {
  const queue = new Queue(loadClean(oneShot({ worktree: true, params: { t: "none" }, ...keys })));
  const act = (verb, ...rest) => queue.each("job", 1, (tx, harness) => verb(tx, harness, ...rest))[0];
  const claimant = { harness: (name) => queue.catalog.oneShot(name), isLive: () => true, takesLines: true };
  act(trigger, { params: { t: "a" } });
  return Object.assign(queue, {
    act,
    task: () => queue.store.tasks.get(1),
    leave: (id, text, from = "user") => act(queueReply, id, { from, text }),
    finish: (verdict = SUCCESS, progress = "work") =>
      queue.end(queue.store.runs.running()[0].id, verdict, progress === "work" ? ANSWERED : {}, progress),
    /** Starts the next run, and returns the texts that it is given. Undefined when none starts. */
    given({ begins = true } = {}) {
      const [started] = queue.transact((tx) => claim(tx, claimant));
      if (started && begins) queue.transact((tx) => markBegun(tx, started.run));
      return (started?.plan.continuation?.messages ?? started?.plan.replies)?.map(({ text }) => text);
    },
  });
}

function after(verdict, keys) {
  const queue = queueOf(keys);
  queue.given();
  if (verdict) queue.finish(verdict);
  return queue;
}

test("each task's question is kept and alerted, is not retried, and pauses nothing", () => {
  const queue = after(asks("NEEDS YOU: Which?"), { retries: 2, pause_after: 1 });
  queue.act(trigger, { params: { t: "b" } });
  queue.given();
  queue.finish(asks("NEEDS YOU: Where?"));

  expect(queue.task().state).toEqual(WAITS_FOR_ANSWER);
  expect(queue.store.messages.of(1)).toMatchObject([{ from: "agent", text: "NEEDS YOU: Which?" }]);
  expect(queue.alerts.map(({ event, summary, next }) => [event, summary, next])).toEqual([
    ["failed", "job needs you: Which?", "harness reply 1 MESSAGE"],
    ["failed", "job needs you: Where?", "harness reply 2 MESSAGE"],
  ]);
});

test.each([
  ["is queued", () => queueOf(), 1],
  ["is running", () => after(null), 2],
  ["has asked", () => after(asks("Which?")), 2],
  ["is closed", () => after(SUCCESS), 2],
  ["waits to retry", () => after(failure("exit", "no"), { retries: 1 }), 3],
])("messages for a task that %s go to one run, in order and once", (_, make, run) => {
  const queue = make();
  queue.leave(queue.task().run.id, "one");
  queue.leave(1, "two", "forge");
  queue.leave(1, "two", "forge");
  if (queue.task().state.is === "running") queue.finish();

  expect([queue.given(), queue.task().run.id]).toEqual([["one", "two"], run]);
  queue.finish();
  expect([queue.given(), queue.task().state]).toEqual([undefined, { is: "closed", as: "done" }]);
});

test("a message for a run whose owner died before it began is given once", () => {
  const queue = queueOf();
  queue.given({ begins: false });
  queue.leave(1, "one");
  queue.transact((tx) => takeOver(tx, queue.task()));

  expect(queue.given()).toEqual(["one"]);
  queue.finish();
  expect(queue.given()).toBeUndefined();
});

test("a reply that no agent got to hear goes with the one that came meanwhile", () => {
  const queue = after(SUCCESS);
  queue.leave(1, "one");
  queue.given();
  queue.leave(2, "two");
  queue.finish(outsideFault("needs_login", "logged out"), "none");

  expect(queue.given()).toEqual(["one", "two"]);
});

test("stop withdraws what was left for a running task", () => {
  const queue = after(null);
  queue.leave(1, "one");
  queue.transact((tx) => cancelOne(tx, 1));
  queue.finish(STOPPED.operator);
  expect(queue.task().state).toEqual({ is: "closed", as: "cancelled" });

  queue.act(reply, 1, "two");
  expect(queue.given()).toEqual(["two"]);
});

test.each([
  ["stop", (tx) => cancelOne(tx, 2), WAITS_FOR_ANSWER],
  ["reject", (tx) => closeTask(tx, tx.store.tasks.get(1), "rejected"), { is: "closed", as: "rejected" }],
])("%s withdraws the answers that are queued", (_, verb, state) => {
  const queue = after(asks("Which?"));
  for (const text of ["one", "two"]) queue.leave(1, text);
  queue.transact(verb);
  expect([queue.task().state, queue.given()]).toEqual([state, undefined]);

  queue.leave(1, "three");
  expect(queue.given()).toEqual(["three"]);
});

test.each(["none", "work"])("rerun and restart send all of a run's replies again, with progress %s", (progress) => {
  const queue = after(SUCCESS);
  queue.leave(1, "earlier");
  queue.given();
  queue.finish();
  for (const text of ["one", "two"]) queue.leave(2, text);
  queue.given();
  queue.finish(failure("prompt", "no"), progress);

  queue.act(rerun, 3);
  expect(queue.given()).toEqual(["one", "two"]);
  queue.act(restart);
  queue.finish(STOPPED.operator, progress);
  expect(queue.given()).toEqual(["one", "two"]);
});

test("a reply that cannot be given at once names --queue", () => {
  expect(() => after(null).act(reply, 1, "one")).toThrow("run 1 is still running. `harness reply --queue 1 MESSAGE`");
});
