/** Locks that last until this process ends, however it ends. SQLite takes them, since the runtimes offer no other way. */
import { closeSync, existsSync, openSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { messageOf } from "../text/errors.ts";
import { PRIVATE_FILE } from "./files.ts";

// A handle that is garbage-collected gives up its lock without a word.
const held = new Map<string, DatabaseSync>();

const EXCLUSIVE = "PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE";
const SHARED = "BEGIN; SELECT * FROM sqlite_schema";

export const isLockError = (error: unknown): boolean => /database is locked/.test(messageOf(error));

/** False when another process has it. Any number of processes can hold a `shared` one together. */
export function acquireLock(path: string, { shared = false } = {}): boolean {
  if (!existsSync(path)) closeSync(openSync(path, "a", PRIVATE_FILE));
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

function tryLock(path: string, sql: string): DatabaseSync | undefined {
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
