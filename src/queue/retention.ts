import type { Store } from "../store/store.ts";
import { DAY } from "../text/duration.ts";
import { localDay } from "../text/time.ts";

/** Forgets one batch of the records older than `historyMs`, with their folders. Returns whether there were any. */
export function pruneHistory(store: Store, historyMs: number, now: number): boolean {
  if (historyMs === 0 || store.runs.olderThan(now - historyMs).length === 0) return false;
  store.transaction(() => {
    for (const { id, hasFolder } of store.runs.olderThan(now - historyMs)) {
      if (hasFolder) store.runFolder(id).remove();
      store.runs.delete(id);
    }
    // However short the history, the daily caps and the digest's chart need their days.
    store.spend.forgetBefore(localDay(now - Math.max(historyMs, 31 * DAY)));
  });
  return true;
}
