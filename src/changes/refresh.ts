/** Bringing the review states up to date with what has been done in the repositories by hand. */

import { linesOf, Repository } from "../git/repository.ts";
import type { Review } from "../model/run.ts";
import { replyUnderWay } from "../queue/review.ts";
import type { BranchRun } from "../store/runs.ts";
import type { Store } from "../store/store.ts";
import { deleteDueBranches } from "./delete-branches.ts";
import { locateOldBranches, type WorkdirOf } from "./format-1.ts";
import { isMerged, patchIdOf } from "./merged.ts";

type Waiting = ReturnType<Store["runs"]["waiting"]>[number];
type Change = Partial<Pick<Waiting, "review" | "tip" | "compared"> & { patchId: string | null }>;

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
export async function refresh(store: Store, workdirOf: WorkdirOf, { harness, id }: Scope = {}): Promise<string[]> {
  await locateOldBranches(store, workdirOf);
  const unreachable: string[] = [];
  const waiting = store.runs
    .waiting()
    .filter((run) => run.harness === (harness ?? run.harness) && run.id === (id ?? run.id));
  for (const [path, runs] of Map.groupBy(waiting, (run) => run.repository)) {
    const repository = await Repository.open(path).catch(() => void unreachable.push(path));
    if (repository) await lookAtAll(store, repository, runs).catch(() => {});
  }
  await deleteDueBranches(store).catch(() => {});
  return unreachable;
}

async function lookAtAll(store: Store, repository: Repository, runs: Waiting[]): Promise<void> {
  const found: [Waiting, Change][] = [];
  const pending = [...runs];
  const lookAtRest = async (): Promise<void> => {
    for (let run = pending.pop(); run; run = pending.pop()) {
      const change = await look(repository, run).catch(() => null);
      if (change) found.push([run, change]);
    }
  };
  await Promise.all(Array.from({ length: LOOKS_AT_ONCE }, lookAtRest));
  if (found.length === 0) return;
  store.transaction(() => {
    for (const [run, change] of found) {
      // It may have been decided while git was at work, and a reply has the last word on its branch.
      if (store.runs.get(run.id)?.review === "waiting" && !replyUnderWay(store, run)) store.runs.update(run.id, change);
    }
  });
}

/** Null, with no process started, while the branch and its targets are where they were the last time. */
async function look(repository: Repository, run: Waiting): Promise<Change | null> {
  const head = repository.headOf(run.branch);
  const target = run.target ?? repository.currentBranch;
  const targets = target === undefined || target === run.branch ? [] : repository.headsLike(target);
  const compared = [head ?? "deleted", ...targets].join(" ");
  if (compared === run.compared) return null;
  const review = await (head
    ? stateOfBranch(repository, run, head, targets)
    : stateOfDeleted(repository, run, targets));
  if (review === "waiting") return { compared };
  const tip = head ?? run.tip;
  return { review, tip, patchId: review === "accepted" && tip ? await patchIdOf(repository, { ...run, tip }) : null };
}

async function stateOfBranch(repository: Repository, run: BranchRun, head: string, targets: string[]): Promise<Review> {
  if (!(await hasWork(repository, run, head))) return "waiting";
  for (const target of targets) {
    if (await isMerged(repository, { base: run.base, tip: head }, target)) return "accepted";
  }
  return "waiting";
}

/** A branch that was renamed, or merged into some other local branch, has been taken too. */
async function stateOfDeleted(repository: Repository, run: BranchRun, targets: string[]): Promise<Review> {
  const tip = run.tip && (await repository.ask(["rev-parse", "--verify", "--quiet", `${run.tip}^{commit}`]));
  if (!tip || tip === run.base) return "rejected";
  const holders = await repository.git(["for-each-ref", "--format=%(refname)", "--contains", tip, "refs/heads"]);
  if (linesOf(holders).some((ref) => !/^refs\/heads\/harness[/-]/.test(ref))) return "accepted";
  return (await stateOfBranch(repository, run, tip, targets)) === "accepted" ? "accepted" : "rejected";
}

/** A branch that never left its base, or was put back there, is within its target without having been merged. */
export async function hasWork(repository: Repository, { base, tip }: BranchRun, head: string): Promise<boolean> {
  if (head === tip) return head !== base;
  return base === null ? tip !== null : !(await repository.contains(base, head));
}
