/** The memos of a run that began under format 1, brought up to today's forms. Today's pass through as they are. */

import type { Git } from "../../git/git.ts";
import { statOf } from "../../platform/files.ts";
import { UserError } from "../../text/errors.ts";
import type { FinishedBranch } from "./branch.ts";
import { commitOf } from "./refs.ts";
import type { Checkout, Site } from "./site.ts";
import { type Baseline, UNKNOWN_WORK } from "./worktree.ts";

type FirstSite = Checkout & { base: string; branch: string; path: string };
type FirstBaseline = { snapshot: string; ignored: string[]; submodules: string[] };

export function siteFrom(memo: Site | FirstSite): Site {
  return "start" in memo ? memo : { ...memo, start: memo.base, target: null, earlierBase: null, owner: null };
}

export function baselineFrom(memo: Baseline | FirstBaseline, site: Site): Baseline {
  if ("head" in memo) return memo;
  const submodules = Object.fromEntries(memo.submodules.map((path) => [path, UNKNOWN_WORK]));
  return { ...memo, head: site.start, submodules };
}

/** Format 1 noted only the diffstat. */
export function finishedFrom(memo: FinishedBranch | string | null, { branch }: Site): FinishedBranch | null {
  return typeof memo === "string" ? { branch, diffstat: memo } : memo;
}

/** Format 1 made no claim on its path. It made the branch before the folder, so one without the branch is not its own. */
export async function refuseStrangersFolder(git: Git, { owner, path, repository, branch }: Site): Promise<void> {
  if (owner === null && statOf(path) && !(await commitOf(git, repository, `refs/heads/${branch}`)))
    throw new UserError(`the worktree cannot be made, since something else is at ${path}`);
}
