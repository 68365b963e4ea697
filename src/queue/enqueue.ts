/** The one place that makes a task, and the one that gives a task a further run. */

import type { OneShot } from "../config/model.ts";
import type { RunInput } from "../model/input.ts";
import type { Run } from "../model/run.ts";
import { isByHand } from "../model/run.ts";
import type { Queued, Task } from "../model/task.ts";
import type { NewRun } from "../store/runs.ts";
import type { Store } from "../store/store.ts";
import type { Queueing } from "../store/tasks.ts";
import { Refused } from "./lookup.ts";
import type { Transaction } from "./transaction.ts";
/** A reason to run a harness once. */
export interface Firing extends Pick<NewRun, "trigger" | "dueAt" | "count" | "parent"> {
  input?: RunInput;
  key?: string | null;
  payload?: Uint8Array;
  /** The default is `skip`. */
  whenBlocked?: Task["whenBlocked"];
}

/** A task by hand, and one that would be skipped, belong to this process. Any other waits for whichever serve comes. */
export function enqueue(tx: Transaction, harness: OneShot, firing: Firing): Task {
  const { runs, tasks, payloads } = tx.store;
  const { input = {}, key = null, payload, whenBlocked = "skip", ...first } = firing;
  const id = runs.nextId();
  const isLater = first.trigger === "at";
  const isOwned = whenBlocked === "skip" || isByHand(first.trigger);
  const why = isLater ? "later" : first.trigger === "release" ? "limit" : "new";
  const runner = isOwned ? (harness.runner?.name ?? null) : null;
  const place = isOwned || isLater ? null : tasks.nextPlace();
  runs.queue({ ...first, task: id, harness: harness.name, runner, changedAt: tx.now });
  tasks.add(
    { id, harness: harness.name, input, key, payloadId: payload ? payloads.add(payload) : null },
    {
      state: { is: "queued", why, notBefore: (isLater && first.dueAt) || 0 },
      whenBlocked,
      owner: isOwned ? tx.owner : null,
      place,
    },
  );
  return tasks.get(id) as Task;
}

/** Throws when another task has taken up the same work since this one was closed. */
export function requireOwnKey(store: Store, { id, key }: Task): void {
  const holder = key === null ? undefined : store.tasks.openWithKey(key);
  if (holder && holder.id !== id) throw new Refused(`the same work is open again, as run ${holder.run.id}`);
}

/** Queues a further run of a task whose last one has ended. */
export function requeue({ store, now, emit }: Transaction, task: Task, next: NewRun, queueing: Queueing): Run {
  requireOwnKey(store, task);
  const id = store.runs.queue({ ...next, task: task.id, harness: task.harness, changedAt: now });
  store.tasks.requeue(task.id, id, queueing);
  const run = store.runs.get(id) as Run;
  emit({ type: "run", run });
  return run;
}

/**
 * A task keeps its place in the line. A task that has none goes first if its work has begun, since `max_unreviewed` may
 * be holding up the line for that task's branch.
 */
export const placeFor = (task: Task, hasJustWorked = false): number =>
  task.place ?? (hasJustWorked || task.workedRun !== null ? 0 : task.run.id);

/** Leaves a queued task to whichever serve comes. */
export function joinLine({ store }: Transaction, task: Task, state: Queued, place = placeFor(task)): void {
  store.tasks.requeue(task.id, task.run.id, { state, whenBlocked: "wait", owner: null, place });
  store.runs.update(task.run.id, { runner: null, parent: null });
}
