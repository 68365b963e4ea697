/** Small questions about a repository's commits and refs. */

import { rmSync } from "node:fs";
import { resolve } from "node:path";
import { type Git, orElse } from "../../git/git.ts";
import { linesOf } from "../../git/repository.ts";
import { statOf } from "../../platform/files.ts";

/** Null when `revision` names no commit. */
export const resolveCommit = (git: Git, cwd: string, revision: string): Promise<string | null> =>
  git(["rev-parse", "--verify", `${revision}^{commit}`], { cwd }).catch(orElse(null));

/** A commit counts as its own ancestor. */
export const isAncestor = (git: Git, cwd: string, older: string, newer: string): Promise<boolean> =>
  git(["merge-base", "--is-ancestor", older, newer], { cwd }).then(() => true, orElse(false));

export interface LocalBranch {
  name: string;
  commit: string;
  /** The full name of the ref that it tracks, or empty. */
  upstream: string;
}

export async function localBranches(git: Git, cwd: string): Promise<LocalBranch[]> {
  const format = "--format=%(refname:lstrip=2) %(objectname) %(upstream)";
  return linesOf(await git(["for-each-ref", format, "refs/heads"], { cwd })).map((row) => {
    const [name = "", commit = "", upstream = ""] = row.split(" ");
    return { name, commit, upstream };
  });
}

/** Only for a ref of the run's own, whose lock can only be that of a git killed with the run. */
export async function breakLock(git: Git, cwd: string, ref: string): Promise<void> {
  const lock = resolve(cwd, await git(["rev-parse", "--git-path", `${ref}.lock`], { cwd }));
  if (statOf(lock)) rmSync(lock);
}
