import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { type GitOptions, git } from "../platform/git.ts";
import { UserError } from "../text/errors.ts";
import { moveBranch, type Site } from "./worktree-site.ts";

/** A worktree before any agent is in it. What `worktree_setup` or git's own conversions changed is not the agent's work. */
export interface Baseline {
  snapshot: string;
  changedSubmodules: string[];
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
  baseline: Baseline;
  readonly #gitFolder: string;

  constructor(site: Site, gitFolder: string) {
    this.site = site;
    this.cwd = join(site.path, site.prefix).replace(/\/$/, "");
    this.tip = site.base;
    this.baseline = { snapshot: site.base, changedSubmodules: [] };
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

  /** One for each process, since a git that a crashed Harness started may still be writing to its own. */
  get #index(): string {
    return join(this.#gitFolder, `harness-index-${process.pid}`);
  }

  /** The commit that is checked out, which the agent may have moved. */
  head(): Promise<string> {
    return this.git(["rev-parse", "--verify", "HEAD^{commit}"]).catch(() => this.tip);
  }

  /** The tree of every file that is there and not ignored. */
  async snapshot(): Promise<string> {
    rmSync(`${this.#index}.lock`, { force: true });
    await this.git(["read-tree", await this.head()]);
    await this.#openNestedRepositories();
    await this.git(["add", "--all"]);
    return this.git(["write-tree"]);
  }

  /**
   * Of a repository that `git init` or `git clone` made in here, git would record a commit id and none of the files.
   * It does look inside a folder that has an entry in the index, and `add` then drops the entry, as there is no such file.
   */
  async #openNestedRepositories(opened: string[] = []): Promise<void> {
    const untracked = await this.git(["ls-files", "-z", "--others", "--exclude-standard"], { encoding: "latin1" });
    const nested = untracked.split("\0").filter((path) => path.endsWith("/") && !opened.includes(path));
    if (nested.length === 0) return;
    const declared = await this.git(["config", "-z", "--file", ".gitmodules", "--get-regexp", "\\.path$"], {
      encoding: "latin1",
    }).catch(() => "");
    const plain = nested.filter((path) => !declared.includes(`\n${path.slice(0, -1)}\0`));
    await this.#stage(plain.map((path) => `100644 ${this.site.base}\t${path}.harness-placeholder\0`).join(""));
    await this.#openNestedRepositories([...opened, ...nested]);
  }

  async #stage(entries: string): Promise<void> {
    await this.git(["update-index", "-z", "--index-info"], { input: entries, encoding: "latin1" });
  }

  async takeBaseline(): Promise<Baseline> {
    const snapshot = await this.snapshot();
    return { snapshot, changedSubmodules: await this.#changedSubmodules(snapshot) };
  }

  /** A snapshot, less what was in the baseline. Throws when there is work that no commit of this repository can hold. */
  async workIn(snapshot: string): Promise<string> {
    const { snapshot: before, changedSubmodules } = this.baseline;
    const stranded = (await this.#changedSubmodules(snapshot)).find((path) => !changedSubmodules.includes(path));
    if (stranded) throw new UserError(`the agent changed the submodule ${stranded}, which the branch cannot hold`);

    const changes = await this.git(["diff-tree", "-r", "-z", "--no-renames", before, snapshot], { encoding: "latin1" });
    await this.git(["read-tree", this.site.base]);
    await this.#stage(changes.replace(/:\d+ (\d+) \w+ (\w+) \w\0([^\0]*\0)/g, "$1 $2\t$3"));
    return this.git(["write-tree"]);
  }

  /** The submodules with edits or commits that exist nowhere but in this folder. */
  async #changedSubmodules(snapshot: string): Promise<string[]> {
    const folders = await this.git(["ls-tree", "-r", "-d", "-z", snapshot]);
    const changed: string[] = [];
    for (const [, path = ""] of folders.matchAll(/(?:^|\0)160000 commit \w+\t([^\0]*)/g)) {
      if (await this.#holdsWork(path)) changed.push(path);
    }
    return changed;
  }

  async #holdsWork(submodule: string): Promise<boolean> {
    const cwd = join(this.site.path, submodule);
    if (!existsSync(join(cwd, ".git"))) return existsSync(cwd) && readdirSync(cwd).length > 0;
    const pinned = await this.git(["rev-parse", `${this.site.base}:${submodule}`]).catch(() => "--remotes");
    const edits = await git(["status", "--porcelain", "--untracked-files=no"], { cwd });
    const commits = await git(["rev-list", "--ignore-missing", "HEAD", "--not", "--remotes", "--tags", pinned], {
      cwd,
    });
    return edits !== "" || commits !== "";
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
    for (const lock of ["HEAD.lock", "index.lock"]) rmSync(join(this.#gitFolder, lock), { force: true });
    await moveBranch(this.site, this.tip);
    await this.git(["symbolic-ref", "HEAD", `refs/heads/${this.site.branch}`]);
    await this.git(["read-tree", "--reset", this.tip], { env: { GIT_INDEX_FILE: join(this.#gitFolder, "index") } });
  }
}
