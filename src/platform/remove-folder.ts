import { chmod, readdir, rm } from "node:fs/promises";
import { join } from "node:path";

/** Deletes a folder with all in it, read-only parts too: Go, for one, leaves its caches so. */
export async function removeFolder(path: string): Promise<void> {
  const remove = (): Promise<void> => rm(path, { recursive: true, force: true });
  await remove().catch(() => makeWritable(path).then(remove));
}

/** Symlinks are not followed. */
async function makeWritable(folder: string): Promise<void> {
  await chmod(folder, 0o700).catch(() => {});
  for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
    if (entry.isDirectory()) await makeWritable(join(folder, entry.name));
  }
}
