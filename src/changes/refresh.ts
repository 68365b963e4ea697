/** Bringing the review states up to date with what has been done in the repositories by hand. */

import { linesOf, Repository } from "../git/repository.ts";
import type { Change } from "../model/change.ts";
import { closeTask, runUnderWay } from "../queue/close.ts";
import { taskOf } from "../queue/lookup.ts";
import type { Decision } from "../store/changes.ts";
import type { Store } from "../store/store.ts";
import { deleteDueBranches } from "./delete-branches.ts";
import { isMerged, patchIdOf } from "./merged.ts";

/** That a branch has been decided by hand, or else where it stood when it was compared. */
type Finding = Decision | { compared: string };

const LOOKS_AT_ONCE = 4;

/** Which runs to look at. Left out, it is all of them. */
export interface Scope {
  harness?: string;
  id?: number;
}

/**
 * Looks at the waiting branches, and returns the repositories that cannot be reached. It never
 * rejects for a fault of git's or of a write: what cannot be found out, or written down, stays as it is.
 */
export async function refresh(store: Store, { harness, id }: Scope = {}): Promise<string[]> {
  const unreachable: string[] = [];
  const waiting = store.changes
    .waiting()
    .filter((change) => change.harness === (harness ?? change.harness) && change.run === (id ?? change.run));
  for (const [path, changes] of Map.groupBy(waiting, (change) => change.repository)) {
    const repository = await Repository.open(path).catch(() => void unreachable.push(path));
    if (repository) await lookAtAll(store, repository, changes).catch(() => {});
  }
  await deleteDueBranches(store).catch(() => {});
  return unreachable;
}

async function lookAtAll(store: Store, repository: Repository, changes: Change[]): Promise<void> {
  const found: [Change, Finding][] = [];
  const pending = [...changes];
  const lookAtRest = async (): Promise<void> => {
    for (let change = pending.pop(); change; change = pending.pop()) {
      const finding = await look(repository, change).catch(() => null);
      if (finding) found.push([change, finding]);
    }
  };
  await Promise.all(Array.from({ length: LOOKS_AT_ONCE }, lookAtRest));
  if (found.length === 0) return;
  store.transaction(() => {
    for (const [change, finding] of found) {
      // It may have been decided while git was at work, and a run under way has the last word on its branch.
      if (store.changes.heldBy(change.run)?.review !== "waiting" || runUnderWay(store, change.task)) continue;
      if ("compared" in finding) store.changes.markCompared(change.id, finding.compared);
      else record(store, change, finding);
    }
  });
}

/** A task that is queued goes on, with a new branch. */
function record(store: Store, change: Change, decision: Decision): void {
  store.changes.decide(change.id, decision, { deletesBranch: false });
  const task = taskOf(store, change);
  if (task.run.endedAt !== null) closeTask({ store, now: Date.now() }, task, decision.review);
}

/** Null, with no process started, while the branch and its targets are where they were the last time. */
async function look(repository: Repository, change: Change): Promise<Finding | null> {
  const head = repository.headOf(change.branch);
  const target = change.target ?? repository.currentBranch;
  const targets = target === undefined || target === change.branch ? [] : repository.headsLike(target);
  const compared = [head ?? "deleted", ...targets].join(" ");
  if (compared === change.compared) return null;
  const review = await (head
    ? stateOfBranch(repository, change, head, targets)
    : stateOfDeleted(repository, change, targets));
  if (review === "waiting") return { compared };
  const tip = head ?? change.tip;
  return {
    review,
    tip,
    patchId: review === "accepted" && tip ? await patchIdOf(repository, { ...change, tip }) : null,
  };
}

async function stateOfBranch(
  repository: Repository,
  change: Change,
  head: string,
  targets: string[],
): Promise<"waiting" | "accepted"> {
  if (!(await hasWork(repository, change, head))) return "waiting";
  for (const target of targets) {
    if (await isMerged(repository, { base: change.base, tip: head }, target)) return "accepted";
  }
  return "waiting";
}

/** A branch that was renamed, or merged into some other local branch, has been taken too. */
async function stateOfDeleted(
  repository: Repository,
  change: Change,
  targets: string[],
): Promise<"accepted" | "rejected"> {
  const tip = change.tip && (await repository.ask(["rev-parse", "--verify", "--quiet", `${change.tip}^{commit}`]));
  if (!tip || tip === change.base) return "rejected";
  const holders = await repository.git(["for-each-ref", "--format=%(refname)", "--contains", tip, "refs/heads"]);
  if (linesOf(holders).some((ref) => !/^refs\/heads\/harness[/-]/.test(ref))) return "accepted";
  return (await stateOfBranch(repository, change, tip, targets)) === "accepted" ? "accepted" : "rejected";
}

/** A branch that never left its base, or was put back there, is within its target without having been merged. */
export async function hasWork(repository: Repository, { base, tip }: Change, head: string): Promise<boolean> {
  if (head === tip) return head !== base;
  return base === null ? tip !== null : !(await repository.contains(base, head));
}
