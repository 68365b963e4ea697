import { readFileSync } from "node:fs";
import { join } from "node:path";
import { statOf } from "../platform/files.ts";
import { SECOND } from "../text/duration.ts";
import { messageOf, UserError } from "../text/errors.ts";
import { GitError, type GitInFolder, gitAt, gitUnder, within } from "./git.ts";

/** A network disk that has gone away must not hold up a listing for long. */
const LONGEST_LOOK = 20 * SECOND;

/** The files by which git knows that something is half done in a checkout. */
const OPERATIONS = {
  "rebase-merge": "a rebase",
  "rebase-apply": "a rebase or `git am`",
  MERGE_HEAD: "a merge",
  CHERRY_PICK_HEAD: "a cherry-pick",
  REVERT_HEAD: "a revert",
  BISECT_START: "a bisection",
};
/** Those operations that detach HEAD note here which branch they will return to. */
const RETURN_FILES = ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"];

export interface Checkout {
  path: string;
  /** What is half done there, such as `a rebase`. */
  operation: string | undefined;
}

interface Ref {
  commit: string;
  upstream: string;
  isCheckedOut: boolean;
}

/** A user's repository, with its branches as they were when it was opened. */
export class Repository {
  readonly path: string;
  readonly git: GitInFolder;
  readonly #refs: Map<string, Ref>;
  /** Such as `refs/remotes/origin/`. */
  readonly #remotes: string[];

  private constructor(path: string, refs: Map<string, Ref>) {
    this.path = path;
    this.git = gitAt(path);
    this.#refs = refs;
    this.#remotes = [...new Set([...refs.keys()].flatMap((name) => /^refs\/remotes\/[^/]+\//.exec(name)?.[0] ?? []))];
  }

  /** Starts one git process. Throws a `UserError` when the repository cannot be reached. */
  static async open(path: string): Promise<Repository> {
    if (!statOf(path)) throw new UserError(`cannot reach the repository ${path}: there is no such folder`);
    const format = "--format=%(refname)%09%(objectname)%09%(upstream)%09%(HEAD)";
    const git = gitAt(path, gitUnder(within(LONGEST_LOOK)));
    const listing = await git(["for-each-ref", format, "refs/heads", "refs/remotes"]).catch((error) => {
      throw new UserError(`cannot reach the repository ${path}: ${messageOf(error)}`);
    });
    const refs = linesOf(listing).map((line): [string, Ref] => {
      const [name = "", commit = "", upstream = "", mark] = line.split("\t");
      return [name, { commit, upstream, isCheckedOut: mark === "*" }];
    });
    return new Repository(path, new Map(refs));
  }

  /** For a command that says no with status 1, which gives null. Any other failure is no answer, and throws. */
  ask(args: string[]): Promise<string | null> {
    return this.git(args).catch((error) => {
      if (error instanceof GitError && error.status === 1) return null;
      throw error;
    });
  }

  /** The commit of a local branch, if there is such a branch. */
  headOf(branch: string): string | undefined {
    return this.#refs.get(`refs/heads/${branch}`)?.commit;
  }

  get currentBranch(): string | undefined {
    return [...this.#refs].find(([, ref]) => ref.isCheckedOut)?.[0].slice("refs/heads/".length);
  }

  /** The commits of a local branch, of its upstream, and of each remote's branch of that name. */
  headsLike(branch: string): string[] {
    const refs = [`refs/heads/${branch}`, ...this.copiesOf(branch)];
    return [...new Set(refs.flatMap((name) => this.#refs.get(name)?.commit ?? []))];
  }

  /** The full names of a branch's upstream, and of each remote's branch of that name. */
  copiesOf(branch: string): string[] {
    const upstream = this.#refs.get(`refs/heads/${branch}`)?.upstream ?? "";
    return [...new Set([upstream, ...this.#remotes.map((remote) => `${remote}${branch}`)])].filter((name) =>
      this.#refs.has(name),
    );
  }

  /**
   * The commit from which the work up to `tip` is measured: `base`, or what the branch has since taken in of its target.
   * Work that is all in the target keeps its base, and so can still be read.
   */
  async forkOf(tip: string, base: string, target: string | null): Promise<string> {
    const heads = (target === null ? [] : this.headsLike(target)).filter((head) => head !== base);
    const fork = heads.length > 0 && (await this.ask(["merge-base", tip, base, ...heads]));
    return fork && fork !== tip ? fork : base;
  }

  /** A file that has moved counts at both its paths. */
  async filesBetween(from: string, to: string): Promise<string[]> {
    return fieldsOf(await this.git(["diff-tree", "-r", "-z", "--name-only", "--ignore-submodules=none", from, to]));
  }

  /** Whether `commit` is `history`, or one of its ancestors. */
  async contains(history: string, commit: string): Promise<boolean> {
    return (await this.git(["rev-list", "--max-count=1", commit, `^${history}`, "--"])) === "";
  }

  /** The checkout, the main one or a linked worktree, that is on this branch or is rebasing or bisecting it. */
  async checkoutOf(branch: string): Promise<Checkout | undefined> {
    const ref = `refs/heads/${branch}`;
    for (const entry of (await this.git(["worktree", "list", "--porcelain"])).split("\n\n")) {
      const [first = "", ...facts] = linesOf(entry);
      const isOnIt = facts.includes(`branch ${ref}`);
      if (!isOnIt && !facts.includes("detached")) continue;
      const path = await this.#topOf(first.slice("worktree ".length));
      const [isBare, folder] = linesOf(
        await gitAt(path)(["rev-parse", "--is-bare-repository", "--absolute-git-dir"]).catch(() => ""),
      );
      // Once a worktree has a config of its own, as a sparse one does, git may list a bare repository as a checkout.
      if (isBare === "true") continue;
      const files = (names: string[]): string[] => names.filter((name) => folder && statOf(join(folder, name)));
      const returnsTo = files(RETURN_FILES).map((name) => readFileSync(join(folder ?? "", name), "utf8").trim());
      if (!isOnIt && !returnsTo.includes(ref) && !returnsTo.includes(branch)) continue;
      return { path, operation: Object.entries(OPERATIONS).find(([name]) => files([name]).length > 0)?.[1] };
    }
    return undefined;
  }

  /** For a submodule, or a repository whose git folder is kept apart, git lists that folder in place of the checkout. */
  async #topOf(listed: string): Promise<string> {
    if (listed === this.path) return listed;
    return listed === (await this.git(["rev-parse", "--absolute-git-dir"])) ? this.path : listed;
  }
}

/** A folder that was deleted, or is on a disk that is not mounted, holds its branch all the same. */
export function requirePresent({ path }: Checkout, branch: string): void {
  if (statOf(path)) return;
  throw new UserError(
    `${branch} is checked out in ${path}, which is missing. If it is gone, run \`git worktree prune\``,
  );
}

/** What a command lists with `-z`. */
export const fieldsOf = (text: string): string[] => text.split("\0").filter(Boolean);

export const linesOf = (text: string): string[] => text.split("\n").filter(Boolean);
