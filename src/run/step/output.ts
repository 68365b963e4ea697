import { setTimeout as sleep } from "node:timers/promises";
import { CappedLog } from "../../launchers/capped-log.ts";
import { MIB, statOf } from "../../platform/files.ts";
import { isAlive } from "../../platform/process-table.ts";
import { signal } from "../../platform/process-tree.ts";
import { ACTIVITY_SHARE, type Job } from "../context.ts";
import type { Step } from "../journal.ts";
import type { Transcript } from "./transcript.ts";

/** How long to read before letting the clock and other runs have a turn. */
const SLICE_MS = 20;
/** How long to spend on a backlog before going straight to its end, since no deadline is looked at meanwhile. */
const LONGEST_DRAIN_MS = 5000;

/** Feeds a step's two log files to its transcript, and keeps them within the run's share of `max_log_mb`. */
export class StepOutput {
  readonly #job: Job;
  readonly #step: Step;
  readonly #transcript: Transcript;
  readonly #afterEvents: () => void;
  readonly #stdout: CappedLog;
  readonly #stderr: CappedLog;
  readonly #room: number;
  #size: number;

  constructor(job: Job, step: Step, transcript: Transcript, afterEvents: () => void) {
    const files = job.folder.step(step.name);
    this.#job = job;
    this.#step = step;
    this.#transcript = transcript;
    this.#afterEvents = afterEvents;
    this.#stdout = new CappedLog(files.stdout, step.stdout);
    this.#stderr = new CappedLog(files.stderr, step.stderr);
    this.#size = step.stdout.offset + step.stderr.offset;

    const earlier = job.journal.steps.filter((each) => each !== step).map((each) => job.folder.step(each.name));
    const used = earlier.reduce(
      (sum, each) => sum + (statOf(each.stdout)?.size ?? 0) + (statOf(each.stderr)?.size ?? 0),
      0,
    );
    this.#room = Math.max(job.settings.maxLogBytes * (1 - 3 * ACTIVITY_SHARE) - used, MIB / 16);
  }

  /** Reads what a live process has added. Returns whether that was anything, even part of a line. */
  async follow(): Promise<boolean> {
    const before = this.#size;
    const size = this.#measure();
    if (size > this.#room) await this.#whileStopped(() => this.#drainAndCut(false));
    else if (!this.#readSlice(false) && size === before) return false;
    this.#job.checkpoint();
    return true;
  }

  /** Reads the rest, once the process has ended. */
  async finish(): Promise<void> {
    await this.#drainAndCut(true);
    this.#transcript.close();
    this.#job.show(...this.#transcript.takeActivity());
  }

  #measure(): number {
    this.#size = this.#stdout.size() + this.#stderr.size();
    return this.#size;
  }

  /** Returns whether there was anything to read. */
  #readSlice(final: boolean): boolean {
    let any = false;
    for (const until = performance.now() + SLICE_MS; performance.now() < until; any = true) {
      const [out, err] = [this.#stdout.read(final), this.#stderr.read(final)];
      if (out === "" && err === "") break;
      if (out) this.#transcript.stdout(out, this.#afterEvents);
      if (err) this.#transcript.stderr(err);
      this.#job.show(...this.#transcript.takeActivity());
    }
    return any;
  }

  /** Returns false when time ran out first. */
  async #drain(final: boolean): Promise<boolean> {
    // A writer outside the group cannot be stopped, so only as much is read as there was at the start, and some.
    const backlog = this.#measure() + this.#room;
    const unfinished = (): boolean => this.#step.stdout.offset + this.#step.stderr.offset < backlog;
    const began = performance.now();
    for (let since = began; this.#readSlice(final) && unfinished(); ) {
      if (performance.now() - began > LONGEST_DRAIN_MS) return false;
      if (performance.now() - since < SLICE_MS) continue;
      await sleep(0);
      since = performance.now();
    }
    return true;
  }

  async #drainAndCut(final: boolean): Promise<void> {
    if (!(await this.#drain(final))) {
      for (const log of [this.#stdout, this.#stderr]) log.skipToLast(MIB / 4);
      await this.#drain(final);
    }
    if (this.#measure() <= this.#room) return;
    try {
      for (const log of [this.#stdout, this.#stderr]) log.cut(Math.floor(this.#room / 8));
    } catch {
      // On a full disk the cut has freed room, but the end could not be put back.
    }
    this.#measure();
  }

  /** What is written between the last read and the cut would be lost, and might be the final event. */
  async #whileStopped(work: () => Promise<void>): Promise<void> {
    const { leader } = this.#step.tree;
    const stopped = isAlive(leader) && signal(-leader.pid, "SIGSTOP");
    try {
      await sleep(5);
      await work();
    } finally {
      if (stopped) signal(-leader.pid, "SIGCONT");
    }
  }
}
