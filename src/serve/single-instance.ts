import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { makePrivateFolder, PRIVATE_FILE } from "../platform/files.ts";
import { acquireLock } from "../platform/lock.ts";
import { UserError } from "../text/errors.ts";

/** Makes this the one serve of the state folder, for as long as it lives. */
export function claimStateFolder(folder: string): void {
  makePrivateFolder(folder);
  // The lock is the truth; this file only lets a refusal name its holder.
  const pidFile = join(folder, "serve.pid");
  if (acquireLock(join(folder, "serve.lock"))) writeFileSync(pidFile, `${process.pid}\n`, { mode: PRIVATE_FILE });
  else {
    const pid = readFileSync(pidFile, { encoding: "utf8", flag: "a+" }).trim() || "unknown";
    throw new UserError(`serve is already running on ${folder} (pid ${pid}). \`harness daemon stop\` stops it`);
  }
}
