/** The files in which a CLI tells what its stream leaves out. The agent can write there too, so they are not trusted. */

import { constants } from "node:fs";
import { MIB, readPart, statOf } from "../../platform/files.ts";
import { ifPossible } from "../../text/errors.ts";

export const LARGEST_SIDE_LOG = 512 * MIB;
const LONGEST_RECORD = 8 * MIB;
const SAFELY = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

/**
 * The next JSON records from `offset` on, and where they end. A record is one line, or is indented between two lines
 * that are its braces. The files count as one, in the order of their names, since a CLI may rotate its log.
 */
export function readRecords(files: string[], offset: number): { records: string[]; end: number } {
  const bytes = offset < LARGEST_SIDE_LOG ? bytesFrom(files, offset) : Buffer.alloc(0);
  const records: string[] = [];
  let [start, end] = [0, 0];
  // In latin1 an index is a count of bytes.
  for (const { 0: line, index } of bytes.toString("latin1").matchAll(/(?<![^\n])[{}][^\n]*\n/g)) {
    if (line.startsWith("{")) start = index;
    if (!line.endsWith("}\n")) continue;
    end = index + line.length;
    records.push(bytes.toString("utf8", start, end));
    start = end;
  }
  return { records, end: offset + (end === 0 && bytes.length === LONGEST_RECORD ? LONGEST_RECORD : end) };
}

function bytesFrom(files: string[], offset: number): Buffer {
  let skip = offset;
  for (const file of files.toSorted()) {
    const size = statOf(file)?.size ?? 0;
    // The CLI may be rotating its log, or a symlink or a pipe may have taken the log's place.
    if (skip < size)
      return ifPossible(() => readPart(file, skip, Math.min(size - skip, LONGEST_RECORD), SAFELY)) ?? Buffer.alloc(0);
    skip -= size;
  }
  return Buffer.alloc(0);
}
