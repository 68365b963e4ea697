import { alertOf } from "../alerts/alert.ts";
import { type AlertRaised, advice, isCoolingDown } from "../alerts/raise.ts";
import type { Sender } from "../alerts/sender.ts";
import type { Settings } from "../config/model.ts";
import { routesOf } from "../config/notify.ts";
import { isLockError } from "../platform/lock.ts";
import { diagnose, LOCK_PATIENCE } from "../store/faults.ts";
import { messageOf } from "../text/errors.ts";

export interface HealthParts {
  folder: string;
  sender: Sender;
  notify(): Settings["notify"];
  now(): number;
  emit(event: AlertRaised): void;
}

/** Whether the store takes writes. Each change of that is an alert, which cannot go through the store and so waits in memory. */
export class StoreHealth {
  /** Why it does not. */
  error: string | null = null;
  readonly #parts: HealthParts;
  readonly #sentAt = new Map<string, number>();
  #failingSince = Infinity;
  #remedy = "";

  constructor(parts: HealthParts) {
    this.#parts = parts;
  }

  failed(error: unknown): void {
    this.#failingSince = Math.min(this.#failingSince, performance.now());
    // Other processes take the lock all the time.
    if (isLockError(error) && performance.now() - this.#failingSince < LOCK_PATIENCE) return;
    const { remedy } = diagnose(error);
    const isNews = this.error === null || remedy !== this.#remedy;
    this.error = messageOf(error);
    this.#remedy = remedy;
    const summary = `cannot write the store in ${this.#parts.folder}, so nothing will start until it can: ${this.error}`;
    if (isNews) this.alert("failed", summary, remedy);
  }

  worked(): void {
    this.#failingSince = Infinity;
    if (this.error === null) return;
    this.error = null;
    this.alert("recovered", "the store can be written again", advice("digest"));
  }

  alert(event: "failed" | "recovered", summary: string, next: string): void {
    const { sender, notify, emit } = this.#parts;
    const now = this.#parts.now();
    const alert = alertOf(event, { harness: null, reason: "store", summary, next }, now);
    emit({ type: "alert", alert });
    if (isCoolingDown(this.#sentAt.get(next), now, notify().cooldownMs)) return;
    // Once told that all is well, the user must hear of the next failure at once.
    if (event === "recovered") this.#sentAt.clear();
    this.#sentAt.set(next, now);
    if (!notify().events.includes(event)) return;
    for (const route of routesOf(notify())) sender.send(route, { alert, raisedAt: now, failed: null });
  }
}
