import { dirname } from "node:path";
import type { AgentKind } from "../agents/kinds.ts";
import { flush, readJson, writeAtomically } from "../platform/files.ts";
import type { RunFolder } from "../store/run-folder.ts";
import type { SessionTotals } from "../store/sessions.ts";
import type { LogPosition } from "./launch/capped-log.ts";
import type { StepHandle } from "./launch/launcher.ts";
import { livenessHere } from "./launch/local.ts";
import type { Tally } from "./step/tally.ts";
import type { Verdict } from "./verdict.ts";

/** One process of a run, as its watcher last saw it. */
export interface Step {
  name: string;
  /** How the launcher finds its process tree again. */
  tree: StepHandle;
  /** The program's path on this machine. */
  program: string;
  /** 0 is no limit. */
  limitMs: number;
  /** Time awake, as of `seenAt`. */
  elapsedMs: number;
  seenAt: number;
  stdout: LogPosition;
  stderr: LogPosition;
  /** Where its agent keeps sessions, for one whose side file is among them. */
  sessions?: string;
  /** How much of the agent's side files has been read. */
  sideOffset?: number;
  tally: Tally;
  /** Who ran, for a step that is an agent. */
  agent?: { kind: AgentKind; model: string | null; continuesSession: boolean };
  /** What the session had used before this step, where it continues one. */
  earlier?: SessionTotals;
  /** What the step itself has used. */
  costUsd: number | null;
  costEstimated?: boolean;
  /** Whether `costUsd` leaves out tokens that have no price. */
  costIncomplete?: boolean;
  /** Why Harness cut it short. `lingered` is no fault: the agent had said its last. */
  stopped: Verdict | "lingered" | null;
  /** Set once it is known to have had no effect: its program never ran, or its agent was turned away at once. */
  didNothing?: true;
  /** Null while it runs. A null `code` is a process that left none. */
  exit: { code: number | null; at: number; unwatched: boolean } | null;
}

/** The journal as it is stored. A change to this form needs a migration. */
export interface Progress {
  /** A digest of each secret that its processes were given, by which a later watcher knows that it can mask them. */
  secrets: string[];
  steps: Step[];
  /** What the user should know of how the run went, whatever its verdict. */
  notes?: string[];
  memos: Record<string, unknown>;
}

export function readJournal(folder: RunFolder): Progress | undefined {
  const stored = readJson<Progress>(folder.journal);
  return Array.isArray(stored?.steps) ? stored : undefined;
}

export const didWork = ({ agent, didNothing }: Step): boolean => agent !== undefined && !didNothing;

/** The last run of `check` on the work itself, and not for the proof. */
export const lastCheckOf = (steps: Step[]): Step | undefined =>
  steps.findLast(({ name }) => /^(\d+-)?check$/.test(name));

export const isInPod = ({ tree }: Step): boolean => "pod" in tree;

/** The run's step whose process is not known to have ended. */
export function liveStep(folder: RunFolder): Step | undefined {
  const step = readJournal(folder)?.steps.at(-1);
  if (step?.exit !== null) return undefined;
  return isInPod(step) || livenessHere(step.tree, folder.step(step.name)) !== "dead" ? step : undefined;
}

/**
 * How far a run has got. To adopt a run is to execute it again from the top: a step or a memo that is already here is
 * not done twice, and a step that is still alive is watched from where the last watcher left off.
 */
export class Journal {
  readonly steps: Step[];
  readonly secrets: string[];
  readonly notes: Set<string>;
  readonly #memos: Progress["memos"];
  readonly #path: string;
  readonly #beforeSave: () => void;

  /** `beforeSave` throws when this process may no longer write the journal. */
  constructor(folder: RunFolder, progress: Progress | undefined, beforeSave: () => void) {
    this.steps = progress?.steps ?? [];
    this.secrets = progress?.secrets ?? [];
    this.notes = new Set(progress?.notes);
    this.#memos = progress?.memos ?? {};
    this.#path = folder.journal;
    this.#beforeSave = beforeSave;
  }

  step(name: string): Step | undefined {
    return this.steps.find((step) => step.name === name);
  }

  /** Throws when the disk is full. */
  save(): void {
    this.#beforeSave();
    const progress: Progress = { secrets: this.secrets, steps: this.steps, notes: [...this.notes], memos: this.#memos };
    writeAtomically(this.#path, JSON.stringify(progress));
  }

  /** Makes what has been saved safe from a power cut. */
  async flush(): Promise<void> {
    await flush(this.#path);
    await flush(dirname(this.#path));
  }

  /** Saves progress if it can, and says whether it could. A full disk must not stop a live process from being watched. */
  checkpoint(): boolean {
    try {
      this.save();
      return true;
    } catch {
      // A later watcher will read some output twice.
      return false;
    }
  }

  /** What `once` has noted under this name. Undefined while it has not. */
  recall<T>(name: string): T | undefined {
    return this.#memos[name] as T | undefined;
  }

  /** Does `work` once in the life of the run, whichever processes watch it. The result must survive JSON. */
  async once<T>(name: string, work: () => T | Promise<T>): Promise<T> {
    if (!Object.hasOwn(this.#memos, name)) {
      this.#memos[name] = (await work()) ?? null;
      this.save();
    }
    return this.#memos[name] as T;
  }
}
