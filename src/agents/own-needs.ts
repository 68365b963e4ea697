/** What one agent needs inside a sandbox: what its CLI always does, and what the user's settings add. */
import { basename, dirname, isAbsolute, resolve } from "node:path";
import type { Environment } from "../platform/executable.ts";
import { linkAt, MIB, pathsIn, readText, statOf } from "../platform/files.ts";
import { canonical, isWithin } from "../platform/paths.ts";
import type { Request } from "./adapter.ts";
import { type Agent, programOf } from "./invocation.ts";
import { ADAPTERS, VENDOR_KINDS, type VendorKind } from "./kinds.ts";
import { importsOf, namedBy, pathsFromHome } from "./named-files.ts";
import { NEEDS, type Needs } from "./needs.ts";
import { underHome } from "./settings.ts";
import { isOnSubscription } from "./subscription.ts";

export interface OwnNeeds
  extends Pick<Needs, "hosts" | "ownCall" | "login" | "hiddenLogin" | "sessions" | "projectHooks"> {
  kind: VendorKind;
  agent: Agent;
  /** All that it obeys, for a step to read. */
  read: string[];
  /** The files that the user's guard hooks name, without which it must not start. */
  guards: string[];
  /** What guard hooks write from `~`. Inside, that would not match the path that the agent gives. */
  fromHome: string[];
  inherits(variable: string): boolean;
}

// Every CLI spells these in its own way, in JSON, TOML or a variable.
const BASE_URL = /base_?url["']?\s*[:=]\s*["']?(https?:\/\/[^\s"',}]+)/gi;
const KEY_VARIABLE = /(?:env_key|envKey|api_key|apiKey)["']?\s*[:=]\s*["'](?:\{env:|\$\{?)?([A-Z_][A-Z\d_]*)\}?["']/g;

/** Logins, their backups, and locks. */
const NEVER_LINKED = /(auth|credentials|creds|tokens?)\b.*\.json|\.lock$|locks$/;

/** A `command` gets the needs of the CLI that it runs, if it runs one. */
export function needsOf(
  agent: Agent,
  env: Environment,
  cwd: string,
  parseToml: Request["parseToml"],
): OwnNeeds | undefined {
  const program = basename(programOf(agent));
  const kind =
    agent.kind === "command" ? VENDOR_KINDS.find((each) => ADAPTERS[each].executable === program) : agent.kind;
  if (!kind) return undefined;
  const needs = NEEDS[kind](env, cwd);
  const settings = [
    ...needs.settings.filter((path) => statOf(path)?.isFile()).map((path) => readText(path, MIB)),
    ...Object.entries(env).flatMap(([name, value]) => (needs.variables.test(name) ? `${name}=${value}` : [])),
    ...agent.extraArgs,
  ]
    .join("\n")
    .replace(/^\s*(#|\/\/).*/gm, "");
  const found = (pattern: RegExp): string[] => [...settings.matchAll(pattern)].map(([, value = ""]) => value);
  const keys = found(KEY_VARIABLE);
  const entries = needs.folders
    .flatMap(pathsIn)
    .filter((path) => ![needs.state, NEVER_LINKED].some((pattern) => pattern.test(basename(path))))
    .filter((path) => !needs.copies?.includes(path) && !statOf(path)?.isSocket());
  const own = [...entries, ...(needs.read ?? []), underHome(env, ".agents")];
  const elsewhere = needs.settings.filter((path) => !needs.folders.includes(dirname(path)));
  const named = namedBy([...needs.settings, ...(needs.moreSettings ?? [])], env, parseToml);
  const ofProject = namedBy(needs.projectHooks?.map((name) => resolve(cwd, name)) ?? [], env, parseToml);
  const read = [
    ...own,
    ...elsewhere,
    ...own.flatMap((path) => targetsIn(path, 2)),
    ...named.programs,
    ...importsOf(own, env),
  ];
  return {
    ...{ ...needs, kind, agent },
    hosts: [...needs.hosts, ...[...found(BASE_URL), ...named.guardUrls].flatMap(addressOf)],
    // On a ChatGPT login, codex gets its list of plugins from there and not from GitHub.
    ownCall: agent.kind === "codex" && isOnSubscription(agent, { cwd, env, parseToml }) ? undefined : needs.ownCall,
    read: read.filter((path) => statOf(path) && !isWithin(canonical(underHome(env, "")), canonical(path))),
    guards: named.guards.filter(isAbsolute),
    fromHome: pathsFromHome([...named.guardCommands, ...ofProject.guardCommands], env, cwd),
    inherits: (name) => needs.variables.test(name) || keys.includes(name),
  };
}

/** What the user's symlinks lead to, such as skills/NAME to a folder of dotfiles. */
function targetsIn(path: string, depth: number): string[] {
  const target = linkAt(path);
  const below = depth > 0 ? pathsIn(path).flatMap((each) => targetsIn(each, depth - 1)) : [];
  return target ? [resolve(canonical(dirname(path)), target), ...below] : below;
}

/** The folders and logins of every CLI, wherever these variables put them. A step sees none but its own agent's parts. */
export function agentFilesIn(env: Environment): { folders: string[]; logins: string[] } {
  const all = VENDOR_KINDS.map((kind) => NEEDS[kind](env, "/"));
  return { folders: all.flatMap(({ folders }) => folders), logins: all.flatMap(({ login }) => login?.file ?? []) };
}

export function addressOf(text: string): string[] {
  const url = URL.parse(text);
  return url && !url.hostname.includes("*")
    ? [`${url.hostname}:${url.port || (url.protocol === "https:" ? 443 : 80)}`]
    : [];
}

/** Whether the sandbox is to keep the agent from writing. codex's own, which would, is off in there. */
export const onlyReads = (agent: Agent): boolean => agent.readOnly || (agent.kind === "codex" && !agent.autoAccept);
