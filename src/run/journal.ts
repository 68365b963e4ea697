import { readFileSync } from "node:fs";
import type { OneShot } from "../config/model.ts";
import type { LogPosition } from "../launchers/capped-log.ts";
import { isAlive } from "../platform/process-table.ts";
import type { ProcessTree } from "../platform/process-tree.ts";
import type { RunFolder } from "../store/run-folder.ts";
import type { Tally } from "./step/transcript.ts";
import type { Verdict } from "./verdict.ts";

/** One process of a run, as its watcher last saw it. */
export interface Step {
  name: string;
  tree: ProcessTree;
  /** The program's path. */
  program: string;
  /** 0 is no limit. */
  limitMs: number;
  /** Time awake, as of `seenAt`. */
  elapsedMs: number;
  seenAt: number;
  stdout: LogPosition;
  stderr: LogPosition;
  tally: Tally;
  costUsd: number | null;
  /** Why Harness cut it short. `lingered` is no fault: the agent had said its last. */
  stopped: Verdict | "lingered" | null;
  /** Null while it runs. A null `code` is a process that left none. */
  exit: { code: number | null; at: number; unwatched: boolean } | null;
}

/**
 * How far a run has got. To adopt a run is to execute it again from the top: a step or a memo that is already here is
 * not done twice, and a step that is still alive is watched from where the last watcher left off.
 */
export interface Journal {
  /** As it was when the run began, with the values of `env` left out. */
  harness: OneShot;
  /** A digest of each secret that its processes were given, by which a later watcher knows that it can mask them. */
  secrets: string[];
  steps: Step[];
  memos: Record<string, unknown>;
}

export function readJournal(folder: RunFolder): Journal | undefined {
  try {
    return JSON.parse(readFileSync(folder.journal, "utf8")) as Journal;
  } catch {
    return undefined;
  }
}

/** The run's step whose process is alive right now. */
export function liveStep(folder: RunFolder): Step | undefined {
  const step = readJournal(folder)?.steps.at(-1);
  return step && step.exit === null && isAlive(step.tree.leader) ? step : undefined;
}
