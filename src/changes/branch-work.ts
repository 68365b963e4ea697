import { GitError } from "../git/git.ts";
import type { FileChange, Files } from "../run/worktree/files.ts";
import type { Worktree } from "../run/worktree/worktree.ts";

/** What a branch changes, through all its runs, and without what it has taken in of its target. */
export interface BranchWork {
  tree: Worktree;
  /** The merge base with the target. */
  base: string;
  changes: FileChange[];
  /** The old path of each file that has moved, by its new one. Both are among `changes`. */
  moves: Map<string, string>;
}

export async function branchWork(tree: Worktree): Promise<BranchWork> {
  const { files, base, tip } = tree;
  const changes = await files.changes(base, tip);
  const args = ["diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", base, tip];
  const listed = changes.some(({ after }) => !isFile(after)) ? await files.git(args, { encoding: "latin1" }) : "";
  const moves = [...listed.matchAll(/R\d+\0([^\0]*)\0([^\0]*)\0/g)];
  return { tree, base, changes, moves: new Map(moves.map(([, from = "", to = ""]) => [to, from])) };
}

/** Of one side of a change. A submodule is no file. */
export const isFile = (side: string): boolean => /^1[02]0/.test(side);

const idOf = (side: string): string => side.split(" ")[1] ?? "";

export const textOf = async (files: Files, side: string): Promise<string> =>
  isFile(side) ? files.git(["cat-file", "blob", idOf(side)]) : "";

/** Searches these sides of changes with one `git grep`. Returns what gives the matches in one of them. */
export async function search(files: Files, sides: string[], how: string[], patterns: string[]) {
  const ids = new Set(sides.filter(isFile).map(idOf));
  const tree = await files.git(["mktree"], { input: [...ids].map((id) => `100644 blob ${id}\t${id}\n`).join("") });
  const matches = [...(await grep(files, tree, how, patterns)).matchAll(/^\w+:(\w+)\0(.*)/gm)];
  const byFile = Map.groupBy(matches, ([, id]) => id);
  return (side: string): string[] => byFile.get(idOf(side))?.map(([, , match = ""]) => match) ?? [];
}

/** The patterns go by stdin, since they may be secrets. The user's settings must not change the form of the output. */
export function grep(files: Files, tree: string, how: string[], patterns: string[]): Promise<string> {
  const form = ["-z", "--only-matching", "--no-color", "--no-line-number", "--no-column"];
  return files.git(["grep", ...form, ...how, "-f", "-", tree, "--"], { input: patterns.join("\n") }).catch((error) => {
    if (error instanceof GitError && error.status === 1) return "";
    throw error;
  });
}
