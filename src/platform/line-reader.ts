import { closeSync, openSync, readSync } from "node:fs";
import { codeOf } from "../text/errors.ts";
import { MIB } from "./files.ts";

/** Stands where part of a line was dropped. */
export const CUT = " […] ";

const NEWLINE = 0x0a;
const LONGEST_LINE = 16 * MIB;
const KEPT_OF_LONG_LINE = 4096;
const block = Buffer.allocUnsafe(64 * 1024);

/** Reads a growing file in whole lines, holding a bounded amount of it whatever the length of a line. */
export class LineReader {
  readonly path: string;
  /** The first byte not yet returned: where a later reader would resume. */
  offset: number;
  /** How far an unfinished line has been searched for its end. */
  #searched: number;

  constructor(path: string, offset = 0) {
    this.path = path;
    this.offset = offset;
    this.#searched = offset;
  }

  /**
   * The next batch of whole lines, or "" when there is none. With `final`, a last line needs no newline.
   * Of a line over 16 MiB only the two ends are returned.
   */
  read(final: boolean): string {
    let fd: number;
    try {
      fd = openSync(this.path, "r");
    } catch (error) {
      if (codeOf(error) === "ENOENT") return "";
      throw error;
    }
    try {
      while (true) {
        const length = readSync(fd, block, 0, block.length, this.#searched);
        if (length === 0) return final ? this.#take(fd, this.#searched) : "";
        const bytes = block.subarray(0, length);
        // A line that spans blocks is returned alone, so that abridging it cannot cost its neighbours.
        const spans = this.#searched - this.offset >= block.length;
        const newline = spans ? bytes.indexOf(NEWLINE) : bytes.lastIndexOf(NEWLINE);
        if (newline >= 0) return this.#take(fd, this.#searched + newline + 1);
        this.#searched += length;
      }
    } finally {
      closeSync(fd);
    }
  }

  seek(offset: number): void {
    this.offset = offset;
    this.#searched = offset;
  }

  #take(fd: number, end: number): string {
    const start = this.offset;
    this.seek(end);
    if (end - start <= LONGEST_LINE) return textAt(fd, start, end - start);
    return `${textAt(fd, start, KEPT_OF_LONG_LINE)}${CUT}${textAt(fd, end - KEPT_OF_LONG_LINE, KEPT_OF_LONG_LINE)}`;
  }
}

function textAt(fd: number, position: number, length: number): string {
  const buffer = length <= block.length ? block : Buffer.allocUnsafe(length);
  return buffer.toString("utf8", 0, readSync(fd, buffer, 0, length, position));
}
