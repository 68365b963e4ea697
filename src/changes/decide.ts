/** What accepting and rejecting share. Each goes merge, record, delete, and a repeat takes up wherever a kill left off. */

import { join } from "node:path";
import type { Change } from "../model/change.ts";
import { takeTurn } from "../platform/lock.ts";
import { closeTask, runUnderWay } from "../queue/close.ts";
import { Refused, recordOf, requireNotInUse, taskOf } from "../queue/lookup.ts";
import type { Decision } from "../store/changes.ts";
import { whenUnlocked } from "../store/faults.ts";
import type { Store } from "../store/store.ts";
import { UserError } from "../text/errors.ts";
import type { DecisionView } from "../view/decision-view.ts";
import { runView } from "../view/run-view.ts";
import { deleteDueBranches } from "./delete-branches.ts";

/** Decisions take turns, so that a branch is not rejected while it is being merged. */
export const inTurn = <T>(store: Store, work: () => Promise<T>): Promise<T> =>
  takeTurn(join(store.folder, "review.lock"), work);

/** Any error but the user's is a fault of Harness's own, and is thrown as it is. */
export function refusalOf(id: number, review: Decision["review"], error: unknown): Refused {
  if (error instanceof UserError) return new Refused(`run ${id} is not ${review}: ${error.message}`);
  throw error;
}

/** A reply that is only queued keeps its branch from being accepted, and ends with its task when that is rejected. */
export function undisputedChange(store: Store, id: number, review: Decision["review"]): Change {
  const change = store.changes.heldBy(id);
  if (!change || change.review === "superseded")
    throw new UserError("a reply or a retry has superseded it. `harness review` lists what waits");
  requireNotInUse(store, change.task);
  const later = change.review === "waiting" && runUnderWay(store, change.task);
  if (later && (review === "accepted" || later.outcome === "running")) {
    const what = later.replyTo === null ? "a later run of its task" : "a reply";
    throw new UserError(`run ${later.id}, ${what}, is under way on its branch. Wait for it, or stop it`);
  }
  return change;
}

/** Writes the decision down, in one transaction with what `first` does, and then deletes the branch. */
export async function record(
  store: Store,
  change: Change,
  decision: Decision,
  first = (): void => {},
): Promise<DecisionView> {
  const { review } = decision;
  await whenUnlocked(() =>
    store.transaction(() => {
      first();
      // A later run may have added to the branch during the merge, and that work still waits.
      if (!store.changes.heldBy(change.run)) return;
      store.changes.decide(change.id, decision, { deletesBranch: true });
      const task = taskOf(store, change);
      // A reply may have begun during the merge.
      const isOver = change.review === "waiting" && (review === "rejected" || !runUnderWay(store, change.task));
      const isReversed = change.review !== review && task.state.is === "closed" && task.run.id === change.run;
      if (isOver || isReversed) closeTask({ store, now: Date.now() }, task, review);
    }),
  );
  const kept = await deleteDueBranches(store);
  const attempts = store.runs.ofTask(change.task).filter(({ id }) => id !== change.run && kept.has(id));
  return {
    ...decisionOn(store, change.run, review),
    repeated: change.review === review,
    branch_kept: kept.get(change.run) ?? null,
    attempts_kept: attempts.flatMap(({ branch }) => branch ?? []),
  };
}

export const decisionOn = (store: Store, id: number, decision: DecisionView["decision"]): DecisionView => ({
  run: runView(recordOf(store, id)),
  decision,
  repeated: false,
  into: null,
  other_commits: [],
  branch_kept: null,
  attempts_kept: [],
  task_only: false,
});
