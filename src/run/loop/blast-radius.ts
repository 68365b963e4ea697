import { basename, dirname, join, relative } from "node:path";
import type { Loop } from "../../config/model.ts";
import { fieldsOf, linesOf } from "../../git/repository.ts";
import { canonical } from "../../platform/paths.ts";
import { namePaths, plural } from "../../text/words.ts";
import type { Worktree } from "../worktree/worktree.ts";

/** A folder's name covers all below it. git sees to that only when the glob has no wildcard anywhere. */
function withContents(glob: string): string[] {
  const isFolder = glob.endsWith("/") || !/[*?[]/.test(basename(glob));
  return isFolder ? [glob, `${glob.replace(/\/$/, "")}/**`] : [glob];
}

/** A tick's commit has the last tick's as its first parent, and any other is somebody else's. */
async function mergedSince({ files, baseline }: Worktree, work: string): Promise<string[]> {
  const merges = await files.git([
    "rev-list",
    "--first-parent",
    "--merges",
    "--parents",
    work,
    `^${baseline.head}`,
    "--",
  ]);
  return linesOf(merges).flatMap((line) => line.split(" ").slice(2));
}

/** Globs that are relative to the workdir, as git takes them at the top of the repository. */
export const pathspecsFor = (prefix: string, globs: string[]): string[] =>
  globs.flatMap(withContents).map((glob) => `:(glob)${prefix.replace(/[*?[\\]/g, "\\$&")}${glob}`);

/**
 * How `work`, a commit, breaks the loop's limits when set against the branch's base; null when it does not.
 * `guarded` are files of the user's checkout that may never change.
 */
export async function findBreach(tree: Worktree, work: string, loop: Loop, guarded: string[]): Promise<string | null> {
  const { prefix, repository } = tree.site;
  const fork = await tree.baseAt(work);
  // Without rename detection a moved file counts at both its paths.
  const diff = async (format: string, pathspecs: string[] = [], base = fork): Promise<string[]> =>
    fieldsOf(await tree.files.git(["diff-tree", "-r", "-z", "--no-renames", format, base, work, "--", ...pathspecs]));
  const matching = async (globs: string[]): Promise<Set<string>> =>
    new Set(globs.length > 0 ? await diff("--name-only", pathspecsFor(prefix, globs), tree.baseline.head) : []);

  const changed = await diff("--name-only");
  // On a branch that a reply continues, the user may have changed files that no agent may.
  let touched = await diff("--name-only", [], tree.baseline.head);
  // Nor does the agent answer for a file that is as a commit that it merged has it.
  for (const merged of await mergedSince(tree, work)) {
    const differing = new Set(await diff("--name-only", [], merged));
    touched = touched.filter((path) => differing.has(path));
  }
  const allowed = loop.allowedPaths && (await matching(loop.allowedPaths));
  const forbidden = await matching(loop.forbiddenPaths);
  // A symlink is guarded along with what it points to.
  const own = guarded
    .flatMap((path) => [canonical(path), join(canonical(dirname(path)), basename(path))])
    .map((path) => relative(repository, path));
  const lines = (await diff("--numstat"))
    .flatMap((row) => row.split("\t", 2))
    .reduce((sum, count) => sum + (Number(count) || 0), 0);

  const breaches: [string, string[]][] = [
    ["it changed its own config or prompt", touched.filter((path) => own.includes(path))],
    ["it changed forbidden_paths", touched.filter((path) => forbidden.has(path))],
    ["it changed files outside allowed_paths", touched.filter((path) => allowed && !allowed.has(path))],
    [
      `it changed ${plural(changed.length, "file")}, over max_files = ${loop.maxFiles}`,
      changed.length > (loop.maxFiles ?? Infinity) ? changed : [],
    ],
    [
      `it changed ${plural(lines, "line")}, over max_lines = ${loop.maxLines}`,
      lines > (loop.maxLines ?? Infinity) ? changed : [],
    ],
  ];
  return (
    breaches.flatMap(([what, paths]) => (paths.length > 0 ? `${what}: ${namePaths(paths)}` : [])).join("; ") || null
  );
}
