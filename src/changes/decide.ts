/** Accepting and rejecting. Each goes merge, record, delete, and a repeat takes up wherever a kill left off. */

import { join } from "node:path";
import { linesOf, Repository, requirePresent } from "../git/repository.ts";
import type { Change } from "../model/change.ts";
import type { Run } from "../model/run.ts";
import { takeTurn } from "../platform/lock.ts";
import { closeTask, runUnderWay } from "../queue/close.ts";
import { Refused, recordOf, taskOf } from "../queue/lookup.ts";
import type { Decision } from "../store/changes.ts";
import { whenUnlocked } from "../store/faults.ts";
import type { Store } from "../store/store.ts";
import { UserError } from "../text/errors.ts";
import type { CommitView, DecisionView } from "../view/decision-view.ts";
import { runView } from "../view/run-view.ts";
import { restoreCommand } from "../view/wording.ts";
import { branchRun } from "./branch-run.ts";
import { deleteDueBranches } from "./delete-branches.ts";
import { merge } from "./merge.ts";
import { patchIdOf, wouldBeLost } from "./merged.ts";
import { hasWork } from "./refresh.ts";

/** What a decision has done so far, and the commit that it is about. */
type Outcome = { tip: string | null; patchId?: string | null; hasMerged?: boolean; why?: string } & Partial<
  Pick<DecisionView, "into" | "other_commits">
>;

/** Merges the run's branch into `into`, by default the branch that it started from, and deletes it. */
export function accept(store: Store, id: number, into?: string): Promise<DecisionView> {
  return decide(store, id, "accepted", async (change) => {
    const repository = await Repository.open(change.repository);
    // The store only knows that the branch was merged once. That merge may have been undone since.
    if (change.review === "accepted" && into === undefined && !(await wouldBeLost(repository, change)))
      return { tip: change.tip };
    const tip = repository.headOf(change.branch) ?? (change.review === "accepted" ? change.tip : null);
    if (!tip) {
      const remedy = change.tip
        ? `. To get it back: ${restoreCommand(change.repository, change.branch, change.tip)}`
        : "";
      throw new UserError(`its branch has been deleted${remedy}`);
    }
    if (!(await hasWork(repository, change, tip))) throw new UserError("its branch has no commit of its own");

    const target = into ?? change.target;
    if (target === null) throw new UserError("it did not start from a known branch. Name one with --into");
    if (target === change.branch) throw new UserError(`${target} is its own branch`);
    const onto = repository.headOf(target);
    if (!onto)
      throw new UserError(`${change.repository} has no local branch ${target}. Make it, or name one with --into`);
    const patchId = await patchIdOf(repository, { ...change, tip });
    if (await repository.contains(onto, tip)) return { tip, patchId, into: target };

    const others = await otherCommits(repository, change, tip, onto);
    const message = `Merge branch '${change.branch}' into ${target}`;
    await merge(repository, { commit: tip, into: target, onto, message });
    return { tip, patchId, into: target, other_commits: others, hasMerged: true };
  });
}

/**
 * Closes the run's task and deletes its branch. For a run that left none, that is any branch of the task that waits.
 * `why` is kept, unless it is blank.
 */
export async function reject(store: Store, id: number, why = ""): Promise<DecisionView> {
  const run = recordOf(store, id);
  const { state } = taskOf(store, run);
  // A branch that has been decided leaves its task open only when a reply has followed.
  const isDecided = run.review === "accepted" || run.review === "rejected";
  if (run.review !== null && !(isDecided && state.is !== "closed" && store.changes.waitingOf(run.task).length === 0))
    return rejectBranch(store, id, why);
  const kept: (string | null)[] = [];
  for (const change of store.changes.waitingOf(run.task))
    kept.push((await rejectBranch(store, change.run, why)).branch_kept);
  const repeated = await whenUnlocked(() =>
    store.transaction(() => {
      keepReason(store, id, why);
      return kept.length === 0 && !rejectTask(store, run);
    }),
  );
  const branch_kept = kept.find(Boolean) ?? null;
  return { run: runView(recordOf(store, id)), repeated, into: null, other_commits: [], branch_kept, task_only: true };
}

function keepReason(store: Store, id: number, why: string): void {
  if (why.trim() !== "") store.runs.update(id, { rejection: why });
}

/** Returns false when it had been rejected before. */
function rejectTask(store: Store, run: Run): boolean {
  const task = taskOf(store, run);
  if (task.state.is === "running") throw new Refused(`run ${task.run.id} is still running. Wait for it, or stop it`);
  if (task.state.is === "closed" && task.state.as === "rejected") return false;
  if (task.state.is === "closed") throw new Refused(`run ${run.id} left no branch, and its task is closed`);
  closeTask({ store, now: Date.now() }, task, "rejected");
  return true;
}

/** A repository that is out of reach may be gone for good, so that is no obstacle. */
function rejectBranch(store: Store, id: number, why: string): Promise<DecisionView> {
  return decide(store, id, "rejected", async (change) => {
    if (change.review === "accepted") throw new UserError("it has been accepted");
    if (change.review === "rejected") return { tip: change.tip, why };
    const repository = await Repository.open(change.repository).catch(() => undefined);
    const checkout = await repository?.checkoutOf(change.branch);
    if (checkout) requirePresent(checkout, change.branch);
    if (checkout) throw new UserError(`its branch is checked out in ${checkout.path}. Switch to another there first`);
    return { tip: repository?.headOf(change.branch) ?? change.tip, why };
  });
}

/** Decisions take turns, since two merges at once in a checkout would leave one's files there without its commit. */
async function decide(
  store: Store,
  id: number,
  review: "accepted" | "rejected",
  act: (change: Change) => Promise<Outcome>,
): Promise<DecisionView> {
  branchRun(store, id);
  return takeTurn(join(store.folder, "review.lock"), async () => {
    try {
      const change = undisputedChange(store, id, review);
      const { into = null, other_commits = [], hasMerged = false, why = "", ...work } = await act(change);
      await whenUnlocked(() =>
        store.transaction(() => {
          if (into === null) undisputedChange(store, id, review);
          store.changes.decide(change.id, { ...work, review, target: into ?? change.target }, { deletesBranch: true });
          keepReason(store, id, why);
          // A reply may have begun during the merge.
          if (change.review === "waiting" && (into === null || !runUnderWay(store, change.task)))
            closeTask({ store, now: Date.now() }, taskOf(store, change), review);
        }),
      );
      const branch_kept = (await deleteDueBranches(store)).get(id) ?? null;
      const repeated = change.review === review && !hasMerged;
      return { run: runView(recordOf(store, id)), repeated, into, other_commits, branch_kept, task_only: false };
    } catch (error) {
      throw error instanceof UserError ? new Refused(`run ${id} is not ${review}: ${error.message}`) : error;
    }
  });
}

/** A reply that is only queued keeps its branch from being accepted, and ends with its task when that is rejected. */
function undisputedChange(store: Store, id: number, review: Decision["review"]): Change {
  const change = store.changes.heldBy(id);
  if (!change || change.review === "superseded")
    throw new UserError("a reply or a retry has superseded it. `harness review` lists what waits");
  const later = change.review === "waiting" && runUnderWay(store, change.task);
  if (later && (review === "accepted" || later.outcome === "running")) {
    const what = later.replyTo === null ? "a later run of its task" : "a reply";
    throw new UserError(`run ${later.id}, ${what}, is under way on its branch. Wait for it, or stop it`);
  }
  return change;
}

/** What a merge brings in beside the run's own commits: those that it started from, and those added to its branch. */
async function otherCommits(repository: Repository, change: Change, tip: string, onto: string): Promise<CommitView[]> {
  const list = async (...range: string[]): Promise<string[]> =>
    linesOf(await repository.git(["rev-list", "--ignore-missing", "--oneline", "--no-abbrev-commit", ...range, "--"]));
  const own = new Set(change.tip ? await list(change.tip, `^${change.base ?? onto}`) : []);
  return (await list(tip, `^${onto}`))
    .filter((line) => !own.has(line))
    .map((line) => ({ commit: line.split(" ", 1)[0] ?? "", subject: line.replace(/^\w+ ?/, "") }));
}
