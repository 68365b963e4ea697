/** Copying a folder that somebody else has filled: only its files and folders, and only so much. */
import { constants, type Stats } from "node:fs";
import { copyFile, lstat, mkdir, opendir, utimes } from "node:fs/promises";
import { join } from "node:path";
import { UserError } from "../text/errors.ts";
import { flush, MIB } from "./files.ts";

/** What a file or a folder counts as at the least, which bounds their number too. */
const BLOCK = 4096;

export interface Listing {
  root: string;
  /** By relative path, each folder before what it holds. */
  entries: Map<string, Stats>;
  /** The symlinks, pipes and the like. */
  leftOut: string[];
}

/** No symlink is followed, `root` included. Throws when it holds more than `maxBytes`, or cannot be read. */
export async function listFolder(root: string, maxBytes: number): Promise<Listing> {
  if (!(await lstat(root).catch(() => undefined))?.isDirectory()) throw new UserError("it is no longer a folder");
  const listing: Listing = { root, entries: new Map(), leftOut: [] };
  const folders = [""];
  let bytes = 0;
  for (const folder of folders) {
    for await (const { name } of await opendir(join(root, folder))) {
      const path = join(folder, name);
      const stats = await lstat(join(root, path));
      bytes += Math.max(BLOCK, stats.isFile() ? stats.size : 0);
      if (bytes > maxBytes) throw new UserError(`it holds more than the limit of ${maxBytes / MIB} MiB`);
      if (stats.isDirectory()) folders.push(path);
      if (stats.isDirectory() || stats.isFile()) listing.entries.set(path, stats);
      else listing.leftOut.push(path);
    }
  }
  return listing;
}

/** Makes the private folder `target`. Files keep their modes and times. A `durable` copy is on the disk when this returns. */
export async function copyFolder({ root, entries }: Listing, target: string, { durable = false } = {}): Promise<void> {
  await mkdir(target, { mode: 0o700 });
  for (const [path, stats] of entries) {
    const copy = join(target, path);
    if (stats.isDirectory()) await mkdir(copy, { mode: 0o700 });
    else {
      await copyFile(join(root, path), copy, constants.COPYFILE_FICLONE);
      await utimes(copy, stats.atimeMs / 1000, stats.mtimeMs / 1000);
    }
  }
  if (durable) for (const path of [...entries.keys(), ""]) await flush(join(target, path));
}
