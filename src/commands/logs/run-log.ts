import { readFileSync } from "node:fs";
import type { Run } from "../../model/run.ts";
import { statOf } from "../../platform/files.ts";
import { LineReader } from "../../platform/line-reader.ts";
import { type Activity, ActivityReader } from "../../run/activity.ts";
import { readJournal } from "../../run/journal.ts";
import type { RunFolder } from "../../store/run-folder.ts";
import type { Store } from "../../store/store.ts";
import { cached } from "../../text/cache.ts";
import { UserError } from "../../text/errors.ts";
import { followRun } from "../client/follow.ts";

export interface SentPrompts {
  isLoop: boolean;
  /** The one prompt as it was sent or, for a loop, each role's briefing. */
  prompts: { step: string; prompt: string }[];
}

/** Reads what one run keeps in its folder. Each read returns what has been added since the one before. */
export class RunLog {
  /** The record as it was when the log was opened. */
  readonly run: Run;
  readonly #store: Store;
  readonly #folder: RunFolder;
  readonly #activity: ActivityReader;
  readonly #outputs = new Map<string, LineReader>();

  constructor(store: Store, run: Run) {
    this.run = run;
    this.#store = store;
    this.#folder = store.runFolder(run.id);
    this.#activity = new ActivityReader(this.#folder.activity);
  }

  /** Whether `keep_runs` has removed the files. */
  get isPruned(): boolean {
    return this.run.startedAt !== null && !this.run.hasFolder;
  }

  /** The other runs of its harness that are under way. */
  othersRunning(): Run[] {
    return this.#store.runs
      .active(this.run.harness)
      .filter((run) => run.outcome === "running" && run.id !== this.run.id);
  }

  readActivity(): Activity[] {
    return [...this.#activity.read()];
  }

  /** What each step's process wrote. A line that has no end yet is held back, unless `final` is set or the step is over. */
  readOutput(final: boolean): { stdout: string; stderr: string }[] {
    return (readJournal(this.#folder)?.steps ?? []).map(({ name, exit }) => {
      const { stdout, stderr } = this.#folder.step(name);
      const isOver = final || exit !== null;
      return { stdout: this.#readRest(stdout, isOver), stderr: this.#readRest(stderr, isOver) };
    });
  }

  sentPrompts(): SentPrompts {
    const exists = ({ path }: { path: string }): boolean => statOf(path) !== undefined;
    const roles = (readJournal(this.#folder)?.steps ?? [])
      .map(({ name }) => ({ step: name, path: this.#folder.step(name).prompt }))
      .filter(exists);
    const files = roles.length > 0 ? roles : [{ step: "agent", path: this.#folder.prompt }].filter(exists);
    if (files.length === 0) {
      const why = this.run.promptSha256 ? "no longer has its prompt; see keep_runs" : "was given no prompt";
      throw new UserError(`run ${this.run.id} ${why}`);
    }
    return {
      isLoop: roles.length > 0,
      prompts: files.map(({ step, path }) => ({ step, prompt: readFileSync(path, "utf8") })),
    };
  }

  /** Calls `poll` at intervals until the run has ended, and returns its last record. */
  async follow(poll: () => void): Promise<Run> {
    return this.run.endedAt === null ? followRun(this.#store, this.run, poll) : this.run;
  }

  #readRest(path: string, final: boolean): string {
    const reader = cached(this.#outputs, path, () => new LineReader(path));
    // The file may have been cut down to `max_log_mb` since the last read.
    const size = statOf(path)?.size ?? 0;
    if (reader.offset > size) reader.seek(size);
    let text = "";
    for (let more = reader.read(final); more !== ""; more = reader.read(final)) text += more;
    return text;
  }
}
