/**
 * Making and removing a worktree's folder. Each of these can be done again after a crash.
 * A folder may hold work that is nowhere else, so it is removed only by the run that the link beside it names.
 */
import { existsSync, lstatSync, mkdirSync, readdirSync, symlinkSync, unlinkSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { type Git, orElse } from "../../git/git.ts";
import { linkAt, makePrivateFolder } from "../../platform/files.ts";
import { canonical } from "../../platform/paths.ts";
import { removeFolder } from "../../platform/remove-folder.ts";
import { codeOf, UserError } from "../../text/errors.ts";
import { moveBranch } from "./branch.ts";
import type { Site } from "./site.ts";

/** A symlink to the owner's tag. Unlike a file it is made in one step, so a kill cannot leave it empty. */
const claimOn = (path: string): string => `${path}.owner`;

const owns = ({ path, owner }: Pick<Site, "path" | "owner">): boolean => linkAt(claimOn(path)) === owner;

/** Takes `preferred` if that is free, or else `usual`, with a suffix if it must. */
export function claimPath(preferred: string | null, usual: string, owner: string): string {
  makePrivateFolder(dirname(usual));
  if (preferred && existsSync(dirname(preferred)) && claim(preferred, owner)) return preferred;
  const wanted = join(canonical(dirname(usual)), basename(usual));
  let path = wanted;
  for (let suffix = 2; !claim(path, owner); suffix++) path = `${wanted}-${suffix}`;
  return path;
}

function claim(path: string, owner: string): boolean {
  if (lstatSync(path, { throwIfNoEntry: false })) return false;
  try {
    symlinkSync(owner, claimOn(path));
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
  return owns({ path, owner });
}

/** From here on no run will remove what is at the path. */
export function giveUpPath(site: Site): void {
  if (owns(site)) unlinkSync(claimOn(site.path));
}

/**
 * Makes the worktree, over whatever an interrupted attempt left. Returns its git folder.
 * An earlier run's branch is not checked out, only its commit, so that a reset in the worktree cannot rewind it.
 */
export async function createWorktree(git: Git, site: Site): Promise<string> {
  const { repository, path, branch, start } = site;
  // A failed attempt gives up the claim on the path, and may have been killed before the journal noted the failure.
  if (!owns(site) && !claim(path, site.owner)) throw new UserError(`something else is at ${path}`);
  await removeWorktree(git, site);
  if (!site.earlierBase) await moveBranch(git, site, start);
  makePrivateFolder(dirname(path));
  const head = site.earlierBase ? ["--detach", path, start] : [path, branch];
  await git(["worktree", "add", "--quiet", "--no-checkout", ...head], { cwd: repository });
  const gitFolder = await git(["rev-parse", "--absolute-git-dir"], { cwd: path });
  await linkFilterFolders(git, repository, gitFolder);
  await git(["read-tree", "--reset", "-u", "HEAD"], { cwd: path });
  mkdirSync(join(path, site.prefix), { recursive: true });
  return gitFolder;
}

/** A filter such as git-crypt keeps its keys in the git folder, under its own name, and a worktree has another git folder. */
async function linkFilterFolders(git: Git, cwd: string, gitFolder: string): Promise<void> {
  const settings = await git(["config", "--name-only", "--get-regexp", "^filter\\."], { cwd }).catch(orElse(""));
  if (!settings) return;
  // git-crypt calls the filter of a named key `git-crypt-NAME`.
  const isFilter = (name: string): boolean =>
    settings.includes(`filter.${name}.`) || settings.includes(`filter.${name}-`);
  for (const option of ["--git-dir", "--git-common-dir"]) {
    const source = resolve(cwd, await git(["rev-parse", option], { cwd }));
    for (const name of readdirSync(source).filter(isFilter))
      if (!existsSync(join(gitFolder, name))) symlinkSync(join(source, name), join(gitFolder, name));
  }
}

/** Only this worktree's entry goes: `git worktree prune` would also drop the user's own that are on an unmounted disk. */
export async function removeWorktree(git: Git, site: Site): Promise<void> {
  if (!owns(site)) return;
  await removeFolder(site.path);
  await git(["worktree", "remove", "--force", "--force", site.path], { cwd: site.repository }).catch(orElse(""));
}
