/**
 * Each harness has a cache that lasts from run to run. Beside it are a file for each run that uses it, and the
 * time when its size is next checked.
 */
import { rmSync, writeFileSync } from "node:fs";
import { lstat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { MIB, makePrivateFolder, namesIn, pathsIn, plainFilesIn, readJson, statOf } from "../platform/files.ts";
import { sha256 } from "../platform/native.ts";
import { canonical } from "../platform/paths.ts";
import { removeFolder } from "../platform/remove-folder.ts";
import { DAY } from "../text/duration.ts";

const MOST_BYTES = 10 * 1024 * MIB;
const UNUSED = 30 * DAY;
/** A large cache takes seconds to measure, so the next measuring waits this many times as long as the last one took. */
const MEASURING_SHARE = 100;

export const cacheOf = (stateFolder: string, harness: string): string =>
  join(canonical(stateFolder), "caches", sha256(harness).slice(0, 12), "cache");

const ageOf = (path: string): number => Date.now() - (statOf(path)?.mtimeMs ?? 0);

/** Before each step. */
export function useCache(cache: string, runId: number): void {
  makePrivateFolder(cache);
  writeFileSync(join(cache, `../run-${runId}`), "");
}

/** After a run's last step. The last run to leave a cache that is too large empties it. */
export async function leaveCache(cache: string, runId: number): Promise<void> {
  const folder = dirname(cache);
  rmSync(join(folder, `run-${runId}`), { force: true });
  const began = Date.now();
  if (began < (readJson<number>(join(folder, "measure-at")) ?? 0)) return;
  let bytes = 0;
  for (const name of await plainFilesIn(cache)) bytes += (await lstat(join(cache, name))).size;
  const isInUse = namesIn(folder).some((name) => name.startsWith("run-") && ageOf(join(folder, name)) < DAY);
  if (bytes <= MOST_BYTES)
    writeFileSync(join(folder, "measure-at"), `${began + (Date.now() - began) * MEASURING_SHARE}`);
  else if (!isInUse) await removeFolder(folder);
}

export async function removeUnusedCaches(stateFolder: string): Promise<void> {
  for (const folder of pathsIn(join(stateFolder, "caches")))
    if (ageOf(folder) > UNUSED) await removeFolder(folder).catch(() => {});
}
