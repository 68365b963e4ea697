import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { MIB, statOf } from "../../platform/files.ts";

const POLL_MS = 100;

export type ResidentLog = { raw: string; text: string };

export interface ReadOptions {
  /** The output as the program wrote it, instead of lines of masked text. */
  raw?: boolean;
  /** Starts this many lines before the end. */
  lines?: number;
  /** Never ends, and goes on across restarts and rotations. */
  follow?: boolean;
}

/** What a resident has printed. A chunk may be empty, and may end in the middle of a line. */
export async function* residentChunks(paths: ResidentLog, { raw, lines, follow }: ReadOptions): AsyncGenerator<Buffer> {
  const path = raw ? paths.raw : paths.text;
  const read = follower(path);
  const kept = Buffer.concat([follower(`${path}.1`)(), read()]);
  yield lines === undefined ? kept : lastLines(kept, lines);
  while (follow) {
    await sleep(POLL_MS);
    yield read();
  }
}

/** Each call returns what has been appended since the last, also when the file has been rotated in between. */
function follower(path: string): () => Buffer {
  const block = Buffer.allocUnsafe(MIB);
  let fd: number | undefined;
  const rest = (): Buffer[] => {
    const length = fd === undefined ? 0 : readSync(fd, block);
    return length === 0 ? [] : [Buffer.from(block.subarray(0, length)), ...rest()];
  };
  return () => {
    const current = statOf(path);
    const parts = rest();
    if (!current || (fd !== undefined && fstatSync(fd).ino === current.ino)) return Buffer.concat(parts);
    if (fd !== undefined) closeSync(fd);
    fd = openSync(path, "r");
    return Buffer.concat([...parts, ...rest()]);
  };
}

function lastLines(bytes: Buffer, count: number): Buffer {
  let start = bytes.length;
  for (let line = 0; line < count && start > 0; line++) start = start < 2 ? 0 : bytes.lastIndexOf("\n", start - 2) + 1;
  return bytes.subarray(start);
}
