import { execFile } from "node:child_process";
import { HOUR } from "../text/duration.ts";
import { UserError } from "../text/errors.ts";
import { oneLine } from "../text/plain.ts";
import { type Environment, inheritedEnvironment, requireExecutable } from "./executable.ts";
import { MIB } from "./files.ts";

/** Set by git for its hooks. Inherited, they would point every command at the user's own checkout. */
export const GIT_LOCATION_VARIABLES = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

/** These change what a pathspec matches. */
const PATHSPEC_VARIABLE = /^GIT_\w+_PATHSPECS$/;

const SETTINGS = [
  // Nothing may prompt, sign or run a hook while nobody is there.
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "commit.gpgSign=false",
  "core.safecrlf=false",
  // A worktree has every file of its own repository, and submodules are left to the user.
  "core.sparseCheckout=false",
  "submodule.recurse=false",
];

export interface GitOptions {
  cwd: string;
  env?: Environment;
  input?: string;
  /** Of the input and output. File names that are not UTF-8 survive a round trip in `latin1`. */
  encoding?: "utf8" | "latin1";
}

/** git's stdout, less its last newline. Throws `UserError` with git's own words. */
export function git(args: string[], { cwd, env: extra, input = "", encoding = "utf8" }: GitOptions): Promise<string> {
  const inherited = Object.entries(inheritedEnvironment()).filter(
    ([name]) => !GIT_LOCATION_VARIABLES.includes(name) && !PATHSPEC_VARIABLE.test(name),
  );
  const env = { ...Object.fromEntries(inherited), LC_ALL: "C", GIT_TERMINAL_PROMPT: "0", ...extra };
  return new Promise((resolve, reject) => {
    const argv = [...SETTINGS.flatMap((setting) => ["-c", setting]), ...args];
    // Detached, so that Ctrl-C in the pane does not kill the commit that saves the run's work.
    const options = { cwd, env, encoding, maxBuffer: 256 * MIB, timeout: HOUR, detached: true };
    const child = execFile(requireExecutable("git", env, cwd), argv, options, (error, stdout, stderr) => {
      if (error) reject(new UserError(`git ${args[0]} failed: ${oneLine(stderr) || error.message}`));
      else resolve(stdout.replace(/\n$/, ""));
    });
    child.stdin?.on("error", () => {}).end(input, encoding);
  });
}
