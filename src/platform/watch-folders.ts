import { watch } from "node:fs";
import { ifPossible } from "../text/errors.ts";

const POLL_MS = 500;

/** Calls `cue` when something in one of the folders may have changed. Returns a function that stops it. */
export function watchFolders(folders: string[], cue: () => void): () => void {
  // Deno's watcher opens the files that it reports. Closing one drops this process's locks on it, the store's included.
  if (typeof Bun === "undefined") {
    const timer = setInterval(cue, POLL_MS);
    return () => clearInterval(timer);
  }
  // A folder may be missing, or the system out of watches.
  const watchers = folders.flatMap((folder) => ifPossible(() => watch(folder, cue).on("error", () => {})) ?? []);
  return () => {
    for (const watcher of watchers) watcher.close();
  };
}
