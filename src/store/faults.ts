/** What can go wrong with the store, and what to do about it. */
import { setTimeout as sleep } from "node:timers/promises";
import { isLockError } from "../platform/lock.ts";
import { SECOND } from "../text/duration.ts";
import { messageOf } from "../text/errors.ts";

/** How long another process may hold the write lock before that is a fault. */
export const LOCK_PATIENCE = 10 * SECOND;

export interface StoreFault {
  remedy: string;
  /** Whether it is worth waiting for, since it can end without the store being replaced. */
  mayPass: boolean;
}

const FAULTS: [RegExp, StoreFault][] = [
  [/is locked/, { remedy: "end the program that holds harness.db locked, such as an sqlite3 shell", mayPass: true }],
  [/is full|ENOSPC|EDQUOT/, { remedy: "free some disk space", mayPass: true }],
  [/I\/O error|EIO/, { remedy: "check that the disk has room and is sound", mayPass: true }],
  [/readonly|EROFS|EACCES|EPERM/, { remedy: "make the state folder writable", mayPass: false }],
  [
    /malformed|not a database|no such (table|column)|not a Harness store/,
    { remedy: "stop serve, then restore harness.db from a backup or move it away", mayPass: false },
  ],
];

export function diagnose(error: unknown): StoreFault {
  return (
    FAULTS.find(([pattern]) => pattern.test(messageOf(error)))?.[1] ?? {
      remedy: "look at the state folder, and restart serve",
      mayPass: false,
    }
  );
}

/** Tries `write` again while another process holds the lock, without blocking this one. The first try is made at once. */
export async function whenUnlocked<T>(write: () => T): Promise<T> {
  for (const deadline = performance.now() + LOCK_PATIENCE; ; await sleep(50)) {
    try {
      return write();
    } catch (error) {
      if (!isLockError(error) || performance.now() > deadline) throw error;
    }
  }
}
