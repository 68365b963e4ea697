/** Making and removing a run's worktree and its branch. Each of these can be done again after a crash. */
import { mkdirSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { inheritedEnvironment, requireExecutable } from "../../platform/executable.ts";
import { makePrivateFolder, statOf } from "../../platform/files.ts";
import { type Git, orElse } from "../../platform/git.ts";
import { canonical } from "../../platform/paths.ts";
import { removeFolder } from "../../platform/remove-folder.ts";
import { messageOf, UserError } from "../../text/errors.ts";

/** Where a run's worktree is to be. Decided, and written down, before anything is made. */
export interface Site {
  /** The top of the user's checkout. */
  repository: string;
  /** The workdir's path below it: empty, or ending in a slash. */
  prefix: string;
  /** The commit that the run starts from. */
  base: string;
  branch: string;
  path: string;
}

export const prefixOf = (git: Git, workdir: string): Promise<string> =>
  git(["rev-parse", "--show-prefix"], { cwd: workdir });

/** Throws a `UserError` that says why the workdir cannot have a worktree. */
export async function chooseSite(git: Git, workdir: string, path: string, name: string, runId: number): Promise<Site> {
  requireExecutable("git", inheritedEnvironment(), workdir);
  const ask = (...args: string[]): Promise<string> => git(args, { cwd: workdir });
  const repository = await ask("rev-parse", "--show-toplevel").catch((error) => {
    const outside = /not a git repository/.test(messageOf(error));
    throw outside ? new UserError(`a worktree needs a git repository, and workdir is not in one: ${workdir}`) : error;
  });
  const base = await ask("rev-parse", "--verify", "HEAD^{commit}").catch(orElse(null));
  if (!base) throw new UserError(`a worktree needs a commit to start from, and ${repository} has none yet`);
  const prefix = await prefixOf(git, workdir);
  if (prefix && (await ask("check-ignore", ".").catch(orElse("")))) {
    throw new UserError(`git ignores workdir in ${repository}, so a worktree would keep nothing done in ${workdir}`);
  }
  const branches = (await ask("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")).split("\n");
  return { repository, prefix, base, branch: freeBranch(name, runId, branches), path: canonical(path) };
}

function freeBranch(name: string, runId: number, branches: string[]): string {
  const usual = `harness/${name.replace(/[^\p{L}\p{N}_/-]+/gu, "-")}/${runId}`;
  // Branches are files to git, so there can be no a/b beside a.
  const isWithin = (inner: string, outer: string): boolean => `${inner}/`.startsWith(`${outer}/`);
  const wanted = branches.some((each) => isWithin(dirname(usual), each)) ? usual.replaceAll("/", "-") : usual;
  // Another config, or an earlier store, may have had a run of this number here.
  let branch = wanted;
  for (let suffix = 2; branches.some((each) => isWithin(each, branch)); suffix++) branch = `${wanted}-${suffix}`;
  return branch;
}

/** Makes the worktree, over whatever an interrupted attempt left. Returns its git folder. */
export async function createWorktree(git: Git, site: Site): Promise<string> {
  await removeWorktree(git, site);
  await moveBranch(git, site, null);
  makePrivateFolder(dirname(site.path));
  await git(["worktree", "add", "--quiet", "-b", site.branch, site.path, site.base], { cwd: site.repository });
  mkdirSync(join(site.path, site.prefix), { recursive: true });
  return git(["rev-parse", "--absolute-git-dir"], { cwd: site.path });
}

/** Only this worktree's entry goes: `git worktree prune` would also drop the user's own that are on an unmounted disk. */
export async function removeWorktree(git: Git, { path, repository }: Site): Promise<void> {
  await removeFolder(path);
  await git(["worktree", "remove", "--force", "--force", path], { cwd: repository }).catch(orElse(""));
}

/** Points the run's branch at a commit, or deletes it. A lock on it can only be that of a git killed with the run. */
export async function moveBranch(git: Git, { repository: cwd, branch }: Site, commit: string | null): Promise<void> {
  const ref = `refs/heads/${branch}`;
  const lock = resolve(cwd, await git(["rev-parse", "--git-path", `${ref}.lock`], { cwd }));
  if (statOf(lock)) rmSync(lock);
  await git(["update-ref", ...(commit ? [ref, commit] : ["-d", ref])], { cwd });
}

/** Points the branch at `tip` and describes its changes. With none, the branch goes and the result is null. */
export async function finishBranch(git: Git, site: Site, tip: string): Promise<string | null> {
  const diffstat = await git(["diff-tree", "-r", "-M", "--shortstat", site.base, tip], { cwd: site.repository });
  await moveBranch(git, site, diffstat ? tip : null);
  return diffstat.trim() || null;
}
