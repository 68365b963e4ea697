/** Bringing the review states up to date with what has been done in the repositories by hand. */

import { orElse } from "../git/git.ts";
import { mergeTrees } from "../git/merge-trees.ts";
import { fieldsOf, linesOf, Repository } from "../git/repository.ts";
import type { Change } from "../model/change.ts";
import { closeTask, runUnderWay } from "../queue/close.ts";
import { taskOf } from "../queue/lookup.ts";
import type { Decision } from "../store/changes.ts";
import type { Store } from "../store/store.ts";
import { deleteDueBranches } from "./delete-branches.ts";
import { isMerged, patchIdOf } from "./merged.ts";
import { putAwayAbandoned } from "./open.ts";

/** That a branch has been decided by hand, or else where it stood when it was compared. */
type Finding = Decision | Pick<Change, "compared" | "files" | "conflicts">;

/** The commits that some targets have gained since they stood at `before`, and the paths that those commits change. */
type Arrivals = (before: string[], now: string[]) => Promise<Set<string>>;

const LOOKS_AT_ONCE = 4;

/** Which runs to look at. Left out, it is all of them. */
export interface Scope {
  harness?: string;
  id?: number;
  /** Whether to find out which of them conflict with their targets, which takes a merge for each. */
  withConflicts?: boolean;
}

/**
 * Looks at the waiting branches, and returns the repositories that cannot be reached. It never
 * rejects for a fault of git's or of a write: what cannot be found out, or written down, stays as it is.
 */
export async function refresh(store: Store, { harness, id, withConflicts = false }: Scope = {}): Promise<string[]> {
  await putAwayAbandoned(store).catch(() => {});
  const unreachable: string[] = [];
  const waiting = store.changes
    .waiting()
    .filter((change) => change.harness === (harness ?? change.harness) && change.run === (id ?? change.run));
  for (const [path, changes] of Map.groupBy(waiting, (change) => change.repository)) {
    const repository = await Repository.open(path).catch(() => void unreachable.push(path));
    if (repository) await lookAtAll(store, repository, changes, withConflicts).catch(() => {});
  }
  await deleteDueBranches(store).catch(() => {});
  return unreachable;
}

async function lookAtAll(
  store: Store,
  repository: Repository,
  changes: Change[],
  withConflicts: boolean,
): Promise<void> {
  const arrivals = arrivalsIn(repository);
  const found: [Change, Finding][] = [];
  const pending = [...changes];
  const lookAtRest = async (): Promise<void> => {
    for (let change = pending.pop(); change; change = pending.pop()) {
      const finding = await look(repository, change, arrivals, withConflicts).catch(() => null);
      if (finding) found.push([change, finding]);
    }
  };
  await Promise.all(Array.from({ length: LOOKS_AT_ONCE }, lookAtRest));
  if (found.length === 0) return;
  store.transaction(() => {
    for (const [change, finding] of found) {
      // It may have been decided while git was at work, and a run under way has the last word on its branch.
      if (store.changes.heldBy(change.run)?.review !== "waiting" || runUnderWay(store, change.task)) continue;
      if ("compared" in finding) store.changes.markCompared(change.id, finding);
      else if (!store.openings.get(change.task)) record(store, change, finding);
    }
  });
}

/** A task that is queued goes on, with a new branch. */
function record(store: Store, change: Change, decision: Decision): void {
  store.changes.decide(change.id, decision, { deletesBranch: false });
  const task = taskOf(store, change);
  if (task.run.endedAt !== null) closeTask({ store, now: Date.now() }, task, decision.review);
}

/** Asks git once for each move of the targets, however many branches wait for them. */
function arrivalsIn({ git }: Repository): Arrivals {
  const known = new Map<string, Promise<Set<string>>>();
  const find = async (range: string[]): Promise<Set<string>> => {
    const commits = await git(["rev-list", ...range, "--"]);
    const args = ["diff-tree", "--stdin", "-r", "-m", "-z", "--root", "--name-only", "--ignore-submodules=none"];
    return new Set([...linesOf(commits), ...fieldsOf(await git(args, { input: `${commits}\n` }))]);
  };
  return (before, now) => {
    const range = [...now, "--not", ...before];
    const found = known.get(range.join()) ?? find(range);
    known.set(range.join(), found);
    return found;
  };
}

/** Null, with no process started, while the branch and its targets are where they were the last time. */
async function look(
  repository: Repository,
  change: Change,
  arrivals: Arrivals,
  withConflicts: boolean,
): Promise<Finding | null> {
  const head = repository.headOf(change.branch);
  const target = change.target ?? repository.currentBranch;
  const targets = target === undefined || target === change.branch ? [] : repository.headsLike(target);
  const compared = [head ?? "deleted", ...targets].join(" ");
  if (compared === change.compared && !(withConflicts && change.conflicts === null)) return null;

  const [lastHead, ...lastTargets] = change.compared?.split(" ") ?? [];
  const tip = head ?? change.tip;
  // An empty list may stand for files that could not be found.
  const known = head === lastHead && change.files !== "[]" ? change.files : null;
  const files = known ?? (await filesOf(repository, change, tip));
  // Work can have reached a target only in commits that include it, or that change one of its files.
  const isUntouched = async (): Promise<boolean> => {
    const arrived = await arrivals(lastTargets, targets);
    return ![head, ...JSON.parse(files)].some((each) => arrived.has(each));
  };
  if (!known || !(await isUntouched().catch(() => false))) {
    const review = await (head
      ? stateOfBranch(repository, change, head, targets)
      : stateOfDeleted(repository, change, targets));
    const patchId = review === "accepted" && tip ? await patchIdOf(repository, { ...change, tip }) : null;
    // A pull request is rejected on its forge, and not by deleting the local branch.
    if (review === "accepted" || (review === "rejected" && change.pullRequest === null))
      return { review, tip, files, patchId };
  }
  return { compared, files, conflicts: withConflicts && head ? await conflictsOf(repository, head, targets) : null };
}

/** As JSON. There are none to name where git no longer has the commits. */
async function filesOf(repository: Repository, { base, target }: Change, tip: string | null): Promise<string> {
  const list = async (): Promise<string[]> =>
    base && tip ? repository.filesBetween(await repository.forkOf(tip, base, target), tip) : [];
  return JSON.stringify(await list().catch(orElse([])));
}

/** As JSON. Null where git cannot tell, as before 2.38. */
function conflictsOf({ git }: Repository, head: string, targets: string[]): Promise<string | null> {
  return Promise.all(targets.map((target) => mergeTrees(git, target, head))).then(
    (merges) => JSON.stringify([...new Set(merges.flatMap(({ conflicts }) => conflicts))]),
    orElse(null),
  );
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
