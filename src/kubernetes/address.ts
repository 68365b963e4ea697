/** Which Pod is a run's, and where in it the run works. */

import { join } from "node:path";
import { sha256 } from "../platform/native.ts";
import type { PlannedHarness } from "../run/plan.ts";
import { DAY } from "../text/duration.ts";
import { type PodIdentity, ROOT } from "./manifest.ts";

export interface PodFacts {
  storeFolder: string;
  runId: number | string;
  /** The run's tag, which tells it from a run of the same number in an earlier store, or on another machine. */
  tag: string;
}

const storeIdOf = (folder: string): string => sha256(folder).slice(0, 8);

export const podNameOf = ({ storeFolder, runId, tag }: PodFacts): string =>
  `harness-${storeIdOf(storeFolder)}-${runId}-${tag.slice(0, 6)}`;

/** The workdir's counterpart. It is the same in every Pod, which is what lets a CLI find its earlier session. */
export const podCwdOf = (prefix: string): string => join(ROOT, "work", prefix).replace(/\/$/, "");

/** The longest that the run's steps in the Pod may take, and a day in which to fetch their work. Null with no `timeout`. */
export function podLifeOf({ timeoutMs, worktree, check, loop }: PlannedHarness): number | null {
  const timedParts = 1 + (worktree?.setup ? 1 : 0) + (check && !loop ? 1 : 0);
  return timeoutMs === 0 ? null : timedParts * timeoutMs + DAY;
}

export function identityOf(harness: PlannedHarness, facts: PodFacts): PodIdentity {
  return {
    name: podNameOf(facts),
    labels: { "harness/store": storeIdOf(facts.storeFolder), "harness/run": String(facts.runId) },
    // Karpenter would otherwise evict the Pod, with its work, to pack the nodes more tightly.
    annotations: { "harness/name": harness.name, "karpenter.sh/do-not-disrupt": "true" },
    deadlineMs: podLifeOf(harness),
  };
}
