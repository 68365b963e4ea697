import { appendFileSync, truncateSync } from "node:fs";
import { readPart, statOf } from "../../platform/files.ts";
import { CUT, LineReader } from "../../platform/line-reader.ts";

export interface LogPosition {
  /** How much of the file has been read. */
  offset: number;
  /** Where the kept start ends, once the middle has been dropped. */
  head: number | null;
  /** Whether the line at `offset` has lost its start. */
  torn?: boolean;
  /** Where the file is the copy of another: how much further on the same bytes are in that one. */
  dropped?: number;
}

const GAP = "\n[harness: output was dropped here to stay within max_log_mb]\n";

/** A file that a child appends to, read as it grows and cut down in place when it grows too much. */
export class CappedLog {
  readonly #reader: LineReader;
  readonly #position: LogPosition;

  /** Keeps `position` up to date. */
  constructor(path: string, position: LogPosition) {
    this.#position = position;
    this.#reader = new LineReader(path, position.offset);
    // A crash between a cut and the journal's next save leaves the offset past the end. The kept end is read
    // again, since it may hold the final event.
    if (position.offset > this.size()) this.#reader.seek(Math.min(position.head ?? 0, this.size()));
  }

  size(): number {
    return statOf(this.#reader.path)?.size ?? 0;
  }

  read(final: boolean): string {
    const lines = this.#reader.read(final);
    this.#position.offset = this.#reader.offset;
    if (lines === "" || !this.#position.torn) return lines;
    this.#position.torn = false;
    return CUT + lines;
  }

  /** Passes over all but the last `bytes` of what is unread. */
  skipToLast(bytes: number): void {
    const offset = this.size() - bytes;
    if (offset <= this.#reader.offset) return;
    this.#reader.seek(offset);
    Object.assign(this.#position, { offset, torn: true });
  }

  /** Keeps `kept` bytes of each end. The writer must be stopped, and every whole line read. */
  cut(kept: number): void {
    const { path, offset } = this.#reader;
    const size = this.size();
    // An unfinished line is carried over whole if it can be, since it may be the event that decides the verdict.
    const unread = size - offset;
    const carried = unread <= 4 * kept;
    const head = Math.min(this.#position.head ?? kept, carried ? offset : size);
    const length = carried ? Math.max(kept, unread) : kept;
    if (size <= head + GAP.length + length) return;
    const tail = readPart(path, size - length, length);
    truncateSync(path, head);
    this.#position.head = head;
    this.#position.torn ||= !carried;
    this.#reader.seek(head + GAP.length + Math.max(0, tail.length - unread));
    this.#position.offset = this.#reader.offset;
    appendFileSync(path, GAP);
    appendFileSync(path, tail);
  }
}
