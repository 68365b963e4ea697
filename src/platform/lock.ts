/** Locks that a process gives up when it ends, however it ends. SQLite takes them, since the runtimes offer no other way. */
import { closeSync, existsSync, openSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../text/errors.ts";
import { PRIVATE_FILE } from "./files.ts";

// A handle that is garbage-collected gives up its lock without a word.
const held = new Map<string, DatabaseSync>();

const EXCLUSIVE = "PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE";
const SHARED = "BEGIN; SELECT * FROM sqlite_schema";

export const isLockError = (error: unknown): boolean => /database is locked/.test(messageOf(error));

/** Held until this process ends. False when another process has it. Any number of processes can hold a `shared` one together. */
export function acquireLock(path: string, { shared = false } = {}): boolean {
  // The wait lets one of two simultaneous claimants win, where each would otherwise see the other and give up.
  const handle = held.get(path) ?? tryLock(path, `PRAGMA busy_timeout = 200; ${shared ? SHARED : EXCLUSIVE}`);
  if (handle) held.set(path, handle);
  return handle !== undefined;
}

export function isLockedByOther(path: string): boolean {
  if (held.has(path) || !existsSync(path)) return false;
  const handle = tryLock(path, EXCLUSIVE);
  handle?.close();
  return handle === undefined;
}

/** Runs `work` when no other work, in any process, has the file locked. */
export async function takeTurn<T>(path: string, work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  for (; ; await sleep(10 + 40 * Math.random())) {
    signal?.throwIfAborted();
    const handle = tryLock(path, EXCLUSIVE);
    if (!handle) continue;
    try {
      return await work();
    } finally {
      handle.close();
    }
  }
}

function tryLock(path: string, sql: string): DatabaseSync | undefined {
  if (!existsSync(path)) closeSync(openSync(path, "a", PRIVATE_FILE));
  const handle = new DatabaseSync(path);
  try {
    handle.exec(sql);
    return handle;
  } catch (error) {
    handle.close();
    if (isLockError(error)) return undefined;
    throw error;
  }
}
