import { statOf } from "../platform/files.ts";
import { LineReader } from "../platform/line-reader.ts";
import type { Activity } from "../run/activity.ts";
import { ifPossible } from "../text/errors.ts";
import { activityLines } from "../view/wording.ts";
import { paint, wrap } from "./layout.ts";

/** The end of a log, however long that is or grows. */
export class Tail {
  /** Whether the start of the log has been left out. */
  isCut = false;
  readonly #reader: LineReader;
  readonly #maxBytes: number;
  readonly #linesOf: (record: string) => string[];
  #lines: string[] = [];
  #wrapped = { width: 0, count: 0, rows: [] as string[] };

  /** `linesOf` makes one line of the file safe to show. */
  constructor(path: string, maxBytes: number, linesOf: (record: string) => string[]) {
    this.#linesOf = linesOf;
    this.#reader = new LineReader(path);
    this.#maxBytes = maxBytes;
    this.read();
  }

  /** Takes in what has been added, and says whether there was any. */
  read(): boolean {
    const reader = this.#reader;
    const before = reader.offset;
    const size = statOf(reader.path)?.size ?? 0;
    const wasRotated = size < before;
    if (wasRotated) reader.seek(0);
    if (size - reader.offset > this.#maxBytes) {
      reader.seek(size - this.#maxBytes);
      this.#forget(this.#lines.length);
    }
    for (let text = reader.read(false); text !== ""; text = reader.read(false)) {
      for (const line of text.slice(0, -1).split("\n").flatMap(this.#linesOf)) this.#lines.push(line);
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

export function linesOfActivity(record: string): string[] {
  // A seek may have landed in the middle of the record.
  return ifPossible(() => activityLines(JSON.parse(record) as Activity, paint)) ?? [];
}
