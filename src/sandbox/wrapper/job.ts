/** What passes between Harness and the wrapper, which is the process that confines one command. */
import { type Environment, inheritedEnvironment } from "../../platform/executable.ts";
import { readJson } from "../../platform/files.ts";
import { ownArgv } from "../../platform/own-program.ts";
import type { AgentPlan } from "../agent-folder.ts";
import type { HomePlan } from "./private-home.ts";

/** What a command may touch. Whatever is not named here may be read, and not written. Paths are absolute. */
export interface Policy {
  /** Folders that look empty, but for what `read` and `write` name in them, and files that cannot be read. */
  hidden: string[];
  read: string[];
  /** Files of git's config that are shown with their tokens replaced. Seatbelt can only make them unreadable. */
  masked: string[];
  write: string[];
  /** What cannot be changed or created even within `write`. A folder ends in a slash. */
  frozen: string[];
  domains: string[];
  unixSockets: boolean;
  /** Where wrappers keep their list of placeholders. */
  stateFolder: string;
  /** What the private HOME has. Left out, it is empty. */
  home?: HomePlan;
  agent?: AgentPlan;
}

export interface Job {
  policy: Policy;
  cwd: string;
  /** The private HOME. Left out, it is one that goes when the command ends. */
  home?: string;
  /** The file in which the wrapper keeps its `Report`, out of the command's reach. */
  report: string;
  /** Whether a SIGTERM to the wrapper alone ends the command. A launcher has no need: it signals the command too. */
  endsAtOnce?: boolean;
}

export interface Report {
  /** The wrapper's temporary folder. It removes that itself, unless it is killed. */
  folder?: string;
  /** Each `HOST:PORT` that was refused. */
  blocked: string[];
  /** Set when the command was never started. Empty when only the wrapper's stderr says why. */
  fault?: string;
}

export const JOB_VARIABLE = "HARNESS_SANDBOX_JOB";
/** The command's variables travel under this prefix, so that none of them, such as `PATH`, takes effect outside. */
export const INNER_PREFIX = "HARNESS_SANDBOX_ENV_";
const PROXY_VARIABLE = /^(https?|all|no)_proxy$/i;

/** How to start the wrapper. It needs nothing from its working folder, which should be one that no command can write. */
export function wrapperFor(job: Job, argv: string[], env: Environment): { argv: string[]; env: Environment } {
  // The user's own proxy is for the sandbox's to use.
  const variables = Object.entries(env).map(([name, value]) => [
    PROXY_VARIABLE.test(name) ? name : INNER_PREFIX + name,
    value,
  ]);
  const own = Object.entries(inheritedEnvironment()).filter(([name]) => !name.startsWith(INNER_PREFIX));
  return {
    argv: [...ownArgv(), "--confine", ...argv],
    env: { ...Object.fromEntries([...own, ...variables]), [JOB_VARIABLE]: JSON.stringify(job) },
  };
}

/** In the wrapper: the variables that `wrapperFor` was given for the command. */
export function commandVariables(): Environment {
  const inner = Object.entries(inheritedEnvironment()).filter(([name]) => name.startsWith(INNER_PREFIX));
  return Object.fromEntries(inner.map(([name, value]) => [name.slice(INNER_PREFIX.length), value]));
}

/** The wrapper writes one before it starts anything, so without one nothing was started. */
export const readReport = (path: string): Report => readJson<Report>(path) ?? { blocked: [], fault: "" };

/** By what bubblewrap says. The first that matches holds. */
const REMEDIES: [RegExp, string][] = [
  [
    /namespace.*(ENOSPC|No space left)/,
    "raise `sysctl user.max_user_namespaces`, which may be 0, or leave the sandbox that Harness itself is in",
  ],
  [
    /namespace|uid.map|RTM_NEWADDR|mount proc|Operation not permitted/i,
    "on Ubuntu, give it an AppArmor profile or run `sysctl kernel.apparmor_restrict_unprivileged_userns=0`; a container must allow them, and an unmasked /proc",
  ],
];

/** Why the sandbox could not be set up, and what to do about it. */
export function explainFault(fault: string, stderr: string): string {
  const cause = fault || stderr.trim().split("\n").at(-1) || "it ended without saying why";
  const [, remedy] = REMEDIES.find(([pattern]) => pattern.test(cause)) ?? [];
  return `the sandbox cannot be set up: ${cause}${remedy ? `. bubblewrap needs user namespaces: ${remedy}` : ""}`;
}
