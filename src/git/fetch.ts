import type { Environment } from "../platform/executable.ts";
import { SECOND } from "../text/duration.ts";
import { GitError, type GitInFolder, type GitRules, orElse } from "./git.ts";

/** Keeps a fetch from changing anything but the ref that it names. */
export const NOTHING_ELSE = [
  "--refmap=",
  "--no-tags",
  "--no-prune",
  "--no-write-fetch-head",
  "--no-recurse-submodules",
  "--no-auto-gc",
];

const LONGEST_FETCH = 30 * SECOND;

/** The rule for a fetch that can be done without: a remote that does not answer has merely failed. */
export const fetchTimeLimit: GitRules["reasonToEnd"] = (command, elapsedMs) =>
  elapsedMs >= LONGEST_FETCH ? new GitError(`git ${command} got no answer`) : undefined;

const DOWN =
  /could not resolve host|failed to connect|connection (refused|reset|timed out)|is unreachable|returned error: (5\d\d|429)/i;

export const isRemoteDown = (error: unknown): boolean => error instanceof GitError && DOWN.test(error.message);

/** Brings remote-tracking branches up to date, by their full names. One that cannot be fetched stays as it is. */
export async function fetchCopies(git: GitInFolder, refs: string[], env: Environment): Promise<void> {
  for (const ref of new Set(refs)) {
    const [, remote, name] = /^refs\/remotes\/([^/]+)\/(.+)/.exec(ref) ?? [];
    const refspec = `+refs/heads/${name}:${ref}`;
    if (remote) await git(["fetch", "--quiet", ...NOTHING_ELSE, "--", remote, refspec], { env }).catch(orElse(""));
  }
}
