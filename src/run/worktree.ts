import { mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { inheritedEnvironment, requireExecutable } from "../platform/executable.ts";
import { makePrivateFolder } from "../platform/files.ts";
import { type GitOptions, git } from "../platform/git.ts";
import { canonical } from "../platform/paths.ts";
import { messageOf, UserError } from "../text/errors.ts";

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

/** Throws a `UserError` that says why the workdir cannot have a worktree. */
export async function chooseSite(workdir: string, path: string, name: string, runId: number): Promise<Site> {
  requireExecutable("git", inheritedEnvironment(), workdir);
  const ask = (...args: string[]): Promise<string> => git(args, { cwd: workdir });
  const repository = await ask("rev-parse", "--show-toplevel").catch((error) => {
    const outside = /not a git repository/.test(messageOf(error));
    throw outside ? new UserError(`a worktree needs a git repository, and workdir is not in one: ${workdir}`) : error;
  });
  const base = await ask("rev-parse", "--verify", "HEAD^{commit}").catch(() => {
    throw new UserError(`a worktree needs a commit to start from, and ${repository} has none yet`);
  });
  const wanted = `harness/${name.replace(/[^\p{L}\p{N}_/-]+/gu, "-")}/${runId}`;
  // Another config, or an earlier store, may have had a run of this number here.
  const taken = (await ask("for-each-ref", "--format=%(refname:lstrip=2)", `refs/heads/${wanted}*`)).split("\n");
  let branch = wanted;
  for (let suffix = 2; taken.includes(branch); suffix++) branch = `${wanted}-${suffix}`;
  return { repository, prefix: await ask("rev-parse", "--show-prefix"), base, branch, path: canonical(path) };
}

/** Makes the worktree, over whatever an interrupted attempt left. Returns its git folder. */
export async function createWorktree(site: Site): Promise<string> {
  await removeWorktree(site);
  makePrivateFolder(dirname(site.path));
  await git(["worktree", "add", "--quiet", "-B", site.branch, site.path, site.base], { cwd: site.repository });
  mkdirSync(join(site.path, site.prefix), { recursive: true });
  return git(["rev-parse", "--absolute-git-dir"], { cwd: site.path });
}

/** Only this worktree's entry goes: `git worktree prune` would also drop the user's own that are on an unmounted disk. */
export async function removeWorktree({ path, repository }: Site): Promise<void> {
  rmSync(path, { recursive: true, force: true });
  await git(["worktree", "remove", "--force", "--force", path], { cwd: repository }).catch(() => {});
}

/** Points the branch at `tip` and describes its changes. With none, the branch goes and the result is null. */
export async function finishBranch({ repository, base, branch }: Site, tip: string): Promise<string | null> {
  const diffstat = (await git(["diff-tree", "-r", "-M", "--shortstat", base, tip], { cwd: repository })).trim();
  await git(["update-ref", ...(diffstat ? [`refs/heads/${branch}`, tip] : ["-d", `refs/heads/${branch}`])], {
    cwd: repository,
  });
  return diffstat || null;
}

/**
 * A worktree's contents as git objects. It uses an index of its own and names the git folder outright, so nothing that
 * an agent does to the real index or to `.git` can hide a change or lead it to another repository.
 */
export class Worktree {
  readonly site: Site;
  /** The workdir's counterpart. */
  readonly cwd: string;
  /** The last commit that is meant to stay. */
  tip: string;
  /** The files as `worktree_setup` left them. What that changed is not the agent's work. */
  prepared: string | null = null;
  readonly #gitFolder: string;

  constructor(site: Site, gitFolder: string) {
    this.site = site;
    this.cwd = join(site.path, site.prefix).replace(/\/$/, "");
    this.tip = site.base;
    this.#gitFolder = gitFolder;
  }

  git(args: string[], options: Partial<GitOptions> = {}): Promise<string> {
    const env = {
      GIT_DIR: this.#gitFolder,
      GIT_WORK_TREE: this.site.path,
      GIT_INDEX_FILE: this.#index,
      ...options.env,
    };
    return git(args, { cwd: this.site.path, ...options, env });
  }

  get #index(): string {
    return join(this.#gitFolder, "harness-index");
  }

  /** The commit that is checked out, which the agent may have moved. */
  head(): Promise<string> {
    return this.git(["rev-parse", "--verify", "HEAD^{commit}"]).catch(() => this.tip);
  }

  /** The tree of every file that is there and not ignored. */
  async snapshot(): Promise<string> {
    rmSync(`${this.#index}.lock`, { force: true });
    await this.git(["read-tree", await this.head()]);
    await this.git(["add", "--all"]);
    return this.git(["write-tree"]);
  }

  /** A snapshot, less what `worktree_setup` did. */
  async workIn(snapshot: string): Promise<string> {
    if (this.prepared === null) return snapshot;
    const changes = await this.git(["diff-tree", "-r", "-z", "--no-renames", this.prepared, snapshot]);
    const input = changes.replace(/:\d+ (\d+) \w+ (\w+) \w\0([^\0]*\0)/g, "$1 $2\t$3");
    await this.git(["read-tree", this.site.base]);
    await this.git(["update-index", "-z", "--index-info"], { input });
    return this.git(["write-tree"]);
  }

  /** A commit of `tree` on `parent`, or `parent` itself when that has the same tree. */
  async commit(tree: string, parent: string, message: string): Promise<string> {
    if (tree === (await this.git(["rev-parse", `${parent}^{tree}`]))) return parent;
    const hasIdentity = await this.git(["-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"]).then(
      Boolean,
      () => false,
    );
    const identity = hasIdentity ? [] : ["-c", "user.name=Harness", "-c", "user.email=harness@localhost"];
    return this.git([...identity, "commit-tree", tree, "-p", parent], { input: message });
  }

  /** Puts the files back to a snapshot, and the branch, HEAD and the real index to `tip`. */
  async restore(snapshot: string): Promise<void> {
    await this.snapshot();
    await this.git(["read-tree", "--reset", "-u", snapshot]);
    await this.git(["update-ref", `refs/heads/${this.site.branch}`, this.tip]);
    await this.git(["symbolic-ref", "HEAD", `refs/heads/${this.site.branch}`]);
    const index = join(this.#gitFolder, "index");
    rmSync(`${index}.lock`, { force: true });
    await this.git(["read-tree", "--reset", this.tip], { env: { GIT_INDEX_FILE: index } });
  }
}
