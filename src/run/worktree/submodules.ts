import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { type Git, orElse } from "../../platform/git.ts";
import type { Site } from "./site.ts";

/** The submodules of a worktree's snapshot that have edits or commits which exist nowhere else. */
export async function changedSubmodules(git: Git, site: Site, snapshot: string): Promise<string[]> {
  const folders = await git(["ls-tree", "-r", "-d", "-z", snapshot], { cwd: site.repository });
  const changed: string[] = [];
  for (const [, path = ""] of folders.matchAll(/(?:^|\0)160000 commit \w+\t([^\0]*)/g)) {
    if (await holdsWork(git, site, path)) changed.push(path);
  }
  return changed;
}

async function holdsWork(git: Git, { path, repository, base }: Site, submodule: string): Promise<boolean> {
  const cwd = join(path, submodule);
  if (!existsSync(join(cwd, ".git"))) return existsSync(cwd) && readdirSync(cwd).length > 0;
  if (await git(["status", "--porcelain", "--untracked-files=no"], { cwd })) return true;
  const pinned = await git(["rev-parse", `${base}:${submodule}`], { cwd: repository }).then((id) => [id], orElse([]));
  const published = ["--remotes", "--tags", ...pinned];
  return (await git(["rev-list", "--ignore-missing", "HEAD", "--not", ...published], { cwd })) !== "";
}
