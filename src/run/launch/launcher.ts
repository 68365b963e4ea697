/** Where a step's process lives. Nothing above a launcher knows a pid. */
import type { Environment } from "../../platform/executable.ts";
import type { Liveness } from "../../platform/process-table.ts";
import type { StepFiles } from "../../store/run-folder.ts";
import type { CappedLog, LogPosition } from "./capped-log.ts";

export interface StepSpec {
  argv: string[];
  cwd: string;
  env: Environment;
  /** The file to read as standard input. */
  stdin: string;
  files: StepFiles;
  /** Marks all of the step's processes. It starts with the run's tag. */
  tag: string;
  /** Output slows down while a log is over this size. */
  maxLogBytes: number;
  /** The step ends itself after this long, should nobody be watching. 0 is no limit. */
  limitMs: number;
}

/** A launcher's own note of a step, by which it finds the step again. The journal keeps it as JSON. */
export type StepHandle = object;

export interface ExitStatus {
  code: number;
  at: number;
}

/** A step that has been launched, by this process or an earlier one. */
export interface StepProcess {
  /** Resolves when it ends, where the launcher learns that without being asked. */
  exited?: Promise<unknown>;
  liveness(): Liveness;
  /** Whether news of it is overdue. It may have ended in time, so its deadlines wait until contact returns. */
  isOutOfReach?(): boolean;
  /** Undefined while it runs, and when it left none. */
  exitStatus(): ExitStatus | undefined;
  /** Says how long it has, should this watcher go now. */
  noteTimeLeft?(ms: number): void;
  /** Whether it has ended itself at its deadline. */
  wasOverdue(): boolean;
  /** One of its two outputs, to be read from `position` on. */
  output(stream: "stdout" | "stderr", position: LogPosition): CappedLog;
  /** Keeps it from writing during `work`. */
  whilePaused(work: () => void): void;
  /** Ends it and all that it started: politely, and after a grace by force. */
  stop(): Promise<void>;
  /** Once it has ended: ends what it left behind, and waits for the last of its output. */
  finish(options: { justExited: boolean }): Promise<void>;
}

export interface Launcher {
  /**
   * Starts a step, but only once `record` has returned: a step that is not in the journal never runs.
   * Rejects with a `UserError` that says why the program cannot be started.
   */
  start(spec: StepSpec, record: (handle: StepHandle, program: string) => void): Promise<StepProcess>;
  /** Takes over a step from a watcher that has gone. `started` is false when its program never ran, and now never will. */
  adopt(handle: StepHandle, files: StepFiles): Promise<{ process: StepProcess; started: boolean }>;
}
