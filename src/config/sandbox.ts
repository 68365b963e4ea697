/** The keys of a harness's `sandbox`, and what they load to. */
import type { Key, Keys } from "./fields.ts";
import * as is from "./value-types.ts";

/** What the user allows, beside what every sandbox does. */
export interface Sandbox {
  domains: string[];
  read: string[];
  write: string[];
  passEnv: string[];
  unixSockets: boolean;
  /** The harness has no `sandbox` key, so its user has not thought about what to allow. */
  byDefault: boolean;
}

/** A name, a name below `*.` of two labels or more, or an address; then perhaps a port. */
const HOST = /^((\*\.[\w-]+\.)?([\w-]+\.)*[\w-]+|\[[\da-fA-F:]+\])(:[1-9]\d{0,4})?$/;

const host: is.ValueType<string> = {
  expected: 'a host such as "example.org", "*.example.org" or "127.0.0.1:11434"',
  schema: { type: "string", pattern: HOST.source },
  read: (value) => (typeof value === "string" && HOST.test(value) ? value.toLowerCase() : undefined),
  remedy: (value) => (String(value).includes("/") ? "Leave out the scheme and the path." : undefined),
};

const variable: is.ValueType<string> = {
  expected: "a variable's name",
  schema: { type: "string", pattern: is.VARIABLE_NAME.source },
  read: (value) => (typeof value === "string" && is.VARIABLE_NAME.test(value) ? value : undefined),
};

export const SANDBOX_KEYS = {
  domains: { type: is.listOf(host), help: "Hosts that may be reached, beside the agent's own" },
  read: { type: is.paths, help: "More files and folders that may be read" },
  write: { type: is.paths, help: "More files and folders that may be written" },
  pass_env: { type: is.listOf(variable), help: "More variables that are inherited" },
  unix_sockets: { type: is.flag, default: false, help: "Allow the machine's unix sockets, as in /run" },
} satisfies Keys;

export const SANDBOX_KEY = {
  type: is.tableOrFlag,
  keys: SANDBOX_KEYS,
  needs: "oneshot",
  help: "Confine the agents, worktree_setup and check. On for an agent with a worktree or outside input",
} satisfies Key;
