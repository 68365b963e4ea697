/** Finding work inside submodules, which no commit of the repository around them can hold. */

import { existsSync, lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { type Git, orElse } from "../../git/git.ts";
import { fieldsOf, linesOf } from "../../git/repository.ts";
import { sha256 } from "../../platform/native.ts";
import type { Site } from "./site.ts";

/** By a submodule's path, a digest of the files and commits in it that exist nowhere else. One with none is left out. */
export type SubmoduleWork = Record<string, string>;

const GITLINK = /(?:^|\0)160000 commit \w+\t([^\0]*)/g;

/** Of the submodules that `tree` has, as they are below `folder`. What `base` pins exists elsewhere, published or not. */
export async function submoduleWork(
  git: Git,
  { repository, path: folder, sandboxed }: Pick<Site, "repository" | "path" | "sandboxed">,
  tree: string,
  base: string,
): Promise<SubmoduleWork> {
  const work: SubmoduleWork = {};
  const folders = await git(["ls-tree", "-r", "-d", "-z", tree], { cwd: repository });
  for (const [, path = ""] of folders.matchAll(GITLINK)) {
    const pinned = await git(["rev-parse", `${base}:${path}`], { cwd: repository }).then((id) => [id], orElse([]));
    // After a sandboxed step a submodule's config is not to be trusted, so git is not run there.
    const found = sandboxed ? filesIn(join(folder, path)) : await unsavedIn(git, join(folder, path), pinned);
    if (found.length > 0) work[path] = sha256(found.join("\0"));
  }
  return work;
}

function stamp(path: string): string {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return `${stats?.size} ${stats?.mtimeMs}`;
}

/** Symlinks are not followed. */
function filesIn(folder: string, prefix = ""): string[] {
  if (!lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(folder)
    .filter((name) => name !== ".git")
    .sort()
    .flatMap((name) => [
      `${prefix}${name} ${stamp(join(folder, name))}`,
      ...filesIn(join(folder, name), `${prefix}${name}/`),
    ]);
}

async function unsavedIn(git: Git, cwd: string, pinned: string[]): Promise<string[]> {
  if (!existsSync(join(cwd, ".git"))) return filesIn(cwd);

  const everything = ["--untracked-files=all", "--ignore-submodules=dirty", "--no-renames"];
  const files = await git(["--no-optional-locks", "status", "--porcelain", "-z", ...everything], { cwd });
  // `--all` takes in HEAD, other branches and the stash.
  const commits = await git(["rev-list", "--ignore-missing", "--all", "--not", "--remotes", "--tags", ...pinned], {
    cwd,
  });
  const inner = await submoduleWork(git, { repository: cwd, path: cwd }, "HEAD", "HEAD").catch(orElse({}));
  return [
    ...fieldsOf(files).map((entry) => `${entry.slice(3)} ${stamp(join(cwd, entry.slice(3)))}`),
    ...linesOf(commits),
    ...Object.values(inner),
  ];
}
