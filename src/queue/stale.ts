import { advice, raise } from "../alerts/raise.ts";
import type { OneShot } from "../config/model.ts";
import type { Freshness } from "../store/alerts.ts";
import { formatDuration, MINUTE } from "../text/duration.ts";
import type { Moment, Transact, Transaction } from "./transaction.ts";

const staleAt = ({ staleAfterMs }: OneShot, { since }: Freshness): number => since + staleAfterMs;

/** Since when a stale harness has had no success. Null for one that is not stale. */
export function staleSince({ store, now }: Moment, harness: OneShot): number | null {
  const freshness = harness.staleAfterMs > 0 ? store.alerts.freshness(harness.name) : undefined;
  return freshness && staleAt(harness, freshness) <= now ? freshness.since : null;
}

/** Alerts of each harness that passes its `stale_after`, once until it succeeds again. */
export class StaleWatch {
  /** When a harness may next turn stale. A success only makes that later, so until then the store need not be read. */
  next = Infinity;
  readonly #transact: Transact;
  #watched: OneShot[] = [];

  constructor(transact: Transact) {
    this.#transact = transact;
  }

  arm(harnesses: OneShot[]): void {
    this.#watched = harnesses.filter((harness) => harness.staleAfterMs > 0);
    this.next = this.#watched.length > 0 ? -Infinity : Infinity;
  }

  tick(now: number): void {
    if (now < this.next) return;
    this.next = this.#transact((tx) => Math.min(...this.#watched.map((harness) => alertIfStale(tx, harness))));
  }
}

/** Returns when to look again. */
function alertIfStale(tx: Transaction, harness: OneShot): number {
  const { store, now } = tx;
  const { name } = harness;
  const known = store.alerts.freshness(name) ?? { since: now, succeeded: 0, alerted: 0 };
  // A time in the future is from a clock that was wrong, and would put the alert off.
  const freshness = { ...known, since: Math.min(known.since, now) };
  const isStale = staleAt(harness, freshness) <= now;
  const alerted = isStale && (freshness.alerted === 1 || alertOfStale(tx, harness, freshness));
  store.alerts.putFreshness(name, { ...freshness, alerted: alerted ? 1 : 0 });
  if (!isStale) return staleAt(harness, freshness);
  return now + (alerted ? harness.staleAfterMs : MINUTE);
}

function alertOfStale(tx: Transaction, { name }: OneShot, { since, succeeded }: Freshness): boolean {
  const age = formatDuration(tx.now - since);
  tx.store.standings.update(name, { failing: 1 });
  return raise(tx, ["stale"], {
    harness: name,
    summary: `${name} has had no success ${succeeded ? `for ${age}` : `since it was first seen, ${age} ago`}`,
    next: advice("runs", name),
  });
}
