import type { OneShot } from "../config/model.ts";
import type { Continuation, Message } from "../model/continuation.ts";
import type { RunInput } from "../model/input.ts";
import { readJson } from "../platform/files.ts";
import type { RunFolder } from "../store/run-folder.ts";

/** These are stored with each run, so a change to one of them needs a migration. Any other config key needs none. */
// biome-ignore format: it reads by groups
const PLANNED = [
  "name", "file", "workdir", "env", "envFiles", "outerEnvFiles", "unsetEnv", "plainEnv",
  "agent", "fallbacks", "loop", "prompt", "systemPromptFile", "introspect", "params", "memory",
  "precondition", "context", "check", "onSuccess", "worktree", "guarded", "hasOwnFolder", "sandbox", "runner",
  "testPaths", "allowFlags", "pullRequest",
  "timeoutMs", "idleTimeoutMs", "retries", "allowDenials", "maxCostUsd", "maxTokens", "caps",
] as const;

/** As much of a harness as it takes to carry out a run. */
export type PlannedHarness = Pick<OneShot, (typeof PLANNED)[number]>;

/** What a run is to do, fixed when it starts. A later edit of the config does not change it. */
export interface Plan {
  /** `env` has its names, but not its values. */
  harness: PlannedHarness;
  input: RunInput;
  /** Null for a run that starts afresh. */
  continuation: Continuation | null;
  /** For a run that starts afresh: what was added to its task while that was queued. */
  replies?: Message[];
}

export function planFor(harness: OneShot, input: RunInput, continuation: Continuation | null): Plan {
  const planned = Object.fromEntries(PLANNED.map((key) => [key, harness[key]])) as PlannedHarness;
  const env = Object.fromEntries(Object.keys(harness.env).map((name) => [name, ""]));
  return { harness: { ...planned, env }, input, continuation };
}

/** Undefined when there is none that can be carried out. */
export function readPlan(folder: RunFolder): Plan | undefined {
  const stored = readJson<Plan>(folder.plan);
  return stored?.input ? stored : undefined;
}
