import type { OneShot, Role } from "../config/model.ts";
import type { Continuation } from "../model/continuation.ts";
import type { RunInput } from "../model/input.ts";
import { readJson, writeAtomically } from "../platform/files.ts";
import type { RunFolder } from "../store/run-folder.ts";
import { HOUR, MINUTE } from "../text/duration.ts";

/** Format 1 had no plan: the harness stood in the journal. */
const PLAN_VERSION = 2;

/** What a plan means that was stored before there were runners. */
const ON_THIS_MACHINE = { runner: null, maxParallel: 1 };

/** What a run is to do, fixed when it starts. A later edit of the config does not change it. */
export interface Plan {
  version: typeof PLAN_VERSION;
  /** The harness as it was configured, with its agents. `env` has its names, but not its values. */
  harness: OneShot;
  input: RunInput;
  /** Null for a run that starts afresh. */
  continuation: Continuation | null;
}

export function planFor(harness: OneShot, { params, event }: RunInput, continuation: Continuation | null): Plan {
  const env = Object.fromEntries(Object.keys(harness.env).map((name) => [name, ""]));
  return { version: PLAN_VERSION, harness: { ...harness, env, inherited: {} }, input: { params, event }, continuation };
}

export function writePlan(folder: RunFolder, plan: Plan): void {
  writeAtomically(folder.plan, JSON.stringify(plan));
}

/** The stored plan, brought up to this version. Undefined when there is none that can be read. */
export function readPlan(folder: RunFolder): Plan | undefined {
  const stored = readJson<Plan>(folder.plan);
  if (stored?.version === PLAN_VERSION) return { ...stored, harness: { ...ON_THIS_MACHINE, ...stored.harness } };
  const harness = readJson<{ harness?: FirstHarness }>(folder.journal)?.harness;
  return harness && planFor(fromFirstFormat(harness), {}, null);
}

/** A harness as format 1 stored it, which lacks the fields that are filled in below. */
type FirstHarness = OneShot & { dailyCostUsd: number | null };

function fromFirstFormat({ dailyCostUsd, loop, worktree, ...harness }: FirstHarness): OneShot {
  const lineUp = <T extends Pick<Role, "agent">>(part: T): T & Pick<Role, "fallbacks"> => ({
    ...part,
    agent: { ...part.agent, allowedTools: null, mcpConfig: null },
    fallbacks: [],
  });
  return {
    ...lineUp(harness),
    ...{ plainEnv: [], notifyEvents: null, onSuccess: null, staleAfterMs: 0, maxUnreviewed: null },
    ...{ maxTokens: null, maxRunsPerDay: null, caps: { daily: dailyCostUsd, weekly: null, monthly: null } },
    ...{ quotaGroup: null, quotaBackoffMs: 15 * MINUTE, quotaBackoffMaxMs: 6 * HOUR },
    ...{ operatingHours: null, after: [], watch: null, webhooks: [], maxQueued: 100, hasOverlapRule: false },
    ...{ params: {}, context: null, memory: false, sandbox: null, extends: [], inherited: {} },
    ...ON_THIS_MACHINE,
    worktree: worktree && { ...worktree, base: null },
    loop: loop && {
      ...loop,
      implement: lineUp(loop.implement),
      verify: lineUp(loop.verify),
      orchestrate: loop.orchestrate && lineUp(loop.orchestrate),
    },
  };
}
