import {
  accessSync,
  closeSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  readSync,
  renameSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";
import { open, readdir } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, ifPossible, messageOf, UserError } from "../text/errors.ts";

export const MIB = 1024 * 1024;
export const PRIVATE_FILE = 0o600;

/** A file that cannot be used. The message continues a sentence that names the file's role: "does not exist: /x". */
export class FileError extends UserError {
  readonly remedy: string;
  readonly missing: boolean;

  constructor(fault: string, path: string, remedy: string, missing = false) {
    super(`${fault}: ${path}`);
    this.remedy = remedy;
    this.missing = missing;
  }
}

/** Undefined when the path cannot be reached, for whatever reason. */
export const statOf = (path: string): Stats | undefined => ifPossible(() => statSync(path, { throwIfNoEntry: false }));

/** Whether this user may read, write or run it, as `mode` asks. */
export const isAllowed = (path: string | Buffer, mode: number): boolean =>
  ifPossible(() => {
    accessSync(path, mode);
    return true;
  }) ?? false;

/** What a symlink names. Undefined for anything else. */
export const linkAt = (path: string): string | undefined => ifPossible(() => readlinkSync(path));

/** None when the folder cannot be read. */
export const namesIn = (folder: string): string[] => ifPossible(() => readdirSync(folder)) ?? [];

export const pathsIn = (folder: string): string[] => namesIn(folder).map((name) => join(folder, name));

/** Every regular file below a folder, by its path from there. No symlink is followed, and no path that `skips` takes. */
export async function plainFilesIn(folder: string, skips = (_path: string) => false): Promise<string[]> {
  const [found, folders]: [string[], string[]] = [[], [""]];
  for (const below of folders) {
    for (const entry of await readdir(join(folder, below), { withFileTypes: true }).catch(() => [])) {
      const path = join(below, entry.name);
      if (!skips(path) && (entry.isFile() || entry.isDirectory())) (entry.isFile() ? found : folders).push(path);
    }
  }
  return found.sort();
}

/**
 * The span of time in which the file was last written, moved or given other attributes. Deno and some file systems give `ctime`
 * in whole seconds. An `mtime` within that second is then taken for it.
 */
export function lastChange({ ctimeMs, mtimeMs }: Pick<Stats, "ctimeMs" | "mtimeMs">): { from: number; to: number } {
  if (ctimeMs % 1000 !== 0) return { from: ctimeMs, to: ctimeMs };
  const nextSecond = ctimeMs + 1000;
  return mtimeMs > ctimeMs && mtimeMs < nextSecond ? { from: mtimeMs, to: mtimeMs } : { from: ctimeMs, to: nextSecond };
}

/** Differs once any of the files has changed. Both times count: a tool may set `mtime` back, and Deno gives `ctime` in whole seconds. */
export function fingerprintOf(paths: string[]): string {
  return paths
    .map(statOf)
    .map((stats) => (stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs} ${stats.mtimeMs}` : "missing"))
    .join();
}

/** A hand-written UTF-8 file, without its BOM and with LF line ends. Throws `FileError`. */
export function readText(path: string, maxBytes: number, ifTooLarge?: string): string {
  return decodeText(readRegularFile(path, maxBytes, ifTooLarge), path);
}

/** As `readText`, for bytes that have been read from `path`. */
export function decodeText(bytes: Uint8Array, path: string): string {
  const text = ifPossible(() => new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  // No argument or variable can carry a NUL.
  if (text !== undefined && !text.includes("\0")) return text.replaceAll("\r\n", "\n");
  throw new FileError("is not UTF-8 text (is it UTF-16, or another encoding?)", path, "Save it as UTF-8.");
}

export function readRegularFile(path: string, maxBytes: number, ifTooLarge = "Shorten it."): Buffer {
  try {
    const stats = statSync(path);
    if (stats.isDirectory()) throw new FileError("is a directory", path, "Name a file.");
    if (!stats.isFile()) throw new FileError("is not a regular file", path, "Name a regular file.");
    if (stats.size > maxBytes) throw new FileError(`is over the limit of ${maxBytes / MIB} MiB`, path, ifTooLarge);
    return readFileSync(path);
  } catch (error) {
    if (error instanceof FileError) throw error;
    const code = codeOf(error);
    if (code === "ENOENT" || code === "ENOTDIR") {
      throw new FileError("does not exist", path, missingRemedy(path, "Create the file, or name another one."), true);
    }
    const cause = code === "EACCES" ? "permission denied" : (code ?? messageOf(error));
    throw new FileError(`cannot be read (${cause})`, path, "Make it readable by this user.");
  }
}

/** The usual remedy for a missing path, unless the path shows that its author expected a variable to expand. */
export function missingRemedy(path: string, usual: string): string {
  const variable = /\$\{?\w+\}?/.exec(path)?.[0];
  return variable ? `${variable} is not expanded in paths. Write the path out, or start it with ~.` : usual;
}

export function makePrivateFolder(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

/** Writes a private file that a reader sees whole or not at all. */
export function writeAtomically(path: string, text: string): void {
  const draft = `${path}.${process.pid}.tmp`;
  writeFileSync(draft, text, { mode: PRIVATE_FILE });
  renameSync(draft, path);
}

/** Waits until a file, or a folder's list of files, is on the disk. */
export async function flush(path: string): Promise<void> {
  const file = await open(path);
  await file.sync().finally(() => file.close());
}

/** Returns a test of whether the path still names the file that it names now. */
export function sameFileAs(path: string): () => boolean {
  const { ino } = statSync(path);
  // A disk that fails to answer has not shown that the file is gone.
  return () => ifPossible(() => statSync(path, { throwIfNoEntry: false })?.ino === ino) ?? true;
}

/** A file that Harness itself wrote. Undefined when it is missing or damaged. */
export const readJson = <T>(path: string): T | undefined =>
  ifPossible(() => JSON.parse(readFileSync(path, "utf8"))) ?? undefined;

/** A descriptor that `using` closes. */
export function openFile(path: string, flags: string | number = "r"): { fd: number } & Disposable {
  const fd = openSync(path, flags, PRIVATE_FILE);
  return { fd, [Symbol.dispose]: () => closeSync(fd) };
}

/** Up to `length` bytes from `position` on. */
export function readPart(path: string, position: number, length: number, flags?: number): Buffer {
  using file = openFile(path, flags);
  const buffer = Buffer.allocUnsafe(length);
  return buffer.subarray(0, readSync(file.fd, buffer, 0, length, position));
}
