/** Finding work inside submodules, which no commit of the repository around them can hold. */
import { existsSync, lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { type Git, orElse } from "../../platform/git.ts";
import { sha256 } from "../../platform/native.ts";

/** By a submodule's path, a digest of the files and commits in it that exist nowhere else. One with none is left out. */
export type SubmoduleWork = Record<string, string>;

const GITLINK = /(?:^|\0)160000 commit \w+\t([^\0]*)/g;

/** Of the submodules that `tree` has, as they are below `folder`. What `base` pins exists elsewhere, published or not. */
export async function submoduleWork(
  git: Git,
  repository: string,
  folder: string,
  tree: string,
  base: string,
): Promise<SubmoduleWork> {
  const work: SubmoduleWork = {};
  const folders = await git(["ls-tree", "-r", "-d", "-z", tree], { cwd: repository });
  for (const [, path = ""] of folders.matchAll(GITLINK)) {
    const pinned = await git(["rev-parse", `${base}:${path}`], { cwd: repository }).then((id) => [id], orElse([]));
    const found = await unsavedIn(git, join(folder, path), pinned);
    if (found.length > 0) work[path] = sha256(found.join("\0"));
  }
  return work;
}

async function unsavedIn(git: Git, cwd: string, pinned: string[]): Promise<string[]> {
  const stamp = (path: string): string => {
    const stats = lstatSync(join(cwd, path), { throwIfNoEntry: false });
    return `${path} ${stats?.size} ${stats?.mtimeMs}`;
  };
  if (!existsSync(cwd)) return [];
  if (!existsSync(join(cwd, ".git"))) return readdirSync(cwd, { recursive: true, encoding: "utf8" }).sort().map(stamp);

  const everything = ["--untracked-files=all", "--ignore-submodules=dirty", "--no-renames"];
  const files = await git(["--no-optional-locks", "status", "--porcelain", "-z", ...everything], { cwd });
  // `--all` takes in HEAD, other branches and the stash.
  const commits = await git(["rev-list", "--ignore-missing", "--all", "--not", "--remotes", "--tags", ...pinned], {
    cwd,
  });
  const inner = await submoduleWork(git, cwd, cwd, "HEAD", "HEAD").catch(orElse({}));
  return [
    ...files
      .split("\0")
      .slice(0, -1)
      .map((entry) => stamp(entry.slice(3))),
    ...commits.split("\n").filter(Boolean),
    ...Object.values(inner),
  ];
}
