import { spawn } from "node:child_process";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Environment, inheritedEnvironment, requireExecutable } from "../platform/executable.ts";
import { MIB } from "../platform/files.ts";
import { identify } from "../platform/process-table.ts";
import { endTree, TAG_VARIABLE } from "../platform/process-tree.ts";
import { formatDuration, HOUR } from "../text/duration.ts";
import { UserError } from "../text/errors.ts";
import { oneLine, shellQuote } from "../text/plain.ts";

/** Set by git for its hooks. Inherited, they would point every command at the user's own checkout. */
export const GIT_LOCATION_VARIABLES = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

/** These change what a pathspec matches. */
const PATHSPEC_VARIABLE = /^GIT_\w+_PATHSPECS$/;

const MOST_OUTPUT = 256 * MIB;
const MOST_SAID = 4000;
const POLL_MS = 250;

/** How git fails when it meets a run's worktree or ref half made or half removed, or a lock that all refs share. */
const NEIGHBOUR_AT_WORK =
  /bad object (worktrees|refs\/harness)\/|\/worktrees\/[^/]+\/commondir|Invalid path '[^']*\/worktrees|could not create directory of '[^']*worktrees|(packed-refs|shallow)\.lock/;
const ATTEMPTS = 5;

/** The filters that run no file from the worktree. Any other filter may: `./clean.sh` does, and so does `python -m NAME`. */
const SAFE_FILTER = /^"?(\/[^\s"]*\/)?git-(lfs|crypt)"? [\w -]*(%f)?$/;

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

/** No password is asked for, whether on a terminal or in a window, by git, ssh or Git Credential Manager. */
const NO_PROMPTS = {
  GIT_TERMINAL_PROMPT: "0",
  // Empty, it overrides `core.askPass` too.
  GIT_ASKPASS: "",
  // For an ssh older than 8.4, which ignores SSH_ASKPASS_REQUIRE.
  SSH_ASKPASS: "false",
  SSH_ASKPASS_REQUIRE: "never",
  GCM_INTERACTIVE: "never",
};

export interface GitOptions {
  cwd: string;
  env?: Environment;
  input?: string;
  /** Of the input and output. File names that are not UTF-8 survive a round trip in `latin1`. */
  encoding?: "utf8" | "latin1";
  /** Once the output is longer than this, git is ended and what was read is the result. */
  maxLength?: number;
}

/** What holds for every command of one user of git, such as a run. */
export interface GitRules {
  /** Marks git and all that it starts, so that they can be found after a crash. */
  tag?: string;
  /** Throws when no command may start. */
  permit?(): void;
  /** Asked while a command runs. An error ends git and all that it started, and is thrown. */
  reasonToEnd(command: string, elapsedMs: number): Error | undefined;
  /** A repository whose files a sandboxed step could write. Its filters are off, so one that is `required` fails git. */
  untrusted?: string;
}

/** git's stdout, less its last newline. Throws `GitError` with git's own words. */
export interface Git {
  (args: string[], options: GitOptions): Promise<string>;
  in(cwd: string, env?: Environment): GitInFolder;
}

export type GitInFolder = (args: string[], options?: Partial<GitOptions>) => Promise<string>;

/** git ran, and failed. */
export class GitError extends UserError {
  /** Null when it was killed. */
  readonly status: number | null;
  readonly stdout: string;

  constructor(message: string, status: number | null = null, stdout = "") {
    super(message);
    this.status = status;
    this.stdout = stdout;
  }
}

/** For `catch`: a value in place of a failure of git's own. Being stopped is no such failure. */
export const orElse =
  <T>(value: T) =>
  (error: unknown): T => {
    if (error instanceof GitError) return value;
    throw error;
  };

export const overdue = (command: string, limitMs: number): UserError =>
  new UserError(`git ${command} took more than ${formatDuration(limitMs)}`);

export const within = (limitMs: number): GitRules => ({
  reasonToEnd: (command, elapsedMs) => (elapsedMs >= limitMs ? overdue(command, limitMs) : undefined),
});

export function gitUnder({ untrusted, ...rules }: GitRules): Git {
  let overrides: Promise<Environment> | undefined;
  const run = async (args: string[], options: GitOptions): Promise<string> => {
    if (untrusted) overrides ??= filtersTurnedOff(gitUnder(rules).in(untrusted));
    const env = { ...options.env, ...(await overrides) };
    for (let attempt = 1; ; attempt++) {
      try {
        return await runOnce(args, { ...options, env }, rules);
      } catch (error) {
        if (attempt === ATTEMPTS || !(error instanceof GitError && NEIGHBOUR_AT_WORK.test(error.message))) throw error;
        await sleep(attempt * POLL_MS);
      }
    }
  };
  const inFolder: Git["in"] = (cwd, env) => (args, options) =>
    run(args, { cwd, ...options, env: { ...env, ...options?.env } });
  return Object.assign(run, { in: inFolder });
}

export const git = gitUnder(within(HOUR));

/** git at the top of a checkout. An empty mount point must not be taken for part of a repository around it. */
export const gitAt = (path: string, base = git): GitInFolder =>
  base.in(path, { GIT_CEILING_DIRECTORIES: dirname(path) });

async function filtersTurnedOff(git: GitInFolder): Promise<Environment> {
  const listed = await git(["config", "-z", "--get-regexp", "^filter\\..*\\.(clean|smudge|process)$"]).catch(
    orElse(""),
  );
  const unsafe = [...listed.matchAll(/([^\n\0]+)\n([^\0]*)\0/g)].filter(
    ([, , command = ""]) => !SAFE_FILTER.test(command),
  );
  // In the form in which `git -c` hands settings to its children.
  const settings = unsafe.map(([, key = ""]) => shellQuote(`${key}=`));
  return settings.length > 0 ? { GIT_CONFIG_PARAMETERS: settings.join(" ") } : {};
}

async function runOnce(args: string[], options: GitOptions, rules: GitRules): Promise<string> {
  rules.permit?.();
  const { cwd, input = "", encoding = "utf8" } = options;
  const { tag = crypto.randomUUID() } = rules;
  const inherited = Object.entries(inheritedEnvironment()).filter(
    ([name]) => !GIT_LOCATION_VARIABLES.includes(name) && !PATHSPEC_VARIABLE.test(name),
  );
  const own = { LC_ALL: "C", ...NO_PROMPTS, [TAG_VARIABLE]: tag };
  const env = { ...Object.fromEntries(inherited), ...options.env, ...own };
  const argv = [...SETTINGS.flatMap((setting) => ["-c", setting]), ...args];
  // Detached, so that Ctrl-C in the pane does not kill the commit that saves the run's work.
  const child = spawn(requireExecutable("git", env, cwd), argv, { cwd, env, detached: true });
  const leader = child.pid === undefined ? undefined : identify(child.pid);
  child.stdin?.on("error", () => {}).end(input, encoding);

  const { promise: exited, resolve, reject } = Promise.withResolvers<number | null>();
  let [stdout, stderr] = ["", ""];
  const hasEnough = (): boolean => stdout.length > (options.maxLength ?? Infinity);
  child.once("error", reject).once("close", resolve);
  child.stdout?.setEncoding(encoding).on("data", (text: string) => {
    if (hasEnough()) return;
    if (stdout.length < MOST_OUTPUT) stdout += text;
    else reject(new UserError(`git ${commandIn(args)} printed over ${MOST_OUTPUT / MIB} MiB`));
    if (hasEnough()) reject();
  });
  child.stderr?.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-16 * MOST_SAID);
  });
  // Elapsed time is counted in polls, so that time in which the machine sleeps does not count.
  let looks = 0;
  const timer = setInterval(() => {
    const reason = rules.reasonToEnd(commandIn(args), ++looks * POLL_MS);
    if (reason) reject(reason);
  }, POLL_MS);
  const code = await exited
    .catch(async (error) => {
      if (leader) await endTree({ leader, tag });
      if (!hasEnough()) throw error;
      return null;
    })
    .finally(() => clearInterval(timer));
  if (hasEnough()) return stdout;
  if (code === 0) return stdout.replace(/\n$/, "");
  const said = oneLine(withoutCredentials(stderr)).slice(-MOST_SAID);
  throw new GitError(
    `git ${commandIn(args)} failed: ${said || (code === null ? "it was killed" : `status ${code}`)}`,
    code,
    stdout,
  );
}

/** The word that says what git is to do, which follows git's own options. */
const commandIn = (args: string[]): string =>
  args.find((word, index) => !word.startsWith("-") && args[index - 1] !== "-c") ?? "";

export const HARNESS_IDENTITY = ["-c", "user.name=Harness", "-c", "user.email=harness@localhost"];

/** The options with which git can commit: none if the user has an identity, or else Harness's own. */
export function identityFlags(git: GitInFolder): Promise<string[]> {
  return git(["-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"]).then(() => [], orElse(HARNESS_IDENTITY));
}

/** A token may stand in a URL as the password, as the user or in the query. */
const withoutCredentials = (text: string): string =>
  text.replace(/:\/\/\S*@/g, "://").replace(/(:\/\/[^\s?]*)\?[^\s']*/g, "$1");
