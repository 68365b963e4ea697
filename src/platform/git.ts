import { execFile } from "node:child_process";
import { HOUR } from "../text/duration.ts";
import { UserError } from "../text/errors.ts";
import { oneLine } from "../text/plain.ts";
import { type Environment, inheritedEnvironment, requireExecutable } from "./executable.ts";
import { MIB } from "./files.ts";

/** Set by git for its hooks. Inherited, they would point every command at the user's own checkout. */
export const GIT_LOCATION_VARIABLES = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

/** Nothing may prompt, sign or run a hook while nobody is there. */
const UNATTENDED = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "commit.gpgSign=false", "core.safecrlf=false"];

export interface GitOptions {
  cwd: string;
  env?: Environment;
  input?: string;
}

/** git's stdout, less its last newline. Throws `UserError` with git's own words. */
export function git(args: string[], { cwd, env: extra, input = "" }: GitOptions): Promise<string> {
  const inherited = Object.entries(inheritedEnvironment()).filter(([name]) => !GIT_LOCATION_VARIABLES.includes(name));
  const env = { ...Object.fromEntries(inherited), LC_ALL: "C", GIT_TERMINAL_PROMPT: "0", ...extra };
  return new Promise((resolve, reject) => {
    const argv = [...UNATTENDED.flatMap((setting) => ["-c", setting]), ...args];
    // Detached, so that Ctrl-C in the pane does not kill the commit that saves the run's work.
    const options = { cwd, env, maxBuffer: 256 * MIB, timeout: HOUR, detached: true };
    const child = execFile(requireExecutable("git", env, cwd), argv, options, (error, stdout, stderr) => {
      if (error) reject(new UserError(`git ${args[0]} failed: ${oneLine(stderr) || error.message}`));
      else resolve(stdout.replace(/\n$/, ""));
    });
    child.stdin?.on("error", () => {}).end(input);
  });
}
