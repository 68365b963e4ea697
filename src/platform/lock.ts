import { closeSync, existsSync, openSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { messageOf } from "../text/errors.ts";
import { PRIVATE_FILE } from "./files.ts";

// A handle that is garbage-collected gives up its lock without a word.
const held = new Set<DatabaseSync>();

/** Takes a lock that lasts until this process ends, however it ends. False when another process has it. */
export function acquireLock(path: string): boolean {
  if (!existsSync(path)) closeSync(openSync(path, "a", PRIVATE_FILE));
  const handle = new DatabaseSync(path);
  try {
    // The wait lets one of two simultaneous claimants win, where each would otherwise see the other and give up.
    handle.exec("PRAGMA busy_timeout = 200; PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
  } catch (error) {
    handle.close();
    if (/locked|busy/i.test(messageOf(error))) return false;
    throw error;
  }
  held.add(handle);
  return true;
}
