import type { Git } from "../../git/git.ts";
import type { Continuation } from "../../model/continuation.ts";
import { statOf } from "../../platform/files.ts";
import { UserError } from "../../text/errors.ts";
import type { RunContext } from "../context.ts";
import { checkoutsOf, freeBranch } from "./branch.ts";
import { claimPath } from "./folder.ts";
import { commitOf, localBranches } from "./refs.ts";
import { checkoutOf, type Site } from "./site.ts";
import { startingPoint } from "./starting-point.ts";

type Line = Pick<Site, "branch" | "start" | "target" | "earlierBase">;

/** Throws a `UserError` that says why the run cannot have a worktree. */
export async function chooseSite(git: Git, context: RunContext): Promise<Site> {
  const { harness, run, paths, tag, continuation } = context;
  const checkout = await checkoutOf(git, harness.workdir);
  const earlierPath = continuation?.worktreePath ?? null;
  const line = continuation?.branch
    ? await earlierBranch(git, checkout.repository, continuation.branch, earlierPath)
    : await newBranch(git, checkout.repository, context);
  const path = claimPath(earlierPath, paths.worktreeOf(run.id), tag);
  return { ...checkout, ...line, path, owner: tag, sandboxed: Boolean(harness.sandbox) };
}

async function newBranch(git: Git, repository: string, context: RunContext): Promise<Line> {
  const point = await startingPoint(git, repository, context);
  const branch = freeBranch(context.harness.name, context.run.id, await localBranches(git, repository));
  return { ...point, branch, earlierBase: null };
}

async function earlierBranch(
  git: Git,
  repository: string,
  { name, base, target, repository: home }: NonNullable<Continuation["branch"]>,
  earlierPath: string | null,
): Promise<Line> {
  const refusal = (why: string): Error => new UserError(`the branch ${name} cannot be continued: ${why}`);
  if (home !== repository) throw refusal(`it is in ${home}, and workdir is now in ${repository}`);
  const start = await commitOf(git, repository, `refs/heads/${name}`);
  if (!start) throw refusal(`${repository} no longer has it`);
  // git still lists the earlier run's worktree when that was left and has since been deleted by hand.
  const inUse = (await checkoutsOf(git, repository, name)).find((path) => path !== earlierPath || statOf(path));
  if (inUse) throw refusal(`it is checked out in ${inUse}. Switch to another branch there, and reply again`);
  return { branch: name, start, target, earlierBase: base };
}
