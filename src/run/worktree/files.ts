import { rmSync } from "node:fs";
import { join } from "node:path";
import { type Git, type GitInFolder, orElse } from "../../git/git.ts";
import { fieldsOf } from "../../git/repository.ts";
import type { Environment } from "../../platform/executable.ts";
import type { Site } from "./site.ts";

/** One file's difference between two trees. Each side is `MODE ID`, and all zeros where the file is absent. */
export interface FileChange {
  /** In `latin1`, so that it survives whatever its bytes. */
  path: string;
  before: string;
  after: string;
}

/**
 * A worktree's files as git objects. It uses an index of its own and names the git folder outright, so nothing that
 * an agent does to the real index or to `.git` can hide a change or lead it to another repository.
 */
export class Files {
  readonly git: GitInFolder;
  readonly #site: Site;
  readonly #gitFolder: string;

  constructor(git: Git, site: Site, gitFolder: string) {
    this.#site = site;
    this.#gitFolder = gitFolder;
    this.git = git.in(site.path, { GIT_DIR: gitFolder, GIT_WORK_TREE: site.path, GIT_INDEX_FILE: this.#index });
  }

  /** One for each process, since a git that a crashed Harness started may still be writing to its own. */
  get #index(): string {
    return join(this.#gitFolder, `harness-index-${process.pid}`);
  }

  /** Makes a command use the index that the agent sees. */
  get realIndex(): Environment {
    return { GIT_INDEX_FILE: join(this.#gitFolder, "index") };
  }

  /** Removes the locks that a killed git has left on HEAD and on the real index. */
  breakLocks(): void {
    for (const lock of ["HEAD.lock", "index.lock"]) rmSync(join(this.#gitFolder, lock), { force: true });
  }

  /** The tree of every file that is there and not ignored, or that `head` has, or that the agent added by force. */
  async snapshot(head: string, alsoIgnored: string[]): Promise<string> {
    rmSync(`${this.#index}.lock`, { force: true });
    await this.git(["read-tree", head]);
    const forced = await this.#list(["ls-files", "--cached", "--ignored", "--exclude-standard"], this.realIndex).catch(
      orElse([]),
    );
    const added = [...(await this.#untracked(alsoIgnored)), ...forced].map((path) => path.replace(/\/$/, ""));
    await this.#addTracked();
    await this.#updateIndex(["--add", "--remove", "--replace", "--stdin"], added);
    return this.git(["write-tree"]);
  }

  /** `add` runs `git status` in each submodule, under a config that a sandboxed step could write. `update-index` does not. */
  async #addTracked(): Promise<void> {
    const entries = this.#site.sandboxed ? await this.#list(["ls-files", "--stage"]) : [];
    const submodules = entries.flatMap((entry) => /^160000 [^\t]*\t(.*)/s.exec(entry)?.[1] ?? []);
    const input = submodules.map((path) => `:(exclude,literal)${path}\0`).join("");
    const except = input ? ["--pathspec-from-file=-", "--pathspec-file-nul"] : [];
    await this.git(["add", "--update", ...except], { input, encoding: "latin1" });
    await this.#updateIndex(["--remove", "--stdin"], submodules);
  }

  /**
   * git lists a repository that `git init` or `git clone` made in here as a folder, and would keep none of its files.
   * It does look inside a folder that has an entry in the index, so each gets a placeholder, which `add` drops again.
   */
  async #untracked(alsoIgnored: string[], opened: string[] = []): Promise<string[]> {
    const isIgnored = among(alsoIgnored);
    const paths = (await this.#list(["ls-files", "--others", "--exclude-standard"])).filter((path) => !isIgnored(path));
    const nested = paths.filter((path) => path.endsWith("/") && !opened.includes(path));
    if (nested.length === 0) return paths;
    const submodules = await this.#list(["config", "--file", ".gitmodules", "--get-regexp", "\\.path$"]).catch(
      orElse([]),
    );
    const placeholders = nested
      .filter((path) => !submodules.some((setting) => `${setting}/`.endsWith(`\n${path}`)))
      .map((path) => `100644 ${this.#site.start}\t${path}.harness-placeholder`);
    await this.#updateIndex(["--index-info"], placeholders);
    return this.#untracked(alsoIgnored, [...opened, ...nested]);
  }

  /** What git ignores, as of the last snapshot. A folder ends in a slash. */
  async ignored(): Promise<string[]> {
    const status = await this.#list([
      "status",
      "--porcelain",
      "--no-renames",
      "--untracked-files=normal",
      "--ignored=matching",
      "--ignore-submodules=all",
    ]);
    return status.filter((entry) => entry.startsWith("!! ")).map((entry) => entry.slice(3));
  }

  changes(from: string, to: string): Promise<FileChange[]> {
    return this.#diff([from, to]);
  }

  /** What each of these commits changed. */
  changesIn(commits: string[]): Promise<FileChange[]> {
    return this.#diff(["--stdin", "-m", "--root", "--no-commit-id"], `${commits.join("\n")}\n`);
  }

  async #diff(args: string[], input = ""): Promise<FileChange[]> {
    const options = ["-r", "-z", "--no-renames", "--ignore-submodules=none"];
    const raw = await this.git(["diff-tree", ...options, ...args], { input, encoding: "latin1" });
    return [...raw.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]*)\0/g)].map(
      ([, oldMode, mode, oldId, id, path = ""]) => ({ path, before: `${oldMode} ${oldId}`, after: `${mode} ${id}` }),
    );
  }

  /** The tree that results from making these changes to `tree`. No file is touched. */
  async withChanges(tree: string, changes: Omit<FileChange, "before">[]): Promise<string> {
    await this.git(["read-tree", tree]);
    await this.#updateIndex(
      ["--index-info"],
      changes.map(({ path, after }) => `${after}\t${path}`),
    );
    return this.git(["write-tree"]);
  }

  /** What a command lists, in the encoding that `#updateIndex` takes. */
  async #list([command = "", ...args]: string[], env?: Environment): Promise<string[]> {
    return fieldsOf(await this.git([command, "-z", ...args], { env, encoding: "latin1" }));
  }

  async #updateIndex(args: string[], entries: string[]): Promise<void> {
    if (entries.length === 0) return;
    const input = entries.map((entry) => `${entry}\0`).join("");
    await this.git(["update-index", "-z", ...args], { input, encoding: "latin1" });
  }
}

/** Tells whether a path is one of `paths`, or below one that ends in a slash. */
export function among(paths: string[]): (path: string) => boolean {
  const known = new Set(paths);
  return (path) =>
    known.has(path) || [...path.matchAll(/\//g)].some(({ index }) => known.has(path.slice(0, index + 1)));
}

/** A path that git gave in `latin1`, as text. */
export const readable = (path: string): string => Buffer.from(path, "latin1").toString();
