/** What `worktree_base` stands for at this moment. */

import { type Git, GitError, orElse } from "../../git/git.ts";
import { SetUpError } from "../../text/errors.ts";
import type { RunContext } from "../context.ts";
import { failure, RunEnded } from "../verdict.ts";
import { breakLock, commitOf, localBranches } from "./refs.ts";
import type { StartingPoint } from "./site.ts";

interface RemoteBranch {
  remote: string;
  /** `HEAD` is the remote's default branch. */
  name: string;
}

export async function startingPoint(git: Git, cwd: string, context: RunContext): Promise<StartingPoint> {
  const wanted = context.harness.worktree?.base ?? "HEAD";
  const ref = await git(["rev-parse", "--verify", "--symbolic-full-name", wanted], { cwd }).catch(orElse(""));
  const remotes = wanted === "HEAD" ? [] : (await git(["remote"], { cwd })).split("\n").filter(Boolean);
  const isLocal = /^refs\/(heads|tags)\//.test(ref) && remotes.includes(wanted);
  // The second is for other names of a remote's branch, such as `@{upstream}`.
  const remote = remoteBranch(wanted, remotes) ?? remoteBranch(ref, remotes);
  if (remote && !isLocal) {
    return fetchBranch(git, cwd, remote, context).catch((error) => {
      // With this reason it is retried, since the network may come back.
      throw error instanceof GitError
        ? new RunEnded(failure("exit", `worktree_base ${wanted}: ${error.message}`))
        : error;
    });
  }

  const start = await commitOf(git, cwd, wanted);
  if (start) return { start, target: /^refs\/heads\/(.+)/.exec(ref)?.[1] ?? null };
  throw new SetUpError(
    wanted === "HEAD"
      ? `a worktree needs a commit to start from, and ${cwd} has none yet`
      : `worktree_base ${wanted} is no branch, tag or commit of ${cwd}, nor a branch of one of its remotes`,
  );
}

function remoteBranch(revision: string, remotes: string[]): RemoteBranch | undefined {
  const short = revision.replace(/^(refs\/)?remotes\//, "");
  // A remote's own name may have a slash.
  const remote = remotes.filter((each) => `${short}/`.startsWith(`${each}/`)).sort((a, b) => b.length - a.length)[0];
  return remote === undefined ? undefined : { remote, name: short.slice(remote.length + 1) || "HEAD" };
}

/** It fetches into a ref of the run's own, since two fetches into the remote-tracking branch would fight for its lock. */
async function fetchBranch(git: Git, cwd: string, branch: RemoteBranch, context: RunContext): Promise<StartingPoint> {
  const { remote } = branch;
  const online = { cwd, env: context.environment.variables(cwd) };
  const symref = branch.name === "HEAD" ? await git(["ls-remote", "--symref", "--", remote, "HEAD"], online) : "";
  const name = /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(symref)?.[1] ?? branch.name;
  const [own, tracking] = [`refs/harness/${context.tag}`, `refs/remotes/${remote}/${name}`];
  const nothingElse = [
    "--refmap=",
    "--no-tags",
    "--no-prune",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--no-auto-gc",
  ];

  await breakLock(git, cwd, own);
  await git(["fetch", "--quiet", ...nothingElse, "--", remote, `+refs/heads/${name}:${own}`], online);
  const start = await git(["rev-parse", "--verify", own], { cwd });
  // For the agent's sake, as any fetch would. If it is locked, somebody else is doing just this.
  await git(["update-ref", "-m", "fetch", tracking, start], { cwd }).catch(orElse(""));
  await git(["update-ref", "-d", own], { cwd }).catch(orElse(""));

  const locals = await localBranches(git, cwd);
  const target = locals.find((each) => each.name === name) ?? locals.find((each) => each.upstream === tracking);
  return { start, target: target?.name ?? null };
}
