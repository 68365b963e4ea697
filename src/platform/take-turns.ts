import { closeSync, existsSync, openSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { PRIVATE_FILE } from "./files.ts";
import { isLockError } from "./lock.ts";

/** Runs `work` when no other work, in any process, has the file locked. A process that dies gives up its turn. */
export async function takeTurn<T>(path: string, work: () => Promise<T>): Promise<T> {
  if (!existsSync(path)) closeSync(openSync(path, "a", PRIVATE_FILE));
  const handle = new DatabaseSync(path);
  try {
    while (!tryLock(handle)) await sleep(10 + 40 * Math.random());
    return await work();
  } finally {
    handle.close();
  }
}

function tryLock(handle: DatabaseSync): boolean {
  try {
    handle.exec("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
    return true;
  } catch (error) {
    if (isLockError(error)) return false;
    throw error;
  }
}
