import * as fs from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { makePrivateFolder, PRIVATE_FILE, statOf } from "../../platform/files.ts";
import { abbreviateHome, canonical } from "../../platform/paths.ts";
import { codeOf, messageOf, UserError } from "../../text/errors.ts";
import { readConfigText } from "../document.ts";

export class ChangedOnDisk extends UserError {}

/** A config file exactly as it is, BOM and line ends included. Empty when there is none. */
export function readVerbatim(path: string): string {
  if (!statOf(path)) return "";
  try {
    readConfigText(path);
    return fs.readFileSync(path, "utf8");
  } catch (error) {
    throw new UserError(`the config file ${messageOf(error)}`);
  }
}

/** Checks the mode bits too, since `access` lets root write any file. */
export function isReadOnly(path: string): boolean {
  const stats = statOf(path);
  if (!stats) return false;
  try {
    fs.accessSync(path, fs.constants.W_OK);
    return (stats.mode & 0o222) === 0;
  } catch {
    return true;
  }
}

export interface Replacement {
  path: string;
  expected: string;
  text: string;
}

/** Replaces all of the files or, by putting back those that it has already written, none. */
export function replaceFiles([first, ...rest]: Replacement[]): void {
  if (!first) return;
  replaceFile(first);
  try {
    replaceFiles(rest);
  } catch (error) {
    replaceFile({ path: first.path, expected: first.text, text: first.expected });
    throw error;
  }
}

/** Writes a file that is not there yet, and the folders above it. */
export function createFile(path: string, text: string): void {
  try {
    makePrivateFolder(dirname(path));
    fs.writeFileSync(path, text, { flag: "wx", mode: PRIVATE_FILE });
  } catch (error) {
    throw new UserError(`cannot create ${abbreviateHome(path)} (${codeOf(error) ?? messageOf(error)})`);
  }
}

/** Replaces the file, or the one that it links to, in one step and with its mode, provided that it still holds `expected`. */
function replaceFile({ path, expected, text }: Replacement): void {
  const target = followLink(path);
  // The rename below would replace a read-only file without complaint.
  if (isReadOnly(target))
    throw new UserError(
      `${abbreviateHome(target)} is read-only, so nothing was written. Make it writable and try again`,
    );
  // The dot keeps it from being loaded as a drop-in.
  const draft = join(dirname(target), `.${basename(target)}.${process.pid}.tmp`);
  try {
    writeLike(target, draft, text);
    if (readVerbatim(path) !== expected)
      throw new ChangedOnDisk(`${abbreviateHome(path)} has changed on disk, so nothing was written`);
    fs.renameSync(draft, target);
  } catch (error) {
    if (statOf(draft)) fs.rmSync(draft);
    if (error instanceof UserError) throw error;
    throw new UserError(
      `cannot write ${abbreviateHome(target)} (${codeOf(error) ?? messageOf(error)}); it is unchanged`,
    );
  }
}

/** Follows a link even to a file that is yet to be made. */
function followLink(path: string): string {
  const real = canonical(path);
  const dangles = fs.lstatSync(real, { throwIfNoEntry: false })?.isSymbolicLink();
  return dangles ? canonical(resolve(dirname(real), fs.readlinkSync(real))) : real;
}

function writeLike(model: string, path: string, text: string): void {
  const stats = statOf(model);
  if (!stats) makePrivateFolder(dirname(model));
  const fd = fs.openSync(path, "w", PRIVATE_FILE);
  try {
    fs.writeFileSync(fd, text);
    fs.fsyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
  if (!stats) return;
  const made = fs.statSync(path);
  if (made.uid !== stats.uid || made.gid !== stats.gid) fs.chownSync(path, stats.uid, stats.gid);
  fs.chmodSync(path, stats.mode & 0o7777);
}
