import type { Rate } from "../../config/webhook.ts";

/** A token bucket: a whole period's events may come at once, and room returns evenly. The rate may change between calls. */
export class RateLimit {
  #used = 0;
  #usedAt = 0;

  /** How long until there is room for one more. 0 is now. */
  waitMs(rate: Rate, now: number): number {
    return (Math.max(0, this.#level(rate, now) + 1 - rate.count) * rate.perMs) / rate.count;
  }

  take(rate: Rate, now: number): void {
    this.#used = this.#level(rate, now) + 1;
    this.#usedAt = now;
  }

  #level({ count, perMs }: Rate, now: number): number {
    return Math.max(0, Math.min(count, this.#used) - ((now - this.#usedAt) * count) / perMs);
  }
}
