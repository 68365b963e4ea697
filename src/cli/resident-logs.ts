import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { MIB, statOf } from "../platform/files.ts";
import { isTerminal, writeAll } from "../platform/terminal.ts";
import { UsageError, UserError } from "../text/errors.ts";
import { plain } from "../text/plain.ts";
import { EXIT } from "./context.ts";
import { print, printJsonLine } from "./output.ts";
import type { LogsOptions } from "./verbs/logs.ts";

const POLL_MS = 100;

/** With `--follow` it goes on across restarts and rotations, until it is interrupted. */
export async function residentLogs(
  paths: { raw: string; text: string },
  name: string,
  json: boolean,
  { run, prompt, raw, lines, follow }: LogsOptions,
): Promise<number> {
  if (run !== undefined || prompt) throw new UsageError(`"${name}" is a resident, which has no runs and no prompt`);
  if (!statOf(paths.text)) throw new UserError(`"${name}" has not run yet`);
  const path = raw ? paths.raw : paths.text;
  let unfinished = Buffer.alloc(0);
  const show = (bytes: Buffer): boolean => {
    if (raw) return writeAll(1, isTerminal(1) ? plain(bytes.toString()) : bytes);
    // A read may overtake a write.
    const all = Buffer.concat([unfinished, bytes]);
    unfinished = all.subarray(all.lastIndexOf("\n") + 1);
    const texts = all.toString().split("\n").slice(0, -1);
    return json ? texts.every((text) => printJsonLine({ type: "output", text })) : print(texts);
  };

  const read = follower(path);
  const kept = Buffer.concat([follower(`${path}.1`)(), read()]);
  let wanted = show(lines === undefined ? kept : lastLines(kept, lines));
  while (follow && wanted) {
    await sleep(POLL_MS);
    wanted = show(read());
  }
  return EXIT.ok;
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
