/** Naming and moving a run's branch. Each move can be done again after a crash. */

import { dirname } from "node:path";
import type { Git } from "../../git/git.ts";
import { isWithin } from "../../platform/paths.ts";
import { breakLock, isAncestor, type LocalBranch, localBranches, resolveCommit } from "./refs.ts";
import type { Site } from "./site.ts";

export function freeBranch(name: string, runId: number | string, branches: { name: string }[]): string {
  const usual = `harness/${name.replace(/[^\p{L}\p{N}_/-]+/gu, "-")}/${runId}`;
  // Branches are files to git, so there can be no a/b beside a.
  const wanted = branches.some((each) => isWithin(dirname(usual), each.name)) ? usual.replaceAll("/", "-") : usual;
  // Another config, or an earlier store, may have had a run of this number here.
  let branch = wanted;
  for (let suffix = 2; branches.some((each) => isWithin(each.name, branch)); suffix++) branch = `${wanted}-${suffix}`;
  return branch;
}

/** The folders in which a branch is checked out. */
export async function checkoutsOf(git: Git, cwd: string, branch: string): Promise<string[]> {
  const entries = (await git(["worktree", "list", "--porcelain"], { cwd }))
    .split("\n\n")
    .map((entry) => entry.split("\n"));
  return entries
    .filter((lines) => lines.includes(`branch refs/heads/${branch}`))
    .map(([first = ""]) => first.slice("worktree ".length));
}

/** Points the run's branch at a commit, or deletes it. False when it may not, since the user has it checked out. */
export async function moveBranch(git: Git, site: Site, commit: string | null): Promise<boolean> {
  const { repository: cwd, branch, path } = site;
  const ref = `refs/heads/${branch}`;
  if ((await checkoutsOf(git, cwd, branch)).some((each) => each !== path))
    return (await resolveCommit(git, cwd, ref)) === commit;
  await breakLock(git, cwd, ref);
  await git(["update-ref", ...(commit ? [ref, commit] : ["-d", ref])], { cwd });
  return true;
}

/** Null when there is no change, and so no reason for a branch. An earlier run's branch stays even then. */
export async function diffstatOf(git: Git, site: Site, base: string, tip: string): Promise<string | null> {
  const stat = await git(["diff-tree", "-r", "-M", "--ignore-submodules=none", "--shortstat", base, tip], {
    cwd: site.repository,
  });
  return stat.trim() || (site.earlierBase && "0 files changed");
}

/** The work of a run, as commits. */
export interface Kept {
  base: string;
  tip: string;
  /** Whether the branch has been checked out in the worktree, so that any move of it was the run's own. */
  usedBranch: boolean;
}

export interface FinishedBranch {
  branch: string;
  diffstat: string;
}

/**
 * Points the branch at the work. With no change a new branch goes, and the result is null.
 * A branch that the user has meanwhile checked out or committed to stays as it is, and the work gets another.
 */
export async function finishBranch(
  git: Git,
  site: Site,
  { base, tip, usedBranch }: Kept,
  nameAmong: (taken: LocalBranch[]) => string,
): Promise<FinishedBranch | null> {
  const { repository: cwd, branch } = site;
  const diffstat = await diffstatOf(git, site, base, tip);
  if (!diffstat) return moveBranch(git, site, null).then(() => null);

  const present = usedBranch ? null : await resolveCommit(git, cwd, `refs/heads/${branch}`);
  const losesNothing = !present || (await isAncestor(git, cwd, present, tip));
  if (losesNothing && (await moveBranch(git, site, tip))) return { branch, diffstat };
  // A branch that is already at `tip` was made here just before a crash, so its name is used again.
  const other = nameAmong((await localBranches(git, cwd)).filter((each) => each.commit !== tip));
  await moveBranch(git, { ...site, branch: other }, tip);
  return { branch: other, diffstat };
}
