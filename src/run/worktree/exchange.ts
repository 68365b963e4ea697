import { resolve } from "node:path";
import { type Git, HARNESS_IDENTITY, orElse } from "../../git/git.ts";
import type { RunContext } from "../context.ts";
import { Files } from "./files.ts";
import { savingGit } from "./git.ts";
import { mergeHeadOf, setMergeHead } from "./history.ts";
import type { Site } from "./site.ts";

export interface RunWorktree {
  site: Site;
  gitFolder: string;
  git: Git;
  real: Files;
}

/** For a step, which runs only once the worktree is there. */
export function recallWorktree(context: RunContext): RunWorktree {
  const [site, gitFolder] = [context.journal.recall("site") as Site, context.journal.recall("worktree") as string];
  const git = savingGit(context);
  return { site, gitFolder, git, real: new Files(git, site, gitFolder) };
}

export const commonFolderOf = async ({ site, real }: RunWorktree): Promise<string> =>
  resolve(site.path, await real.git(["rev-parse", "--git-common-dir"]));

export const objectFormatOf = ({ start }: Site): string => (start.length === 64 ? "sha256" : "sha1");

/** What a `HEAD` file holds. */
export const headFileOf = (files: Files): Promise<string> =>
  files.git(["symbolic-ref", "--quiet", "HEAD"]).then(
    (ref) => `ref: ${ref}`,
    () => files.git(["rev-parse", "HEAD"]),
  );

export const configValue = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;

/** The user's identity as a section of a git config: one that is included by folder does not apply elsewhere. */
export async function identityConfig(real: Files): Promise<string> {
  const identity = await real.git(["config", "--get-regexp", "^user\\.(name|email)$"]).catch(orElse(""));
  const lines = [...identity.matchAll(/^user\.(\w+) (.*)$/gm)].map(
    ([, key, value = ""]) => `${key} = ${configValue(value)}`,
  );
  return ["[user]", ...lines].join("\n");
}

/** A commit that only carries a tree from one repository to another. */
export const commitCarrier = (files: Files, tree: string, parents: string[]): Promise<string> =>
  files.git([...HARNESS_IDENTITY, "commit-tree", tree, ...parents.flatMap((parent) => ["-p", parent])]);

/**
 * The index, as a commit on top of `head` and of what a merge in progress is taking in.
 * An index with conflicts is no tree, and `otherwise` stands in for it.
 */
export async function stagedIn(files: Files, head: string, otherwise = `${head}^{tree}`): Promise<string> {
  const tree = await files.git(["write-tree"], { env: files.realIndex }).catch(orElse(otherwise));
  return commitCarrier(files, tree, [head, ...(await mergeHeadOf(files))]);
}

/** Fetches from a repository that a step could write, as from a stranger. */
export async function fetchChecked(real: Files, source: string, commits: string[]): Promise<void> {
  const checked = ["fetch.fsckObjects=true", "protocol.version=2", "protocol.file.allow=always", "gc.auto=0"];
  const settings = [...checked, "maintenance.auto=false"].flatMap((setting) => ["-c", setting]);
  await real.git([...settings, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", source, ...commits]);
  // A forged `shallow` file would have left out the parents.
  await real.git(["rev-list", "--objects", "--quiet", ...commits, "--not", "--all"]);
}

/** Gives the real worktree a step's HEAD, index and merge in progress. `left` are its commits that HEAD does not lead to. */
export async function takeOverHead(
  { real, gitFolder }: RunWorktree,
  { head, staged, left }: { head: string; staged: string; left: string[] },
): Promise<void> {
  real.breakLocks();
  // Noted as git would have, had the agent switched away from them in the real worktree.
  for (const tip of left) {
    await real.git(["update-ref", "HEAD", tip]);
    await real.git(["update-ref", "--create-reflog", "-m", `checkout: moving from ${tip} to ${head}`, "HEAD", head]);
  }
  await real.git(["update-ref", "HEAD", head]);
  await real.git(["read-tree", "--reset", staged], { env: real.realIndex });
  setMergeHead(gitFolder, await real.git(["rev-parse", "--verify", `${staged}^2`]).catch(orElse(undefined)));
}
