/** Whether a firing is queued or skipped, and what it takes the place of. */

import type { OneShot } from "../config/model.ts";
import type { StopRequest } from "../model/reasons.ts";
import type { Run } from "../model/run.ts";
import { isByHand } from "../model/run.ts";
import type { Task } from "../model/task.ts";
import { hasInput, isCancelled, isQueuedFor, waitsAfterFailure } from "../model/task.ts";
import type { Verdict } from "../run/verdict.ts";
import { STOPPED } from "../run/verdict.ts";
import type { Store } from "../store/store.ts";
import type { Block } from "./blocked.ts";
import { blockedBy, factsFor } from "./blocked.ts";
import { closeTask } from "./close.ts";
import type { Firing } from "./enqueue.ts";
import { enqueue } from "./enqueue.ts";
import { plainReleasesOf, settle } from "./settle.ts";
import type { Transaction } from "./transaction.ts";
/** Returns the firing's run: queued, or skipped with the reason. */
export function submit(tx: Transaction, harness: OneShot, firing: Firing): Run {
  const { trigger, key, whenBlocked = "skip" } = firing;
  const twins = trigger === "manual" && !key ? twinsOf(tx.store, harness, firing) : [];
  const block = whenBlocked === "skip" ? blockedBy(factsFor(tx, harness, trigger)) : null;
  // No two open tasks share a key, so a task with one duplicates no other, and `on_overlap` does not apply.
  const overlap = () =>
    key ? { replaces: [] } : decideOverlap(() => rivalsOf(tx.store, harness, firing), twins, harness, firing);
  const decision = block ?? overlap();
  if ("reason" in decision) return forgo(tx, harness, firing, { outcome: "skipped", ...decision });
  const { run } = enqueue(tx, harness, firing);
  for (const task of decision.replaces) requestStop(tx, task, "replaced");
  // A queued release stands for a missed slot, and this slot does the same work.
  if (whenBlocked === "skip" && !isByHand(trigger))
    for (const task of plainReleasesOf(tx.store, harness.name).filter((each) => each.workedRun === null))
      requestStop(tx, task, "replaced");
  return run;
}

/** Accounts for a firing that will not run. */
export function forgo(tx: Transaction, harness: OneShot, firing: Firing, verdict: Verdict): Run {
  return settle(tx, harness, enqueue(tx, harness, firing), { verdict });
}

/** A running task is ended by its owner, which looks for the request. Any other open task ends at once. */
export function requestStop(tx: Transaction, task: Task, request: StopRequest): void {
  if (task.state.is === "running") {
    if (!isCancelled(task)) tx.store.tasks.askToStop(task.id, request);
  } else if (task.run.endedAt === null) settle(tx, undefined, task, { verdict: STOPPED[request] });
  else closeTask(tx, task, "failed");
}

/** Whether the harness has `max_queued` tasks waiting, for their turn or after a failure. */
export function isFull(store: Store, { name, maxQueued }: OneShot): boolean {
  const { queued, failed } = store.tasks.countWaiting(name);
  return queued + failed >= maxQueued;
}

/** The open tasks that have the same work to do. A release with no input is not among them: only a success ends that. */
function twinsOf(store: Store, { name }: OneShot, { input = {}, payload }: Firing): Task[] {
  const same = store.tasks.withInput(name, input, payload);
  return same.filter(
    (task) => task.run.replyTo === null && !isCancelled(task) && (hasInput(task) || task.owner !== null),
  );
}

/** The tasks that a firing may overlap. */
function rivalsOf({ tasks }: Store, { name }: OneShot, { trigger, whenBlocked }: Firing): Task[] {
  return [...tasks.owned(name), ...(whenBlocked === "wait" && !isByHand(trigger) ? tasks.line(name) : [])];
}

const triesAgain = (task: Task): boolean => isQueuedFor(task, "retry", "limit", "fault");

/** What becomes of a new firing beside the harness's other tasks. A line may be long, so `rivals` is read only when needed. */
function decideOverlap(
  rivals: () => Task[],
  twins: Task[],
  harness: OneShot,
  firing: Firing,
): Block | { replaces: Task[] } {
  const { maxParallel, onOverlap, hasOverlapRule } = harness;
  // Someone who runs it by hand need not wait for a retry, and takes the place of one that has the same work to do.
  const outdated = twins.filter((task) => triesAgain(task) || waitsAfterFailure(task));
  // An input waits unless the user has said otherwise. For an event, `queue` says that at most one is to wait.
  if (firing.whenBlocked === "wait" && (!hasOverlapRule || (onOverlap === "queue" && firing.trigger === "manual"))) {
    const twin = twins.find((task) => task.state.is === "running" || isQueuedFor(task, "new"));
    if (!twin) return { replaces: outdated };
    return { reason: "overlap", message: `run ${twin.run.id} is still ${twin.run.outcome}, with the same input` };
  }
  const others = rivals().filter((task) => firing.trigger !== "manual" || !triesAgain(task));
  const blocker = others.at(-1);
  const surplus = others.length + 1 - maxParallel;
  if (!blocker || surplus <= (onOverlap === "queue" ? 1 : 0)) return { replaces: outdated };
  // Replacing a retry would keep its task from ever counting as failed. Tasks that are stopping go first, then the oldest.
  const replaceable = others
    .filter((task) => !triesAgain(task))
    .sort((a, b) => Number(!a.stopRequest) - Number(!b.stopRequest));
  if (onOverlap === "replace" && replaceable.length >= surplus)
    return { replaces: [...outdated, ...replaceable.slice(0, surplus)] };
  const doing = triesAgain(blocker) ? "waiting to retry" : `still ${blocker.run.outcome}`;
  const limit = maxParallel > 1 ? `max_parallel = ${maxParallel} is reached, and ` : "";
  return { reason: "overlap", message: `${limit}run ${blocker.run.id} is ${doing}` };
}
