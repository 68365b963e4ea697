/** What the store forgets, and when. */
import type { OneShot } from "../config/model.ts";
import { DAY } from "../text/duration.ts";
import { localDay } from "../text/time.ts";
import type { Snapshot, Transact, Transaction } from "./transaction.ts";

/** A gap this long in the history may be a clock that has jumped ahead. */
const SUSPECT_GAP = 7 * DAY;

/** Forgets one batch of the records older than `history`, with their folders. Returns whether there were any. */
export function pruneHistory(snapshot: Snapshot, transact: Transact): boolean {
  const { store, settings } = snapshot;
  if (settings.historyMs === 0) return false;
  const now = trustedNow(snapshot);
  const old = store.runs.olderThan(now - settings.historyMs);
  if (old.length === 0) return false;
  transact((tx) => {
    for (const { id, task, hasFolder, payloadId } of old) {
      if (hasFolder) tx.discardFolder(id);
      store.runs.delete(id);
      store.tasks.deleteIfEmpty(task);
      store.payloads.deleteIfUnused(payloadId);
    }
    // However short the history, the monthly caps and the digest's chart need their days.
    const cutoff = now - Math.max(settings.historyMs, 32 * DAY);
    store.spend.forgetBefore(localDay(cutoff));
    store.sessions.forgetBefore(cutoff);
  });
  return true;
}

/** A clock that is wrong for a moment must not age the history, so the time after a long gap counts only a day later. */
function trustedNow({ store, now }: Snapshot): number {
  const lastSeen = store.runs.lastChangeBefore(now - DAY) ?? now;
  return now - lastSeen > SUSPECT_GAP ? lastSeen : now;
}

/**
 * Keeps the folders of the harness's last `keep_runs` ended runs, and of runs that an open task needs. Skips are counted
 * apart, or the skips of a harness that polls would push out the logs of its real runs.
 */
export function dropOldFolders(tx: Transaction, harness: OneShot): void {
  const { runs, tasks, payloads } = tx.store;
  const kinds = Map.groupBy(runs.endedWithFolder(harness.name), (run) => run.isSkip);
  for (const old of [...kinds.values()].flatMap((kind) => kind.slice(harness.keepRuns))) {
    if (old.isNeeded) continue;
    runs.update(old.id, { hasFolder: 0 });
    payloads.deleteIfUnused(tasks.get(old.task)?.payloadId ?? null);
    tx.discardFolder(old.id);
  }
}

/** Forgets the pause, failures and cooldowns of each harness that `isRemoved`, so that a new one of its name starts afresh. */
export function forgetRemoved({ store }: Transaction, isRemoved: (name: string) => boolean): void {
  for (const name of store.standings.names().filter(isRemoved)) {
    store.standings.forget(name);
    store.alerts.endCooldowns(name);
  }
  store.alerts.forgetFreshness(isRemoved);
}
