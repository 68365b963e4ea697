import type { Catalog } from "../config/catalog.ts";
import { Repository, requirePresent } from "../git/repository.ts";
import type { Change } from "../model/change.ts";
import type { Run } from "../model/run.ts";
import { closeTask } from "../queue/close.ts";
import { Refused, recordOf, requireNotInUse, taskOf } from "../queue/lookup.ts";
import { whenUnlocked } from "../store/faults.ts";
import type { Store } from "../store/store.ts";
import { UserError } from "../text/errors.ts";
import type { DecisionView } from "../view/decision-view.ts";
import { branchRun } from "./branch-run.ts";
import { decisionOn, inTurn, record, refusalOf, undisputedChange } from "./decide.ts";
import { isInTarget } from "./merged.ts";

/**
 * Closes the run's task and its pull request, and deletes its branch. For a run that left none, that is any branch of the task that waits.
 * `why` is kept, unless it is blank.
 */
export async function reject(store: Store, id: number, catalog: () => Catalog, why = ""): Promise<DecisionView> {
  const run = recordOf(store, id);
  const { state } = taskOf(store, run);
  // A branch that has been decided leaves its task open only when a reply has followed.
  const isDecided = run.review === "accepted" || run.review === "rejected";
  if (run.review !== null && !(isDecided && state.is !== "closed" && store.changes.waitingOf(run.task).length === 0))
    return rejectBranch(store, id, catalog, why);
  const kept: (string | null)[] = [];
  for (const change of store.changes.waitingOf(run.task))
    kept.push((await rejectBranch(store, change.run, catalog, why)).branch_kept);
  const repeated = await whenUnlocked(() =>
    store.transaction(() => {
      keepReason(store, id, why);
      return kept.length === 0 && !rejectTask(store, run);
    }),
  );
  return { ...decisionOn(store, id, "rejected"), repeated, branch_kept: kept.find(Boolean) ?? null, task_only: true };
}

function keepReason(store: Store, id: number, why: string): void {
  if (why.trim() !== "") store.runs.update(id, { rejection: why });
}

/** Returns false when it had been rejected before. */
function rejectTask(store: Store, run: Run): boolean {
  const task = taskOf(store, run);
  requireNotInUse(store, task.id);
  if (task.state.is === "running") throw new Refused(`run ${task.run.id} is still running. Wait for it, or stop it`);
  if (task.state.is === "closed" && task.state.as === "rejected") return false;
  if (task.state.is === "closed") throw new Refused(`run ${run.id} left no branch, and its task is closed`);
  closeTask({ store, now: Date.now() }, task, "rejected");
  return true;
}

async function rejectBranch(store: Store, id: number, catalog: () => Catalog, why: string): Promise<DecisionView> {
  branchRun(store, id);
  return inTurn(store, async () => {
    const change = undisputedChange(store, id, "rejected");
    const decision = { review: "rejected" as const, tip: await tipToReject(change) };
    if (change.pullRequest !== null && change.review === "waiting")
      await (await import("./pull-request.ts")).closePull(store, catalog(), change);
    return record(store, change, decision, () => {
      undisputedChange(store, id, "rejected");
      keepReason(store, id, why);
    });
  }).catch((error) => {
    throw refusalOf(id, "rejected", error);
  });
}

/** A repository that is out of reach may be gone for good, so that is no obstacle. */
async function tipToReject(change: Change): Promise<string | null> {
  if (change.review === "rejected") return change.tip;
  const repository = await Repository.open(change.repository).catch(() => undefined);
  // A merge that was made only to try the branch has since been undone.
  const isUndone = async () => repository && change.tip && !(await isInTarget(repository, change, change.tip));
  if (change.review === "accepted" && !(await isUndone().catch(() => false)))
    throw new UserError("it has been accepted");
  const checkout = await repository?.checkoutOf(change.branch);
  if (checkout) requirePresent(checkout, change.branch);
  if (checkout) throw new UserError(`its branch is checked out in ${checkout.path}. Switch to another there first`);
  return repository?.headOf(change.branch) ?? change.tip;
}
