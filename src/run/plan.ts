import type { OneShot } from "../config/model.ts";
import { readJson, writeAtomically } from "../platform/files.ts";
import type { RunFolder } from "../store/run-folder.ts";

/** Format 1 had no plan: the harness stood in the journal. */
const PLAN_VERSION = 2;

/** What a run is to do, fixed when it starts. A later edit of the config does not change it. */
export interface Plan {
  version: typeof PLAN_VERSION;
  /** The harness as it was configured, with its agents. `env` has its names, but not its values. */
  harness: OneShot;
}

export function planFor(harness: OneShot): Plan {
  const env = Object.fromEntries(Object.keys(harness.env).map((name) => [name, ""]));
  return { version: PLAN_VERSION, harness: { ...harness, env } };
}

export function writePlan(folder: RunFolder, plan: Plan): void {
  writeAtomically(folder.plan, JSON.stringify(plan));
}

/** The stored plan, brought up to this version. Undefined when there is none that can be read. */
export function readPlan(folder: RunFolder): Plan | undefined {
  const stored = readJson<Plan>(folder.plan);
  if (stored?.version === PLAN_VERSION) return stored;
  const harness = readJson<{ harness?: OneShot }>(folder.journal)?.harness;
  return harness && planFor(harness);
}
