import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Git, orElse } from "../../git/git.ts";
import { commitTree } from "../../git/merge-trees.ts";
import { linesOf, Repository } from "../../git/repository.ts";
import { UserError } from "../../text/errors.ts";
import { moveBranch } from "./branch.ts";
import { type FileChange, Files } from "./files.ts";
import { listCommits, mergeHeadOf, setMergeHead, startOfSnapshot, switchesOfHead, tidied } from "./history.ts";
import { isAncestor, resolveCommit } from "./refs.ts";
import type { OpenMerge, Site } from "./site.ts";
import { type SubmoduleWork, submoduleWork } from "./submodules.ts";

/** A worktree before any agent is in it. What `worktree_setup` or git's own conversions changed is not the agent's work. */
export interface Baseline {
  /** The commit that is checked out. */
  head: string;
  snapshot: string;
  /** The ignored files, such as a `.env`. They stay ignored, whatever becomes of `.gitignore`. A folder ends in a slash. */
  ignored: string[];
  submodules: SubmoduleWork;
}

/** Ends the message of a commit that has more than one parent. */
export const JOINED =
  "The agent moved between lines of history. The branch has the files as it left them, and its last commit joins those lines";

/** Tells the agent's work from all else in a worktree, and commits it. */
export class Worktree {
  readonly site: Site;
  readonly files: Files;
  /** The workdir's counterpart. */
  readonly cwd: string;
  /** The last commit that is meant to stay. */
  tip: string;
  baseline: Baseline;
  #fork: string | undefined;
  readonly #git: Git;
  readonly #gitFolder: string;

  constructor(git: Git, site: Site, gitFolder: string) {
    this.#git = git;
    this.site = site;
    this.files = new Files(git, site, gitFolder);
    this.cwd = join(site.path, site.prefix).replace(/\/$/, "");
    this.tip = site.start;
    this.baseline = { head: site.start, snapshot: site.start, ignored: [], submodules: {} };
    this.#gitFolder = gitFolder;
  }

  /** The commit from which the branch's work is measured. */
  get base(): string {
    return this.#fork ?? this.site.earlierBase ?? this.baseline.head;
  }

  /** What `base` would be with the branch at `tip`, which may have taken in more of its target. */
  async baseAt(tip: string): Promise<string> {
    const { repository, target, earlierBase } = this.site;
    const first = earlierBase ?? this.baseline.head;
    return tip === first ? tip : (await Repository.open(repository)).forkOf(tip, first, target);
  }

  /** To be called when `tip` has moved. */
  async moveBase(): Promise<void> {
    this.#fork = await this.baseAt(this.tip);
  }

  get #ref(): string {
    return `refs/heads/${this.site.branch}`;
  }

  /** The commit that is checked out, which the agent may have moved. */
  #head(): Promise<string> {
    return this.files.git(["rev-parse", "--verify", "HEAD^{commit}"]).catch(orElse(this.tip));
  }

  async #snapshot(): Promise<string> {
    return this.files.snapshot(await startOfSnapshot(this.files, this.site, await this.#head()), this.baseline.ignored);
  }

  #submoduleWork(snapshot: string): Promise<SubmoduleWork> {
    return submoduleWork(this.#git, this.site, snapshot, this.baseline.head);
  }

  /** To be called once set-up is over. */
  async takeBaseline(): Promise<Baseline> {
    const moved = await this.#head();
    if (this.site.earlierBase) await this.#returnFrom(moved);
    else await moveBranch(this.#git, this.site, moved);
    await this.#forgetSwitches();
    this.baseline.head = this.site.earlierBase ? this.site.start : moved;
    const snapshot = await this.#snapshot();
    const ignored = await this.files.ignored();
    return { head: this.baseline.head, snapshot, ignored, submodules: await this.#submoduleWork(snapshot) };
  }

  /** Undoes a set-up's move of HEAD on a continued branch, or the commits that it pulled would pass for the agent's work. */
  async #returnFrom(moved: string): Promise<void> {
    if (moved === this.tip) return this.#moveHeadToTip();
    const options = { env: this.files.realIndex };
    this.files.breakLocks();
    await this.files
      .git(["read-tree", "-m", "-u", moved, this.tip], options)
      .catch(() => this.files.git(["read-tree", "--reset", "-u", this.tip], options));
    await this.#moveHeadToTip();
  }

  /** Leaves the files and the index as `git merge` would, which would also run the merge drivers that the branch names. */
  async beginMerge({ tree, stages, commit, name }: OpenMerge): Promise<void> {
    const options = { env: this.files.realIndex, encoding: "latin1" as const };
    const conflicting = stages.map((entry) => entry.replace(/^\d+ (\w+) \d/, "0 $1"));
    await this.#checkOut(
      await this.files.withChanges(this.baseline.snapshot, await this.files.changes(this.tip, tree)),
    );
    this.files.breakLocks();
    await this.files.git(["read-tree", "--reset", tree], options);
    await this.files.git(["update-index", "-q", "--ignore-submodules", "--refresh"], options).catch(orElse(""));
    const input = [...conflicting, ...stages].map((entry) => `${entry}\0`).join("");
    await this.files.git(["update-index", "-z", "--index-info"], { ...options, input });
    setMergeHead(this.#gitFolder, commit, name);
  }

  /** The newest commits of others that the agent has merged, or is merging, and that `tip` lacks. */
  async takenIn(): Promise<string[]> {
    const { repository, target, merge } = this.site;
    const ours = [await this.#head(), ...(await mergeHeadOf(this.files))];
    if (ours.join() === this.tip) return [];
    const targets = target === null ? [] : (await Repository.open(repository)).headsLike(target);
    const shared = [this.tip];
    for (const theirs of merge ? [merge.commit, ...targets] : targets)
      shared.push(...linesOf(await this.files.git(["merge-base", theirs, ...ours]).catch(orElse(""))));
    return linesOf(await this.files.git(["merge-base", "--independent", ...shared])).filter(
      (each) => each !== this.tip,
    );
  }

  setUpChanges(): Promise<FileChange[]> {
    return this.files.changes(this.baseline.head, this.baseline.snapshot);
  }

  /** Whether the branch has been checked out here. A new one is from the start; an earlier one only by the agent. */
  async usedBranch(): Promise<boolean> {
    if (!this.site.earlierBase) return true;
    if ((await this.files.git(["symbolic-ref", "--quiet", "HEAD"]).catch(orElse(""))) === this.#ref) return true;
    return (await switchesOfHead(this.files)).some(({ from, to }) => [from, to].includes(this.site.branch));
  }

  /** The commits that the agent made and then switched away from, and that no other branch will keep. */
  async #leftBehind(head: string): Promise<string[]> {
    const left: string[] = [];
    const consider = async (revision: string, keepers: string[]): Promise<void> => {
      left.push(...(await listCommits(this.files, [revision], [head, this.tip, ...left, ...keepers])).slice(-1));
    };
    if (await this.usedBranch()) await consider(this.#ref, []);
    for (const { from } of await switchesOfHead(this.files))
      if (/^[0-9a-f]{40,}$/.test(from)) await consider(from, ["--branches", "--remotes", "--tags"]);
    return left;
  }

  /**
   * The files as a `snapshot`, and as the `work` that is left of it without the baseline; and the agent's last commits.
   * Throws when there is work that no commit of this repository can hold.
   */
  async collect(): Promise<{ snapshot: string; work: string; heads: string[] }> {
    const head = await this.#head();
    const left = await this.#leftBehind(head);
    let snapshot = await this.#snapshot();
    let work = await this.#workIn(snapshot);
    // An agent that commits and then goes back to where it began has done that work, and the check must see it.
    for (const commit of left) {
      if (work !== (await this.#treeOf(this.tip))) break;
      await this.#checkOut(await this.files.withChanges(snapshot, await this.files.changes(this.tip, commit)));
      snapshot = await this.files.snapshot(commit, this.baseline.ignored);
      work = await this.#workIn(snapshot);
    }
    return { snapshot, work, heads: [head, ...left] };
  }

  async #workIn(snapshot: string): Promise<string> {
    const { head, snapshot: before, submodules } = this.baseline;
    for (const [path, work] of Object.entries(await this.#submoduleWork(snapshot))) {
      if (submodules[path] !== work)
        throw new UserError(`the agent changed the submodule ${path}, which the branch cannot hold`);
    }
    return this.files.withChanges(head, await this.files.changes(before, snapshot));
  }

  #treeOf(commit: string): Promise<string> {
    return this.files.git(["rev-parse", `${commit}^{tree}`]);
  }

  /** Commits what is there, on top of `tip`, the agent's own commits and a merge in progress. HEAD and the index stay as they are. */
  async commitAll(message: string): Promise<string> {
    const { work, heads } = await this.collect();
    const own = heads.every((head) => head === this.tip) ? [] : await this.#tidied(heads);
    const merging = await mergeHeadOf(this.files);
    const candidates = [...new Set([this.tip, ...own, ...merging])];
    const newest = await this.files.git(["merge-base", "--independent", ...candidates]);
    const parents = candidates.filter((commit) => newest.includes(commit));
    const isJoined = parents.filter((commit) => !merging.includes(commit)).length > 1;
    return this.commit(work, parents, isJoined ? `${message.trimEnd()}\n\n${JOINED}.\n` : message);
  }

  /** Tidies only the agent's own commits: not those on a remote, on the target, or on a branch that it never checked out. */
  async #tidied(tips: string[]): Promise<string[]> {
    const { branch, target } = this.site;
    const visited = (await switchesOfHead(this.files)).map(({ to }) => to).filter((name) => name !== target);
    const others = [
      ...(await this.takenIn()),
      "--remotes",
      ...[branch, ...visited].map((name) => `--exclude=${name}`),
      "--branches",
    ];
    return tidied(this.files, { base: this.tip, tips, others }, await this.setUpChanges());
  }

  /** A commit of `tree`, or the only parent itself when that has the same tree. */
  async commit(tree: string, parents: string[], message: string): Promise<string> {
    const [first, ...others] = parents;
    if (first && others.length === 0 && tree === (await this.#treeOf(first))) return first;
    return commitTree(this.files.git, tree, parents, message);
  }

  /**
   * Puts the files back to a snapshot, and `.git`, the branch, HEAD and the real index to `tip`. With another
   * `head`, HEAD and the index are at that, and the branch is not.
   * Returns what is now in submodules, which cannot be put back.
   */
  async restore(snapshot: string, head = this.tip): Promise<SubmoduleWork> {
    await this.#checkOut(snapshot);
    const link = join(this.site.path, ".git");
    rmSync(link, { recursive: true, force: true });
    writeFileSync(link, `gitdir: ${this.#gitFolder}\n`);
    await this.#moveHeadToTip();
    if (head !== this.tip) await this.#detachAt(head);
    await this.#forgetSwitches();
    setMergeHead(this.#gitFolder, undefined);
    await this.files.git(["read-tree", "--reset", head], { env: this.files.realIndex });
    return this.#submoduleWork(snapshot);
  }

  async #checkOut(snapshot: string): Promise<void> {
    // The second pass is for files that were hidden by a `.gitignore` which the first put back.
    for (let pass = 1; pass <= 2 && (await this.#snapshot()) !== snapshot; pass++) {
      await this.files.git(["read-tree", "--reset", "-u", snapshot]);
    }
  }

  async #moveHeadToTip(): Promise<void> {
    this.files.breakLocks();
    if (await this.usedBranch()) await moveBranch(this.#git, this.site, this.tip);
    await (this.site.earlierBase ? this.#detachAt(this.tip) : this.files.git(["symbolic-ref", "HEAD", this.#ref]));
  }

  #detachAt(commit: string): Promise<string> {
    return this.files.git(["update-ref", "--no-deref", "HEAD", commit]);
  }

  async #forgetSwitches(): Promise<void> {
    await this.files.git(["reflog", "expire", "--expire=all", "HEAD"]).catch(orElse(""));
  }

  /** For a worktree that is left as it is: puts back an earlier branch that the agent has rewound or deleted. */
  async mendBranch(): Promise<void> {
    const { repository: cwd, start, earlierBase } = this.site;
    if (!earlierBase) return;
    const present = await resolveCommit(this.#git, cwd, this.#ref);
    if (present && (await isAncestor(this.#git, cwd, start, present))) return;
    if (present && !(await isAncestor(this.#git, cwd, present, start)) && !(await this.usedBranch())) return;
    await this.#detachAt(await this.#head()).catch(orElse(""));
    await moveBranch(this.#git, this.site, start);
  }
}
