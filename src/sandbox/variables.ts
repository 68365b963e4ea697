import { delimiter, isAbsolute } from "node:path";
import type { OwnNeeds } from "../agents/own-needs.ts";
import { readEnvFile } from "../config/env-file.ts";
import { type Environment, inheritedEnvironment } from "../platform/executable.ts";
import { canonical, isWithin } from "../platform/paths.ts";
import type { PlannedHarness } from "../run/plan.ts";
import { MOVED_BY } from "./home-names.ts";
import { pipVariables, toolVariables } from "./toolchains.ts";

/** What programs need in order to run at all, and what Harness sets for every step. */
const BASICS = new Set(
  `PATH HOME USER LOGNAME SHELL PWD TERM COLORTERM NO_COLOR TZ LANG LANGUAGE
  SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS
  GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL
  HARNESS_NAME HARNESS_RUN_ID HARNESS_RUN_TRIGGER`.split(/\s+/),
);

const DEFAULTS = {
  // A workdir below the top of its repository is a mount of its own, at which git would stop looking.
  GIT_DISCOVERY_ACROSS_FILESYSTEM: "1",
  // Submodules are cloned from the checkout's own copies. git's default list, with `file`.
  GIT_ALLOW_PROTOCOL: "file:git:http:https:ssh",
  // mise goes by the checkout's path, and in a worktree would pass over the project's versions.
  MISE_TRUSTED_CONFIG_PATHS: "/",
};

/** A step's variables, less those that it only inherited and has no claim to. */
export function variablesInside(harness: PlannedHarness, env: Environment, needs: OwnNeeds | undefined): Environment {
  const inherited = inheritedEnvironment();
  const files = harness.envFiles.map((path) => readEnvFile(path)?.variables ?? {});
  const named = new Set([...(harness.sandbox?.passEnv ?? []), ...[harness.env, ...files].flatMap(Object.keys)]);
  const passes = (name: string): boolean =>
    env[name] !== inherited[name] ||
    named.has(name) ||
    BASICS.has(name) ||
    name in MOVED_BY ||
    /^LC_/.test(name) ||
    !!needs?.inherits(name);
  const inside = Object.fromEntries(Object.entries(env).filter(([name]) => passes(name)));
  // A symlink on the way to a folder, such as fnm makes for each shell, may be hidden.
  const folders = env.PATH?.split(delimiter).map((folder) => (isAbsolute(folder) ? canonical(folder) : folder));
  const isGiven = (source: string): boolean =>
    source in inside || (isAbsolute(source) && !!harness.sandbox?.read.some((each) => isWithin(source, each)));
  const tools = { ...toolVariables(env), ...pipVariables(env, isGiven) };
  return { ...DEFAULTS, ...tools, ...inside, ...(folders && { PATH: folders.join(delimiter) }) };
}
