/** A merge that happens whole or not at all: the commit is made with no checkout, and the branch is then moved up to it. */
import { cpSync, lstatSync, mkdirSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { type GitInFolder, gitAt, gitUnder, orElse, within } from "../git/git.ts";
import { commitTree, mergeTrees } from "../git/merge-trees.ts";
import { fieldsOf, type Repository, requirePresent } from "../git/repository.ts";
import { makePrivateFolder, namesIn, statOf } from "../platform/files.ts";
import { removeFolder } from "../platform/remove-folder.ts";
import { HOUR } from "../text/duration.ts";
import { messageOf, UserError } from "../text/errors.ts";
import { namePaths } from "../text/words.ts";

/** The local branch `into` is to go from `onto`, where it was found, to `result`. */
export interface Move {
  repository: Repository;
  into: string;
  onto: string;
  result: string;
}

/** The commit that has the move's `result` and the branch's `tip`. No branch moves. */
export async function withMerged({ repository, into, result }: Move, branch: string, tip: string): Promise<string> {
  if (await repository.contains(tip, result)) return tip;
  const { tree, conflicts } = await mergeTrees(repository.git, result, tip);
  if (conflicts.length === 0)
    return commitTree(repository.git, tree, [result, tip], `Merge branch '${branch}' into ${into}\n`);
  const remedy = "Merge it by hand, or ask the agent to with `harness reply`";
  throw new UserError(`it conflicts with ${into} in ${namePaths(conflicts)}. ${remedy}`);
}

/** The checkout that has the branch, with the files that the move changes. Throws when it is busy or missing. */
async function checkoutFor({
  repository,
  into,
  onto,
  result,
}: Move): Promise<{ path: string; files: string[] } | undefined> {
  const checkout = await repository.checkoutOf(into);
  if (!checkout) return undefined;
  const { path, operation } = checkout;
  requirePresent(checkout, into);
  if (operation) throw new UserError(`${operation} is in progress on ${into} in ${path}. Finish or abort it first`);
  return { path, files: await repository.filesBetween(onto, result) };
}

/** Throws when the user's files are in the way. git would say so too, but only after the check, and for all runs at once. */
export async function requireRoom(move: Move): Promise<void> {
  const { path = "", files = [] } = (await checkoutFor(move)) ?? {};
  const present = files.filter((file) => stampOf(join(path, file)));
  if (present.length === 0) return;
  const git = await usersGit(path);
  const differing = async (...args: string[]): Promise<Set<string>> =>
    new Set(fieldsOf(await git(["diff", "-z", "--name-only", "--no-renames", ...args, "--"])));
  const [edited, added] = [await differing(move.onto), await differing("--diff-filter=A", move.onto, move.result)];
  const suspects = new Set(present.filter((file) => edited.has(file) || added.has(file)));
  const inTheWay = suspects.size > 0 ? [...suspects.intersection(await differing(move.result))] : [];
  if (inTheWay.length > 0)
    throw new UserError(`local changes or untracked files are in the way in ${path}: ${namePaths(inTheWay)}`);
}

/** Moves the branch, and its checkout's files. Otherwise it throws, with all as it was. `scratch` is a folder to use. */
export async function land(move: Move, scratch: string, signal?: AbortSignal): Promise<void> {
  const { repository, into, onto, result } = move;
  const ref = `refs/heads/${into}`;
  const checkout = await checkoutFor(move);
  signal?.throwIfAborted();
  if (!checkout) return void (await repository.git(["update-ref", "-m", "harness accept", ref, result, onto]));

  const { path, files } = checkout;
  const interruptible = await usersGit(path, signal);
  try {
    const putBack = await keepCopies(path, files, scratch);
    // These overrule any config that would stash, squash or overwrite.
    const flags = ["--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", "--quiet"];
    const fault = await interruptible(["merge", ...flags, result]).then(() => undefined, messageOf);
    if (await repository.contains(ref, result)) return;

    const git = await usersGit(path);
    const [head, branch] = (await git(["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"])).split("\n");
    if (branch !== ref || head !== onto) {
      // git moves whichever branch is checked out by the time that it starts.
      if (head === result && !fault) await git(["reset", "--quiet", "--keep", "ORIG_HEAD"]);
      throw new UserError(`the checkout in ${path} was switched or committed to meanwhile. Try again`);
    }
    await git(["read-tree", "-i", "-m", result, onto]).catch(orElse(""));
    putBack();
    signal?.throwIfAborted();
    throw new UserError(`in ${path}, git says: ${fault?.replace(/^git \S+ failed: (error: |fatal: )?/, "")}`);
  } finally {
    await removeFolder(scratch);
  }
}

/** Harness turns sparse checkouts off for its own worktrees, in the last of the key's values. This checkout is the user's. */
async function usersGit(checkout: string, signal?: AbortSignal): Promise<GitInFolder> {
  const { reasonToEnd } = within(HOUR);
  const git = gitAt(checkout, gitUnder({ reasonToEnd: (...facts) => signal?.reason ?? reasonToEnd(...facts) }));
  const values = await git(["config", "--type=bool", "--get-all", "core.sparseCheckout"]).catch(orElse(""));
  return (args) => git(["-c", `core.sparseCheckout=${values.split("\n").at(-2) ?? false}`, ...args]);
}

/** Differs once a file has been written or replaced. Undefined for a folder, and where there is nothing. */
function stampOf(path: string): string | undefined {
  try {
    const stats = lstatSync(path, { bigint: true });
    return stats.isDirectory() ? undefined : `${stats.ino} ${stats.ctimeNs} ${stats.mtimeNs}`;
  } catch {
    return undefined;
  }
}

/**
 * Returns the way to put these files back as they are now. git cannot do that, since the filter that failed it, or the
 * full disk, would fail it again.
 */
async function keepCopies(checkout: string, files: string[], scratch: string): Promise<() => void> {
  const copy = (from: string, to: string): void =>
    cpSync(from, to, { verbatimSymlinks: true, preserveTimestamps: true });
  const entries = files.map((file, index) => {
    const path = join(checkout, file);
    return { path, stamp: stampOf(path), kept: join(scratch, String(index)) };
  });
  const isAbsent = (path: string): boolean => stampOf(path) !== undefined || !statOf(path);
  const newFolders = new Set(entries.flatMap(({ path }) => foldersAbove(path, isAbsent)));
  try {
    await removeFolder(scratch);
    makePrivateFolder(scratch);
    for (const { path, stamp, kept } of entries) if (stamp) copy(path, kept);
  } catch (error) {
    throw new UserError(`cannot keep a copy of the files that it replaces: ${messageOf(error)}`);
  }
  return () => {
    const written = entries.filter(({ path, stamp }) => stampOf(path) !== stamp);
    for (const { path } of written) if (stampOf(path)) rmSync(path);
    for (const folder of [...newFolders].sort().reverse())
      if (!isAbsent(folder) && namesIn(folder).length === 0) rmdirSync(folder);
    for (const { path, kept } of written.filter(({ stamp }) => stamp)) {
      mkdirSync(dirname(path), { recursive: true });
      copy(kept, path);
    }
  };
}

const foldersAbove = (path: string, test: (folder: string) => boolean): string[] =>
  test(dirname(path)) ? [dirname(path), ...foldersAbove(dirname(path), test)] : [];
