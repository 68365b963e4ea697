/** Where a run works: its repository, its branch, the commit that it starts from, and its folder. */

import type { Remote } from "../../forge/address.ts";
import { isRemoteDown, NOTHING_ELSE } from "../../git/fetch.ts";
import { type Git, GitError, orElse } from "../../git/git.ts";
import { linesOf } from "../../git/repository.ts";
import type { Continuation } from "../../model/continuation.ts";
import { isReply } from "../../model/continuation.ts";
import { statOf } from "../../platform/files.ts";
import { SetUpError, UserError } from "../../text/errors.ts";
import type { RunContext } from "../context.ts";
import { failure, inOutage, outsideFault, RunEnded } from "../verdict.ts";
import { checkoutsOf, freeBranch } from "./branch.ts";
import { catchUp } from "./catch-up.ts";
import { claimPath } from "./folder.ts";
import { online } from "./git.ts";
import { breakLock, localBranches, resolveCommit } from "./refs.ts";
import { locateWorkdir, type Site, type StartingPoint } from "./site.ts";

type Line = Pick<Site, "branch" | "start" | "target" | "earlierBase">;

/** Throws a `UserError` that says why the run cannot have a worktree. */
export async function chooseSite(git: Git, context: RunContext): Promise<Site> {
  const { harness, run, paths, tag, continuation } = context;
  const checkout = await locateWorkdir(git, harness.workdir);
  const earlierPath = continuation?.worktreePath ?? null;
  const line = continuation?.branch
    ? await earlierBranch(git, checkout.repository, continuation.branch, earlierPath)
    : await newBranch(git, checkout.repository, context);
  const hasReply = line.earlierBase && continuation?.messages.some(isReply);
  const caughtUp = hasReply && (await catchUp(git, context, { ...checkout, ...line }));
  const path = claimPath(earlierPath, paths.worktreeOf(run.id), tag);
  return { ...checkout, ...line, ...caughtUp, path, owner: tag, sandboxed: Boolean(harness.sandbox) };
}

async function newBranch(git: Git, repository: string, context: RunContext): Promise<Line> {
  const { harness, run, forge } = context;
  const { pushed, ...point } = forge
    ? await pointOnForge(git, repository, forge.remote, context)
    : { pushed: [], ...(await startingPoint(git, repository, context)) };
  const branch = freeBranch(harness.name, run.id, [...(await localBranches(git, repository)), ...pushed]);
  return { ...point, branch, earlierBase: null };
}

/** Where the pull request's target stands, and the branches that are taken there, as by another machine's run of this number. */
async function pointOnForge(
  git: Git,
  cwd: string,
  { name, target }: Remote,
  context: RunContext,
): Promise<StartingPoint & { pushed: { name: string }[] }> {
  try {
    const listed = await online(context, git.in(cwd))(["ls-remote", "--heads", "--", name, "refs/heads/harness*"]);
    const pushed = [...listed.matchAll(/\trefs\/heads\/(.+)/g)].map(([, name = ""]) => ({ name }));
    return { ...(await fetchBranch(git, cwd, { remote: name, name: target ?? "HEAD" }, context)), pushed };
  } catch (error) {
    if (!(error instanceof GitError)) throw error;
    throw new RunEnded(inOutage(outsideFault("forge", error.message), isRemoteDown(error)));
  }
}

async function earlierBranch(
  git: Git,
  repository: string,
  { name, base, target, repository: home }: NonNullable<Continuation["branch"]>,
  earlierPath: string | null,
): Promise<Line> {
  const refusal = (why: string): Error => new UserError(`the branch ${name} cannot be continued: ${why}`);
  if (home !== repository) throw refusal(`it is in ${home}, and workdir is now in ${repository}`);
  const start = await resolveCommit(git, repository, `refs/heads/${name}`);
  if (!start) throw refusal(`${repository} no longer has it`);
  // git still lists the earlier run's worktree when that was left and has since been deleted by hand.
  const inUse = (await checkoutsOf(git, repository, name)).find((path) => path !== earlierPath || statOf(path));
  if (inUse) throw refusal(`it is checked out in ${inUse}. Switch to another branch there, and reply again`);
  return { branch: name, start, target, earlierBase: base };
}

interface RemoteBranch {
  remote: string;
  /** `HEAD` is the remote's default branch. */
  name: string;
}

/** What `worktree_base` stands for at this moment. */
async function startingPoint(git: Git, cwd: string, context: RunContext): Promise<StartingPoint> {
  const { harness, input } = context;
  if (input.added && !harness.worktree?.base) {
    const target = input.added.branch;
    const start = await resolveCommit(git, cwd, `refs/heads/${target}`);
    // The fault is this task's own, so it must not hold up the line.
    if (!start) throw new UserError(`it was added on the branch ${target}, which ${cwd} no longer has`);
    return { start, target };
  }
  const wanted = harness.worktree?.base ?? "HEAD";
  const ref = await git(["rev-parse", "--verify", "--symbolic-full-name", wanted], { cwd }).catch(orElse(""));
  const remotes = wanted === "HEAD" ? [] : linesOf(await git(["remote"], { cwd }));
  const isLocal = /^refs\/(heads|tags)\//.test(ref) && remotes.includes(wanted);
  // The second is for other names of a remote's branch, such as `@{upstream}`.
  const remote = remoteBranch(wanted, remotes) ?? remoteBranch(ref, remotes);
  if (remote && !isLocal) {
    return fetchBranch(git, cwd, remote, context).catch((error) => {
      // The reason `exit` has the run retried, since the network may come back.
      throw error instanceof GitError
        ? new RunEnded(failure("exit", `worktree_base ${wanted}: ${error.message}`))
        : error;
    });
  }

  const start = await resolveCommit(git, cwd, wanted);
  if (start) return { start, target: /^refs\/heads\/(.+)/.exec(ref)?.[1] ?? null };
  throw new SetUpError(
    wanted === "HEAD"
      ? `a worktree needs a commit to start from, and ${cwd} has none yet`
      : `worktree_base ${wanted} is no branch, tag or commit of ${cwd}, nor a branch of one of its remotes`,
  );
}

export function remoteBranch(revision: string, remotes: string[]): RemoteBranch | undefined {
  const short = revision.replace(/^(refs\/)?remotes\//, "");
  // A remote's own name may have a slash.
  const remote = remotes.filter((each) => `${short}/`.startsWith(`${each}/`)).sort((a, b) => b.length - a.length)[0];
  return remote === undefined ? undefined : { remote, name: short.slice(remote.length + 1) || "HEAD" };
}

/** It fetches into a ref of the run's own, since two fetches into the remote-tracking branch would fight for its lock. */
async function fetchBranch(git: Git, cwd: string, branch: RemoteBranch, context: RunContext): Promise<StartingPoint> {
  const { remote } = branch;
  const env = context.environment.variables(cwd);
  const ask = (args: string[]): Promise<string> => online(context, git.in(cwd))(args, { env });
  const symref = branch.name === "HEAD" ? await ask(["ls-remote", "--symref", "--", remote, "HEAD"]) : "";
  const name = /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(symref)?.[1] ?? branch.name;
  const [own, tracking] = [`refs/harness/${context.tag}`, `refs/remotes/${remote}/${name}`];

  await breakLock(git, cwd, own);
  await ask(["fetch", "--quiet", ...NOTHING_ELSE, "--", remote, `+refs/heads/${name}:${own}`]);
  const start = await git(["rev-parse", "--verify", own], { cwd });
  // Updates the remote-tracking branch for the agent, as a plain fetch would. If it is locked, another fetch is doing so.
  await git(["update-ref", "-m", "fetch", tracking, start], { cwd }).catch(orElse(""));
  await git(["update-ref", "-d", own], { cwd }).catch(orElse(""));

  const locals = await localBranches(git, cwd);
  const target = locals.find((each) => each.name === name) ?? locals.find((each) => each.upstream === tracking);
  return { start, target: target?.name ?? null };
}
