import { watch } from "node:fs";

const POLL_MS = 500;

/** Calls `cue` when something in one of the folders may have changed. Returns a function that stops it. */
export function watchFolders(folders: string[], cue: () => void): () => void {
  // Deno's watcher opens the files that it reports. Closing one drops this process's locks on it, the store's included.
  if (typeof Bun === "undefined") {
    const timer = setInterval(cue, POLL_MS);
    return () => clearInterval(timer);
  }
  const watchers = folders.flatMap((folder) => {
    try {
      return watch(folder, cue).on("error", () => {});
    } catch {
      // The folder is missing, or the system is out of watches.
      return [];
    }
  });
  return () => {
    for (const watcher of watchers) watcher.close();
  };
}
