import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../../platform/executable.ts";
import { type Git, type GitOptions, orElse } from "../../platform/git.ts";
import { UserError } from "../../text/errors.ts";
import { moveBranch, type Site } from "./site.ts";
import { changedSubmodules } from "./submodules.ts";

/** A worktree before any agent is in it. What `worktree_setup` or git's own conversions changed is not the agent's work. */
export interface Baseline {
  snapshot: string;
  /** Such as a `.env`. They stay ignored, whatever becomes of `.gitignore`. A folder ends in a slash. */
  ignored: string[];
  submodules: string[];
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
  readonly #git: Git;
  readonly #gitFolder: string;

  constructor(git: Git, site: Site, gitFolder: string) {
    this.#git = git;
    this.site = site;
    this.cwd = join(site.path, site.prefix).replace(/\/$/, "");
    this.tip = site.base;
    this.baseline = { snapshot: site.base, ignored: [], submodules: [] };
    this.#gitFolder = gitFolder;
  }

  git(args: string[], options: Partial<GitOptions> = {}): Promise<string> {
    const env = {
      GIT_DIR: this.#gitFolder,
      GIT_WORK_TREE: this.site.path,
      GIT_INDEX_FILE: this.#index,
      ...options.env,
    };
    return this.#git(args, { cwd: this.site.path, ...options, env });
  }

  /** One for each process, since a git that a crashed Harness started may still be writing to its own. */
  get #index(): string {
    return join(this.#gitFolder, `harness-index-${process.pid}`);
  }

  get #realIndex(): Environment {
    return { GIT_INDEX_FILE: join(this.#gitFolder, "index") };
  }

  /** The commit that is checked out, which the agent may have moved. */
  head(): Promise<string> {
    return this.git(["rev-parse", "--verify", "HEAD^{commit}"]).catch(orElse(this.tip));
  }

  /** The tree of every file that is there and not ignored, or that the agent added by force. */
  async snapshot(): Promise<string> {
    rmSync(`${this.#index}.lock`, { force: true });
    await this.git(["read-tree", await this.head()]);
    const forced = await this.#list(["ls-files", "--cached", "--ignored", "--exclude-standard"], this.#realIndex).catch(
      orElse([]),
    );
    const added = [...(await this.#untracked()), ...forced].map((path) => path.replace(/\/$/, ""));
    await this.git(["add", "--update"]);
    await this.#updateIndex(["--add", "--remove", "--replace", "--stdin"], added);
    return this.git(["write-tree"]);
  }

  /**
   * git lists a repository that `git init` or `git clone` made in here as a folder, and would keep none of its files.
   * It does look inside a folder that has an entry in the index, so each gets a placeholder, which `add` drops again.
   */
  async #untracked(opened: string[] = []): Promise<string[]> {
    const wasIgnored = (path: string): boolean =>
      this.baseline.ignored.some((each) => (each.endsWith("/") ? path.startsWith(each) : path === each));
    const paths = (await this.#list(["ls-files", "--others", "--exclude-standard"])).filter(
      (path) => !wasIgnored(path),
    );
    const nested = paths.filter((path) => path.endsWith("/") && !opened.includes(path));
    if (nested.length === 0) return paths;
    const submodules = await this.#list(["config", "--file", ".gitmodules", "--get-regexp", "\\.path$"]).catch(
      orElse([]),
    );
    const placeholders = nested
      .filter((path) => !submodules.some((setting) => `${setting}/`.endsWith(`\n${path}`)))
      .map((path) => `100644 ${this.site.base}\t${path}.harness-placeholder`);
    await this.#updateIndex(["--index-info"], placeholders);
    return this.#untracked([...opened, ...nested]);
  }

  async takeBaseline(): Promise<Baseline> {
    const snapshot = await this.snapshot();
    const status = await this.#list([
      "status",
      "--porcelain",
      "--no-renames",
      "--untracked-files=normal",
      "--ignored=matching",
    ]);
    const ignored = status.filter((entry) => entry.startsWith("!! ")).map((entry) => entry.slice(3));
    return { snapshot, ignored, submodules: await changedSubmodules(this.#git, this.site, snapshot) };
  }

  /** A snapshot, less what was in the baseline. Throws when there is work that no commit of this repository can hold. */
  async workIn(snapshot: string): Promise<string> {
    const { snapshot: before, submodules } = this.baseline;
    const stranded = (await changedSubmodules(this.#git, this.site, snapshot)).find(
      (path) => !submodules.includes(path),
    );
    if (stranded) throw new UserError(`the agent changed the submodule ${stranded}, which the branch cannot hold`);

    const changes = await this.git(["diff-tree", "-r", "-z", "--no-renames", before, snapshot], { encoding: "latin1" });
    const entries = [...changes.matchAll(/:\d+ (\d+) \w+ (\w+) \w\0([^\0]*)\0/g)];
    await this.git(["read-tree", this.site.base]);
    await this.#updateIndex(
      ["--index-info"],
      entries.map(([, mode, id, path]) => `${mode} ${id}\t${path}`),
    );
    return this.git(["write-tree"]);
  }

  /** What a command lists, in the encoding that `#updateIndex` takes. */
  async #list([command = "", ...args]: string[], env?: Environment): Promise<string[]> {
    return (await this.git([command, "-z", ...args], { env, encoding: "latin1" })).split("\0").slice(0, -1);
  }

  async #updateIndex(args: string[], entries: string[]): Promise<void> {
    const input = entries.map((entry) => `${entry}\0`).join("");
    await this.git(["update-index", "-z", ...args], { input, encoding: "latin1" });
  }

  /** Commits what is there, on top of the agent's own commits. */
  async commitAll(message: string): Promise<string> {
    const head = await this.head();
    const tip = await this.commit(await this.workIn(await this.snapshot()), head, message);
    // An agent that commits and then goes back to where it began has left its work on the branch.
    if (tip !== this.site.base) return tip;
    return this.git(["rev-parse", "--verify", `refs/heads/${this.site.branch}`]).catch(orElse(tip));
  }

  /** A commit of `tree` on `parent`, or `parent` itself when that has the same tree. */
  async commit(tree: string, parent: string, message: string): Promise<string> {
    if (tree === (await this.git(["rev-parse", `${parent}^{tree}`]))) return parent;
    const hasIdentity = await this.git(["-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"]).then(
      Boolean,
      orElse(false),
    );
    const identity = hasIdentity ? [] : ["-c", "user.name=Harness", "-c", "user.email=harness@localhost"];
    return this.git([...identity, "commit-tree", tree, "-p", parent], { input: message });
  }

  /** Puts the files back to a snapshot, and `.git`, the branch, HEAD and the real index to `tip`. */
  async restore(snapshot: string): Promise<void> {
    // The second pass is for files that were hidden by a `.gitignore` which the first put back.
    for (let pass = 1; pass <= 2 && (await this.snapshot()) !== snapshot; pass++) {
      await this.git(["read-tree", "--reset", "-u", snapshot]);
    }
    const link = join(this.site.path, ".git");
    rmSync(link, { recursive: true, force: true });
    writeFileSync(link, `gitdir: ${this.#gitFolder}\n`);
    for (const lock of ["HEAD.lock", "index.lock"]) rmSync(join(this.#gitFolder, lock), { force: true });
    await moveBranch(this.#git, this.site, this.tip);
    await this.git(["symbolic-ref", "HEAD", `refs/heads/${this.site.branch}`]);
    await this.git(["read-tree", "--reset", this.tip], { env: this.#realIndex });
  }
}
