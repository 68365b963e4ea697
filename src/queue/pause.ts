import type { OneShot } from "../config/model.ts";
import type { Store } from "../store/store.ts";
import { heldUntil, liftHolds } from "./holds.ts";

/** Lets nothing but a manual run through until `resume`. A run under way goes on. */
export function pause(store: Store, harness: OneShot, now: number): void {
  store.transaction(() => store.standings.update(harness.name, { paused: "manual", pausedAt: now }));
}

/** Lifts a pause of either kind or, on a harness that is not paused, its account's hold. Returns what it lifted. */
export function resume(store: Store, harness: OneShot, now: number): "pause" | "hold" | null {
  return store.transaction(() => {
    if (store.standings.get(harness.name).paused !== null) {
      store.standings.update(harness.name, { paused: null, pausedAt: null, failures: 0 });
      // Should it fail again, that is news.
      store.alerts.endCooldowns(harness.name);
      return "pause";
    }
    if (heldUntil(harness, store.holds.all(), now) === null) return null;
    liftHolds({ store }, harness, Infinity);
    return "hold";
  });
}
