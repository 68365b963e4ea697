import { accessSync, constants, fstatSync, lstatSync, readSync, type Stats } from "node:fs";
import { LARGEST_PAYLOAD } from "../../config/webhook.ts";
import { lastChange, MIB, openFile } from "../../platform/files.ts";
import { abbreviateHome, canonical } from "../../platform/paths.ts";
import { codeOf } from "../../text/errors.ts";
import { cannotRead } from "./scan.ts";

/** What tells one version of a file from the next. Not its inode or its ctime, which a remount or a chmod changes. */
export const stampOf = ({ size, mtimeMs }: Stats): string => `${size} ${Math.floor(mtimeMs)}`;

/** File times may run a few milliseconds behind `Date.now()`. */
export const CLOCK_SLACK_MS = 20;

/** The latest time at which the file, or the link to it, may have been written or moved. A mount changes neither's ctime. */
export const touchedAt = (path: string, stats: Stats): number =>
  Math.max(lastChange(stats).to, lastChange(lstatSync(path, { throwIfNoEntry: false }) ?? stats).to) + CLOCK_SLACK_MS;

export type Contents = { kind: "read"; bytes: Uint8Array } | { kind: "changed" } | { kind: "problem"; problem: string };

/** Why the file cannot be a payload, as far as that shows without opening it. */
export function contentProblem(path: string, { size }: Stats, stateFolder: string): string | undefined {
  const shown = abbreviateHome(path);
  if (size > LARGEST_PAYLOAD) return `${shown} is over the limit of ${LARGEST_PAYLOAD / MIB} MiB`;
  // Closing a file drops this process's locks on it.
  if (canonical(path).startsWith(`${canonical(stateFolder)}/`)) return `${shown} is in Harness's own state folder`;
  try {
    accessSync(path, constants.R_OK);
    return undefined;
  } catch (error) {
    return codeOf(error) === "ENOENT" ? undefined : cannotRead(path, error);
  }
}

/** The bytes of the version that `seen` describes. */
export function contentsOf(path: string, seen: Stats, stateFolder: string): Contents {
  const problem = contentProblem(path, seen, stateFolder);
  if (problem) return { kind: "problem", problem };
  try {
    // By now it may be a FIFO, and opening one waits for a writer.
    using file = openFile(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const bytes = Buffer.alloc(seen.size);
    const isWhole = fstatSync(file.fd).isFile() && (seen.size === 0 || readSync(file.fd, bytes) === seen.size);
    return isWhole && stampOf(fstatSync(file.fd)) === stampOf(seen) ? { kind: "read", bytes } : { kind: "changed" };
  } catch (error) {
    return codeOf(error) === "ENOENT" ? { kind: "changed" } : { kind: "problem", problem: cannotRead(path, error) };
  }
}
