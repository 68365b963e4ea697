import { watch } from "node:fs";
import type { Store } from "../store/store.ts";
import { SECOND } from "../text/duration.ts";

const SHORT = SECOND;
/** Timers do not count time asleep, so this is also how late serve can be in noticing that the machine has woken. */
const LONG = 15 * SECOND;

/**
 * How long serve may wait when nothing is due. Other processes change the store, and die while they own records, so it
 * looks often while anything is going on, and is woken from a long nap by a write in the state folder.
 */
export class Naps {
  readonly #store: Store;
  #stirredAt = performance.now();
  #isWatching = true;
  #isLong = false;

  constructor(store: Store, wake: () => void) {
    this.#store = store;
    const giveUp = (): void => {
      this.#isWatching = false;
    };
    try {
      watch(store.folder, () => {
        this.#stirredAt = performance.now();
        if (this.#isLong) wake();
      })
        .on("error", giveUp)
        .unref();
    } catch {
      giveUp();
    }
  }

  /** For after a look that failed. */
  short(): number {
    this.#isLong = false;
    return SHORT;
  }

  next(): number {
    // A write is seen before its transaction commits.
    if (!this.#isWatching || performance.now() - this.#stirredAt < 3 * SHORT) return this.short();
    if (this.#store.runs.owners().length > 0 || this.#store.alerts.outbox().length > 0) return this.short();
    this.#isLong = true;
    return LONG;
  }
}
