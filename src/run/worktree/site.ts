import { type Git, GitError, orElse } from "../../git/git.ts";
import type { MergedTree } from "../../git/merge-trees.ts";
import { inheritedEnvironment, requireExecutable } from "../../platform/executable.ts";
import { SetUpError } from "../../text/errors.ts";

/** Where a run's worktree is to be. Decided, and written down, before anything is made. */
export interface Site extends WorkdirLocation, StartingPoint {
  branch: string;
  /** The base of an earlier run's branch, which this run continues. Null when the branch is new. */
  earlierBase: string | null;
  path: string;
  /** What the claim on `path` says while it is this run's. */
  owner: string;
  /** Whether its steps are confined. Nothing in the folder may then make git run a program. */
  sandboxed?: boolean;
  /** A merge that conflicts, which is begun for the agent to resolve. */
  merge?: OpenMerge;
}

export interface OpenMerge extends MergedTree {
  /** What is merged in, and that in words. */
  commit: string;
  name: string;
}

export interface WorkdirLocation {
  /** The top of the user's checkout. */
  repository: string;
  /** The workdir's path below it: empty, or ending in a slash. */
  prefix: string;
}

export interface StartingPoint {
  /** The commit that is checked out first. */
  start: string;
  /** The local branch that the work is meant for. */
  target: string | null;
}

export const prefixOf = (git: Git, workdir: string): Promise<string> =>
  git(["rev-parse", "--show-prefix"], { cwd: workdir });

/** Throws a `SetUpError` that says why the workdir cannot have a worktree. */
export async function locateWorkdir(git: Git, workdir: string): Promise<WorkdirLocation> {
  requireExecutable("git", inheritedEnvironment(), workdir);
  const repository = await git(["rev-parse", "--show-toplevel"], { cwd: workdir }).catch((error) => {
    if (!(error instanceof GitError)) throw error;
    const outside = `a worktree needs a git repository, and workdir is not in one: ${workdir}`;
    throw new SetUpError(/not a git repository/.test(error.message) ? outside : error.message);
  });
  const prefix = await prefixOf(git, workdir);
  if (prefix && (await git(["check-ignore", "."], { cwd: workdir }).catch(orElse("")))) {
    throw new SetUpError(`git ignores workdir in ${repository}, so a worktree would keep nothing done in ${workdir}`);
  }
  return { repository, prefix };
}
