import { statOf } from "../platform/files.ts";
import { LineReader } from "../platform/line-reader.ts";
import type { Activity } from "../run/activity.ts";
import { activityLines } from "../view/wording.ts";
import { paint, wrap } from "./layout.ts";

/** The end of a run's activity, however long that is or grows. */
export class ActivityTail {
  /** Whether there was more before it. */
  isCut = false;
  readonly #reader: LineReader;
  readonly #maxBytes: number;
  #lines: string[] = [];
  #wrapped = { width: 0, count: 0, rows: [] as string[] };

  constructor(path: string, maxBytes: number) {
    this.#reader = new LineReader(path);
    this.#maxBytes = maxBytes;
    this.read();
  }

  /** Takes in what has been added, and says whether there was any. */
  read(): boolean {
    const reader = this.#reader;
    const before = reader.offset;
    const start = (statOf(reader.path)?.size ?? 0) - this.#maxBytes;
    if (start > before) {
      reader.seek(start);
      this.#forget(this.#lines.length);
    }
    for (let text = reader.read(false); text !== ""; text = reader.read(false)) {
      for (const line of text.split("\n").flatMap(linesOf)) this.#lines.push(line);
    }
    const held = this.#lines.reduce((sum, line) => sum + line.length + 1, 0);
    if (held > 2 * this.#maxBytes) this.#forget(Math.ceil(this.#lines.length / 2));
    return reader.offset !== before;
  }

  rows(width: number): string[] {
    if (this.#wrapped.width !== width) this.#wrapped = { width, count: 0, rows: [] };
    const { rows, count } = this.#wrapped;
    for (const line of this.#lines.slice(count)) for (const row of wrap(line, width)) rows.push(row);
    this.#wrapped.count = this.#lines.length;
    return rows;
  }

  #forget(count: number): void {
    this.#lines = this.#lines.slice(count);
    this.#wrapped.width = 0;
    this.isCut = true;
  }
}

function linesOf(record: string): string[] {
  try {
    return activityLines(JSON.parse(record) as Activity, paint) ?? [];
  } catch {
    // The record that a seek landed in.
    return [];
  }
}
