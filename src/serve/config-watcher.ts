import { dirname } from "node:path";
import { fingerprintOf, statOf } from "../platform/files.ts";
import { canonical } from "../platform/paths.ts";
import { watchFolders } from "../platform/watch-folders.ts";

/** How long the files must be still before a change counts: editors save in several steps. */
const SETTLE_MS = 150;
/** File times may run a few milliseconds behind `Date.now()`, or a fraction of one ahead. */
const CLOCK_SLACK_MS = 20;

/**
 * Calls back when any of a set of files has changed. It watches folders, since a watch on a file goes silent after one
 * atomic save, and takes their events only as a cue to compare the files themselves.
 */
export class ConfigWatcher {
  readonly #onChange: () => void;
  #paths: string[] = [];
  #stopWatching: (() => void) | undefined;
  #loaded = "";
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  /** Watches these files and folders in place of the earlier ones. They were read no sooner than `readAt`. */
  follow(paths: string[], readAt: number): void {
    this.#stopWatching?.();
    this.#paths = paths;
    const folders = paths.flatMap((path) => [
      dirname(path),
      dirname(canonical(path)),
      ...(statOf(path)?.isDirectory() ? [path] : []),
    ]);
    this.#stopWatching = watchFolders([...new Set(folders)], () => this.check());
    // The fingerprint comes before the look at file times, so that one of the two catches any save.
    const fingerprint = fingerprintOf(this.#paths);
    // A save during the load may not have been read.
    const isRecent = (time = 0): boolean => time >= readAt - CLOCK_SLACK_MS && time <= Date.now() + CLOCK_SLACK_MS;
    const raced = paths.map(statOf).some((stats) => isRecent(stats?.ctimeMs) || isRecent(stats?.mtimeMs));
    this.#loaded = raced ? "" : fingerprint;
    if (raced) this.check();
  }

  check(): void {
    if (this.#timer) return;
    const seen = fingerprintOf(this.#paths);
    if (seen === this.#loaded) return;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      if (fingerprintOf(this.#paths) === seen) this.#onChange();
      else this.check();
    }, SETTLE_MS);
  }
}
