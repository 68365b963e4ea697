/** What the store forgets, and when. */
import type { OneShot } from "../config/model.ts";
import type { Run } from "../model/run.ts";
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
    for (const { id, hasFolder, payloadId } of old) {
      if (hasFolder) tx.discardFolder(id);
      store.runs.delete(id);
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
 * Keeps the folders of the harness's last `keep_runs` ended runs, and of those that wait for review. Skips are counted apart, or a
 * harness that polls would lose the log of each run that did something.
 */
export function dropOldFolders(tx: Transaction, harness: OneShot): void {
  // An event may run long after it was given its id. A time that is yet to come is from a clock that was wrong.
  const lastActive = ({ endedAt }: Run): number => (endedAt === null || endedAt > tx.now ? 0 : endedAt);
  const ended = tx.store.runs.withFolder(harness.name).filter((run) => run.endedAt !== null);
  const newestFirst = ended.sort((a, b) => lastActive(b) - lastActive(a));
  const kinds = Map.groupBy(newestFirst, (run) => run.outcome === "skipped");
  for (const old of [...kinds.values()].flatMap((runs) => runs.slice(harness.keepRuns))) {
    if (old.review === "waiting") continue;
    tx.store.runs.update(old.id, { hasFolder: 0 });
    tx.store.payloads.deleteIfUnused(old.payloadId);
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
