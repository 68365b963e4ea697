import { basename, dirname, join, relative } from "node:path";
import type { Loop } from "../../config/model.ts";
import { canonical } from "../../platform/paths.ts";
import { plural } from "../../text/words.ts";
import type { Worktree } from "../worktree/worktree.ts";

const NAMED = 10;

/** A folder's name covers all below it. git sees to that only when the glob has no wildcard anywhere. */
function withContents(glob: string): string[] {
  const isFolder = glob.endsWith("/") || !/[*?[]/.test(basename(glob));
  return isFolder ? [glob, `${glob.replace(/\/$/, "")}/**`] : [glob];
}

/**
 * How `work`, a git tree, breaks the loop's limits when set against the run's start; null when it does not.
 * `guarded` are files of the user's checkout that may never change.
 */
export async function breachOf(tree: Worktree, work: string, loop: Loop, guarded: string[]): Promise<string | null> {
  const { base, prefix, repository } = tree.site;
  // Without rename detection a moved file counts at both its paths.
  const diff = async (format: string, pathspecs: string[] = []): Promise<string[]> =>
    (await tree.git(["diff-tree", "-r", "-z", "--no-renames", format, base, work, "--", ...pathspecs]))
      .split("\0")
      .slice(0, -1);
  const matching = async (globs: string[]): Promise<Set<string>> => {
    const pathspecs = globs.flatMap(withContents).map((glob) => `:(glob)${prefix.replace(/[*?[\\]/g, "\\$&")}${glob}`);
    return new Set(globs.length > 0 ? await diff("--name-only", pathspecs) : []);
  };

  const changed = await diff("--name-only");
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
    ["it changed its own config or prompt", changed.filter((path) => own.includes(path))],
    ["it changed forbidden_paths", changed.filter((path) => forbidden.has(path))],
    ["it changed files outside allowed_paths", changed.filter((path) => allowed && !allowed.has(path))],
    [
      `it changed ${plural(changed.length, "file")}, over max_files = ${loop.maxFiles}`,
      changed.length > (loop.maxFiles ?? Infinity) ? changed : [],
    ],
    [
      `it changed ${plural(lines, "line")}, over max_lines = ${loop.maxLines}`,
      lines > (loop.maxLines ?? Infinity) ? changed : [],
    ],
  ];
  const named = (paths: string[]): string =>
    paths.slice(0, NAMED).join(", ") + (paths.length > NAMED ? ` and ${paths.length - NAMED} more` : "");
  return breaches.flatMap(([what, paths]) => (paths.length > 0 ? `${what}: ${named(paths)}` : [])).join("; ") || null;
}
