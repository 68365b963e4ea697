/** A step in a Pod. One `kubectl exec` stays open, and brings its output and its end. */

import { appendFileSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { statOf } from "../platform/files.ts";
import type { Liveness } from "../platform/process-table.ts";
import type { CappedLog, LogPosition } from "../run/launch/capped-log.ts";
import type { ExitStatus, StepProcess } from "../run/launch/launcher.ts";
import { LARGEST_SIDE_LOG } from "../run/launch/side-log.ts";
import type { StepFiles } from "../store/run-folder.ts";
import { SECOND } from "../text/duration.ts";
import { ifPossible } from "../text/errors.ts";
import { readFrames, type Stream } from "./frames.ts";
import { LogCopy } from "./log-copy.ts";
import { type Pod, PodEnded } from "./pod.ts";

export interface PodHandle {
  pod: string;
  /** Names the step's folder in the Pod. A step that never started is tried again under another. */
  attempt: string;
  tag: string;
}

/** The Pod reports twice a second. */
const LONGEST_PAUSE = 3 * SECOND;

export class PodProcess implements StepProcess {
  readonly exited: Promise<void>;
  readonly #pod: Pod;
  readonly #handle: PodHandle;
  readonly #files: StepFiles;
  readonly #logs: Partial<Record<Stream, LogCopy>> = {};
  readonly #opened = Promise.withResolvers<Record<Stream, LogCopy>>();
  #heardAt = -Infinity;
  #wasOverdue = false;
  /** Null once it has ended and left no status. */
  #exit: ExitStatus | null | undefined;
  /** Why it can no longer be followed, though it may still run. */
  #fault: unknown;

  constructor(pod: Pod, handle: PodHandle, files: StepFiles) {
    this.#pod = pod;
    this.#handle = handle;
    this.#files = files;
    this.exited = this.#opened.promise
      .then((logs) => this.#follow(logs))
      .catch((error) => {
        if (error instanceof PodEnded) this.#exit ??= null;
        else this.#fault = error;
      });
  }

  /** Takes in a line of news from the Pod. */
  hear(report: string): void {
    this.#heardAt = performance.now();
    if (report === "running") return;
    const [word, code, secondsAgo] = report.split(" ");
    this.#wasOverdue ||= word === "overdue";
    this.#exit ??= code === undefined ? null : { code: Number(code), at: Date.now() - Number(secondsAgo) * SECOND };
  }

  liveness(): Liveness {
    if (this.#fault) throw this.#fault;
    return this.#exit === undefined ? "alive" : "dead";
  }

  isOutOfReach(): boolean {
    return performance.now() - this.#heardAt > LONGEST_PAUSE;
  }

  exitStatus(): ExitStatus | undefined {
    return this.#exit ?? undefined;
  }

  wasOverdue(): boolean {
    return this.#wasOverdue;
  }

  /** Copying begins once stdout and stderr are both open, since their positions tell the Pod where to go on from. */
  output(stream: Stream, position: LogPosition): CappedLog {
    const log = new LogCopy(this.#files[stream], position);
    const { stdout, stderr } = Object.assign(this.#logs, { [stream]: log });
    if (stdout && stderr) this.#opened.resolve({ stdout, stderr });
    return log;
  }

  /** Only this process writes the copies. */
  whilePaused(work: () => void): void {
    work();
  }

  async stop(): Promise<void> {
    const { attempt, tag } = this.#handle;
    await this.#pod.call({ args: () => ["stop", attempt, tag] }).catch((error) => {
      if (!(error instanceof PodEnded)) throw error;
    });
  }

  async finish(): Promise<void> {
    await this.exited;
    if (this.#fault) throw this.#fault;
  }

  async #follow(logs: Record<Stream, LogCopy>): Promise<void> {
    const { owner } = this.#pod;
    const side = sideCopy(join(this.#files.sideLogs, "copy"));
    let isComplete = false;
    let isEndNoted = false;
    const read = async (output: Readable): Promise<void> => {
      for await (const frame of readFrames(output)) {
        owner.requireOwnership();
        owner.waiting(null);
        if ("stream" in frame) ({ ...logs, side })[frame.stream].append(frame.bytes);
        else if (frame.report === "ending") {
          if (!isEndNoted) await this.#pod.noteEnding();
          isEndNoted = true;
        } else {
          this.hear(frame.report);
          isComplete = frame.report !== "running";
        }
      }
    };
    const args = (): string[] => [
      "follow",
      this.#handle.attempt,
      ...[logs.stdout, logs.stderr, side].map((log) => `${log.received()}`),
    ];
    while (!isComplete) await this.#pod.call({ args, read, limitMs: 0 });
  }
}

function sideCopy(path: string): Pick<LogCopy, "received" | "append"> {
  const received = (): number => statOf(path)?.size ?? 0;
  return {
    received,
    append(bytes) {
      // The disk may be full, and only an agent that has side files has their folder.
      if (received() < LARGEST_SIDE_LOG) ifPossible(() => appendFileSync(path, bytes));
    },
  };
}
