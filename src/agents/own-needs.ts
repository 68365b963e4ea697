/** What one agent needs inside a sandbox: what its CLI always does, and what the user's settings add. */
import { basename } from "node:path";
import type { Environment } from "../platform/executable.ts";
import { MIB, readText, statOf } from "../platform/files.ts";
import { type Agent, programOf } from "./invocation.ts";
import { ADAPTERS, VENDOR_KINDS } from "./kinds.ts";
import { NEEDS, type Needs } from "./needs.ts";

export interface OwnNeeds extends Omit<Needs, "variables"> {
  inherits(variable: string): boolean;
}

// Every CLI spells these in its own way, in JSON, TOML or a variable.
const BASE_URL = /base_?url["']?\s*[:=]\s*["']?(https?:\/\/[^\s"',}]+)/gi;
const KEY_VARIABLE = /(?:env_key|envKey|api_key|apiKey)["']?\s*[:=]\s*["'](?:\{env:|\$\{?)?([A-Z_][A-Z\d_]*)\}?["']/g;

/** A `command` gets the needs of the CLI that it runs, if it runs one. */
export function needsOf(agent: Agent, env: Environment, cwd: string): OwnNeeds | undefined {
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
  return {
    ...needs,
    hosts: [...needs.hosts, ...found(BASE_URL).flatMap(addressOf)],
    inherits: (name) => needs.variables.test(name) || keys.includes(name),
  };
}

export function addressOf(text: string): string[] {
  const url = URL.parse(text);
  return url && !url.hostname.includes("*")
    ? [`${url.hostname}:${url.port || (url.protocol === "https:" ? 443 : 80)}`]
    : [];
}

/** Whether the sandbox is to keep the agent from writing. codex's own, which would, is off in there. */
export const onlyReads = (agent: Agent): boolean => agent.readOnly || (agent.kind === "codex" && !agent.autoAccept);
