import type { FailedTries } from "../store/alerts.ts";
import { MINUTE } from "../text/duration.ts";
import { localTime } from "../text/time.ts";
import type { Alert } from "./alert.ts";
import type { Failure } from "./http.ts";
import { afterFailure, backoffLeft, quietLeft } from "./retry.ts";

export const MOST_WAITING = 1000;

/** One alert on its way by one route. */
export interface Delivery {
  alert: Alert;
  raisedAt: number;
  failed: FailedTries | null;
  /** Told how each try went: null when the alert arrived. Never rejects. */
  record?(failed: FailedTries | null): Promise<void>;
}

export interface QueueParts {
  now(): number;
  /** Never rejects. */
  deliver(alert: Alert): Promise<Failure | undefined>;
  emit(event: { type: "error" | "info"; harness?: string; message: string }): void;
}

/** The alerts that wait for one notifier. They go one at a time, oldest first, so a burst starts no crowd. */
export class RouteQueue {
  readonly #parts: QueueParts;
  readonly #waiting = new Set<Delivery>();
  #sending: Promise<void> | undefined;
  #isClosed = false;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(parts: QueueParts) {
    this.#parts = parts;
  }

  add(delivery: Delivery): void {
    this.#waiting.add(delivery);
    if (this.#waiting.size > MOST_WAITING) this.#makeRoom();
    this.#wake();
  }

  /** Lets the round that is under way finish, and starts no other. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#sending;
  }

  #wake(): void {
    clearTimeout(this.#timer);
    if (this.#isClosed || this.#sending || this.#waiting.size === 0) return;
    const now = this.#parts.now();
    const tries = [...this.#waiting].map((delivery) => delivery.failed);
    const waitMs = Math.max(
      Math.min(...tries.map((failed) => backoffLeft(failed, now))),
      ...tries.map((failed) => quietLeft(failed, now)),
    );
    // Timers do not count time asleep, so a long wait is looked at again.
    if (waitMs > 0) this.#timer = setTimeout(() => this.#wake(), Math.min(waitMs, MINUTE)).unref();
    else {
      this.#sending = this.#sendRound().finally(() => {
        this.#sending = undefined;
        this.#wake();
      });
    }
  }

  /**
   * A round starts at the oldest alert, due or not, so that a notifier that is back gets them all in order. Past a
   * failure it tries only those that are due: one alert that is always refused holds up no other.
   */
  async #sendRound(): Promise<void> {
    const { now } = this.#parts;
    let isFailing = false;
    for (const delivery of this.#waiting) {
      if (isFailing && backoffLeft(delivery.failed, now()) > 0) continue;
      const failure = await this.#parts.deliver(withTimeIfLate(delivery, now()));
      if (this.#waiting.has(delivery))
        await this.#note(delivery, failure ? afterFailure(delivery, failure, now()) : null);
      if (failure?.retryAfterMs) return;
      isFailing = failure !== undefined;
    }
  }

  #makeRoom(): void {
    const waiting = [...this.#waiting];
    const dropped = waiting.find(({ alert }) => alert.event === "success") ?? (waiting[0] as Delivery);
    const reason = `more than ${MOST_WAITING} alerts were waiting`;
    void this.#note(dropped, { ...afterFailure(dropped, { reason }, this.#parts.now()), retryAt: null });
  }

  async #note(delivery: Delivery, failed: FailedTries | null): Promise<void> {
    const { alert, failed: before } = delivery;
    const tell = (type: "error" | "info", news: string): void =>
      this.#parts.emit({ type, harness: alert.harness ?? undefined, message: `the ${alert.event} alert ${news}` });
    if (!failed && before) tell("info", `was sent, at try ${before.count + 1}`);
    else if (failed?.retryAt === null) tell("error", `was given up: ${failed.reason}`);
    else if (failed && !before) tell("error", `was not sent, and serve will try again: ${failed.reason}`);

    delivery.failed = failed;
    if (!failed || failed.retryAt === null) this.#waiting.delete(delivery);
    await delivery.record?.(failed);
  }
}

/** A chat shows when a message came, which would otherwise pass for when it happened. */
function withTimeIfLate({ alert, raisedAt }: Delivery, now: number): Alert {
  return now - raisedAt < MINUTE ? alert : { ...alert, text: `${alert.text}\nRaised: ${localTime(raisedAt)}` };
}
