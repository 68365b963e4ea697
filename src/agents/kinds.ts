import { findExecutable, inheritedEnvironment } from "../platform/executable.ts";
import type { Adapter } from "./adapter.ts";
import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { copilot } from "./copilot.ts";
import { crush } from "./crush.ts";
import { gemini } from "./gemini.ts";
import { opencode } from "./opencode.ts";
import { pi } from "./pi.ts";
import { qwen } from "./qwen.ts";

export const ADAPTERS = { "claude-code": claude, codex, opencode, gemini, pi, crush, copilot, qwen } satisfies Record<
  string,
  Adapter
>;

export type VendorKind = keyof typeof ADAPTERS;
/** What a one-shot can run. */
export type AgentKind = VendorKind | "command";
export type Kind = AgentKind | "generic";

export const VENDOR_KINDS = Object.keys(ADAPTERS) as VendorKind[];
export const KINDS: Kind[] = [...VENDOR_KINDS, "command", "generic"];

/** The kind that a user's word means. People call Claude Code by the name of its program. */
export const kindCalled = (word: unknown): Kind | undefined =>
  word === "claude" ? "claude-code" : KINDS.find((kind) => kind === word);

/** `command` and `generic` have none. */
export function adapterOf(kind: Kind): Adapter | undefined {
  return kind === "command" || kind === "generic" ? undefined : ADAPTERS[kind];
}

/** The agent CLIs on this process's PATH. */
export function installedAgents(): VendorKind[] {
  const env = inheritedEnvironment();
  return VENDOR_KINDS.filter((kind) => findExecutable(ADAPTERS[kind].executable, env, process.cwd()));
}
