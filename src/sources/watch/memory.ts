/** Marks files as seen, so that they do not fire, when a watch is added, renamed or changed, or a disk is mounted. */
import type { StoredWatch } from "../../store/sources.ts";
import type { Store } from "../../store/store.ts";
import { DAY } from "../../text/duration.ts";
import { stampOf, touchedAt } from "./contents.ts";
import { type Scan, scan } from "./scan.ts";

/** How long a watch, a file or a webhook is remembered once it has gone, in case it comes back. */
export const KEEP_REMOVED = 30 * DAY;

/** Brings the stored watches in line with `globs`, which has those in force by harness. */
export function armWatches(
  { sources }: Store,
  globs: Map<string, string>,
  mayReturn: (harness: string) => boolean,
  now: number,
): void {
  sources.forgetWatched(now - KEEP_REMOVED);
  for (const watch of sources.watches().values()) {
    if (globs.has(watch.harness) || watch.leftAt !== null || mayReturn(watch.harness)) continue;
    sources.putWatch({ ...watch, leftAt: now });
    // A harness that comes with the glob of one that goes has been renamed, and takes over its unseen files.
    const heir = [...globs.keys()].find((name) => globs.get(name) === watch.glob && !sources.watches().has(name));
    if (heir) sources.renameWatch(watch.harness, heir);
  }
  const stored = sources.watches();
  for (const [harness, glob] of globs) {
    const earlier = stored.get(harness);
    if (earlier?.glob === glob) sources.putWatch({ ...earlier, leftAt: null });
    else {
      // The existing files are marked as seen, except those that the earlier glob matched too, which may have yet to fire.
      const [watched, { files, folder }] = [earlier && scan(earlier.glob).files, scan(glob)];
      sources.putWatch({ harness, glob, folder, beganAt: now, leftAt: null });
      for (const [path, stats] of files)
        if (!watched?.has(path)) sources.putFile(harness, path, { stamp: stampOf(stats) });
    }
  }
}

/** Another folder has taken the place of the watched one, as at a mount. Its files that are older than the watch fire nothing. */
export function noteOtherFolder({ sources }: Store, watch: StoredWatch, { files, folder }: Scan): void {
  sources.putWatch({ ...watch, folder });
  for (const [path, stats] of files)
    if (touchedAt(path, stats) < watch.beganAt && !sources.file(watch.harness, path))
      sources.putFile(watch.harness, path, { stamp: stampOf(stats) });
}
