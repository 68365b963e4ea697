import { appendFileSync } from "node:fs";
import { PRIVATE_FILE, statOf } from "../platform/files.ts";
import { LineReader } from "../platform/line-reader.ts";
import { ifPossible } from "../text/errors.ts";
import { abridge } from "../text/plain.ts";
import { plural } from "../text/words.ts";

/** What a run shows of itself, whatever the vendor. Secrets are already masked. */
export type Activity =
  | { type: "text" | "notice" | "denied"; text: string }
  /** Lines that a program printed as they are. */
  | { type: "output"; text: string }
  | { type: "tool"; name: string; text: string }
  /** What a tool gave back, abridged. */
  | { type: "result"; text: string; failed: boolean }
  /** A new process begins: the check, or a loop's role. */
  | { type: "step"; text: string }
  | { type: "verdict"; ok: boolean; text: string };

const RESULT_EDGE_LINES = 2;
const LONGEST_RESULT_LINE = 200;

/** The first and last lines of what a tool gave back. Mask it first, since a secret that is cut in two is not found. */
export function abridgeResult(text: string): string {
  const lines = text.split("\n").filter((line) => line.trim() !== "");
  const omitted = lines.length - 2 * RESULT_EDGE_LINES;
  const kept = omitted > 1 ? lines.toSpliced(RESULT_EDGE_LINES, omitted, `[… ${plural(omitted, "line")}]`) : lines;
  return kept.map((line) => abridge(line.trimEnd(), LONGEST_RESULT_LINE)).join("\n");
}

/** The part of `max_log_mb` that goes to readable activity; the rest is for raw output. */
export const ACTIVITY_SHARE = 1 / 16;

/** Appends to a run's activity file. Past `maxBytes` only steps and verdicts are added. */
export class ActivityWriter {
  readonly #path: string;
  readonly #maxBytes: number;
  #size: number;

  constructor(path: string, maxBytes: number) {
    this.#path = path;
    this.#maxBytes = maxBytes;
    this.#size = statOf(path)?.size ?? 0;
  }

  /** Returns what was kept. */
  append(batch: Activity[]): Activity[] {
    const kept: Activity[] = [];
    let lines = "";
    const keep = (activity: Activity): void => {
      const line = `${JSON.stringify(activity)}\n`;
      kept.push(activity);
      lines += line;
      this.#size += Buffer.byteLength(line);
    };
    for (const activity of batch) {
      if (activity.type === "step" || activity.type === "verdict") keep(activity);
      else if (this.#size < this.#maxBytes) {
        keep(activity);
        if (this.#size >= this.#maxBytes)
          keep({ type: "notice", text: "too much output to show; `harness logs --raw` has its end" });
      }
    }
    // A full disk costs the log, not the run. The store says so when the run is recorded.
    if (lines) ifPossible(() => appendFileSync(this.#path, lines, { mode: PRIVATE_FILE }));
    return kept;
  }
}

/** Follows a run's activity file from its start. */
export class ActivityReader {
  readonly #lines: LineReader;

  constructor(path: string) {
    this.#lines = new LineReader(path);
  }

  /** What has been added since the last call. */
  *read(): Generator<Activity> {
    for (let text = this.#lines.read(false); text !== ""; text = this.#lines.read(false)) {
      // A full disk may have cut a line short.
      yield* text
        .trimEnd()
        .split("\n")
        .flatMap((line) => ifPossible((): Activity => JSON.parse(line)) ?? []);
    }
  }
}
