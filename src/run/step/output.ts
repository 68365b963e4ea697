import { setTimeout as sleep } from "node:timers/promises";
import type { Adapter } from "../../agents/adapter.ts";
import { MIB, pathsIn, statOf } from "../../platform/files.ts";
import { ACTIVITY_SHARE } from "../activity.ts";
import type { RunContext } from "../context.ts";
import type { Step } from "../journal.ts";
import type { CappedLog } from "../launch/capped-log.ts";
import type { StepProcess } from "../launch/launcher.ts";
import { readRecords } from "../launch/side-log.ts";
import type { Verdict } from "../verdict.ts";
import type { Transcript } from "./transcript.ts";

/** How long to read before letting the clock and other runs have a turn. */
const SLICE_MS = 20;
/** How long to spend on a backlog before going straight to its end. */
const LONGEST_CATCH_UP_MS = 5000;

/** A log that is over its room keeps this share of that room at each end. */
const KEPT_SHARE = 1 / 8;

export interface OutputRules {
  /** Whose stream the output is; undefined for a plain program. */
  adapter?: Adapter;
  /** For output that is to be used: so much of it is kept whole whatever `max_log_mb` is, and more ends the step. */
  wholeStdout?: { bytes: number; exceeded: Verdict };
}

/** What the run's other steps and its readable log leave of `max_log_mb` for this step's output. */
export function logRoomFor({ journal, folder, settings }: RunContext, name: string, rules: OutputRules): number {
  const used = journal.steps
    .filter((step) => step.name !== name)
    .map((step) => folder.step(step.name))
    .reduce((sum, files) => sum + (statOf(files.stdout)?.size ?? 0) + (statOf(files.stderr)?.size ?? 0), 0);
  return Math.max(
    settings.maxLogBytes * (1 - 3 * ACTIVITY_SHARE) - used,
    MIB / 16,
    (rules.wholeStdout?.bytes ?? 0) / KEPT_SHARE,
  );
}

/** Feeds a step's two logs to its transcript, and keeps them within the run's share of `max_log_mb`. */
export class StepOutput {
  readonly #context: RunContext;
  readonly #process: StepProcess;
  readonly #transcript: Transcript;
  readonly #afterEvents: () => void;
  readonly #logs: [stdout: CappedLog, stderr: CappedLog];
  readonly #step: Step;
  readonly #rules: OutputRules;
  readonly #room: number;
  #size: number;
  /** Logs that the last cut could not bring within their room are left alone until they grow. */
  #sizeAfterCut = 0;
  /** Since when there has been more to read than one slice could take. */
  #behindSince = Infinity;
  #sessionFile: string | undefined;
  /** The size of the logs when that file was last looked for. */
  #searchedAt = -1;

  constructor(
    context: RunContext,
    step: Step,
    process: StepProcess,
    transcript: Transcript,
    rules: OutputRules,
    afterEvents: () => void,
  ) {
    this.#context = context;
    this.#process = process;
    this.#transcript = transcript;
    this.#afterEvents = afterEvents;
    this.#logs = [process.output("stdout", step.stdout), process.output("stderr", step.stderr)];
    this.#size = step.stdout.offset + step.stderr.offset;
    this.#step = step;
    this.#rules = rules;
    this.#room = logRoomFor(context, step.name, rules);
  }

  /** The verdict to end with, when it has printed more than can be used. */
  excess(): Verdict | null {
    const { wholeStdout } = this.#rules;
    // A log that has been cut no longer shows how long it was.
    const isOver = wholeStdout && (this.#logs[0].size() > wholeStdout.bytes || this.#step.stdout.head !== null);
    return isOver ? wholeStdout.exceeded : null;
  }

  /** Reads a slice of what a live process has added. Returns whether that was anything, even part of a line. */
  follow(): boolean {
    const before = this.#size;
    const read = this.#readSlice(false);
    const size = this.#measure();
    const added = read !== "nothing" || size !== before;
    const isCutDue = size > this.#room && size !== this.#sizeAfterCut && (read !== "part" || this.#isFarBehind);
    // Output that is written between the last read and the cut would be lost, and might be the final event.
    if (isCutDue) this.#process.whilePaused(() => this.#cut(false));
    // Side files grow while nothing happens, so they are no sign of life.
    if (this.#readSide() || added || isCutDue) this.#context.journal.checkpoint();
    return added;
  }

  /** Reads the rest, once the process has ended. */
  async finish(): Promise<void> {
    this.#behindSince = Infinity;
    while (this.#readSlice(true) === "part" && !this.#isFarBehind) await sleep(0);
    this.#cut(true);
    this.#searchedAt = -1;
    while (this.#readSide()) await sleep(0);
    this.#transcript.close();
    this.#context.show(...this.#transcript.takeActivity());
  }

  get #isFarBehind(): boolean {
    return performance.now() - this.#behindSince > LONGEST_CATCH_UP_MS;
  }

  #measure(): number {
    this.#size = this.#logs[0].size() + this.#logs[1].size();
    return this.#size;
  }

  /** Returns whether there was anything to read. */
  #readSide(): boolean {
    const { agent, sideOffset = 0 } = this.#step;
    if (!agent) return false;
    const { records, end } = readRecords(this.#sideFiles(), sideOffset);
    this.#step.sideOffset = end;
    this.#transcript.side(records);
    this.#context.show(...this.#transcript.takeActivity());
    return end > sideOffset;
  }

  #sideFiles(): string[] {
    const { name, sessions, tally } = this.#step;
    const { sessionFile } = this.#rules.adapter ?? {};
    if (!sessionFile) return pathsIn(this.#context.folder.step(name).sideLogs);
    // The user may have many sessions and this one no file, so the search is repeated only after more output.
    if (!this.#sessionFile && sessions && tally.sessionId && this.#searchedAt !== this.#size) {
      this.#searchedAt = this.#size;
      this.#sessionFile = sessionFile.find(sessions, tally.sessionId);
    }
    return this.#sessionFile ? [this.#sessionFile] : [];
  }

  /** Says how much of what was waiting it has read. */
  #readSlice(final: boolean, limitMs = SLICE_MS): "nothing" | "part" | "all" {
    const began = performance.now();
    for (let any = false; performance.now() - began < limitMs; any = true) {
      const [out, err] = this.#logs.map((log) => log.read(final));
      if (!out && !err) {
        this.#behindSince = Infinity;
        return any ? "all" : "nothing";
      }
      if (out) this.#transcript.stdout(out, this.#afterEvents);
      if (err) this.#transcript.stderr(err);
      this.#context.show(...this.#transcript.takeActivity());
    }
    this.#behindSince = Math.min(this.#behindSince, began);
    return "part";
  }

  /** Reads to the end, and then drops the middle of logs that are over their room. */
  #cut(final: boolean): void {
    if (this.#isFarBehind) for (const log of this.#logs) log.skipToLast(MIB / 4);
    // Bounded, since a writer outside the step's process group cannot be paused.
    this.#readSlice(final, LONGEST_CATCH_UP_MS / 5);
    if (this.#measure() <= this.#room) return;
    try {
      for (const log of this.#logs) log.cut(Math.floor(this.#room * KEPT_SHARE));
    } catch {
      // On a full disk the cut has freed room, but the end could not be put back.
    }
    this.#sizeAfterCut = this.#measure();
  }
}
