import { alertOf } from "../alerts/alert.ts";
import { deliver } from "../alerts/deliver.ts";
import { Outbox, type OutboxNews } from "../alerts/outbox.ts";
import { type AlertRaised, advice, isCoolingDown } from "../alerts/raise.ts";
import type { Settings } from "../config/model.ts";
import { routesOf } from "../config/notify.ts";
import { isLockError } from "../platform/lock.ts";
import { Alerts } from "../store/alerts.ts";
import { diagnose, LOCK_PATIENCE } from "../store/faults.ts";
import { messageOf } from "../text/errors.ts";

/** The one owner of the alerts about the store. */
const OWNER = "serve";

export interface HealthParts {
  folder: string;
  notify(): Settings["notify"];
  now(): number;
  emit(event: AlertRaised | OutboxNews): void;
}

/** Whether the store takes writes. Each change of that is an alert, which waits in an outbox in memory. */
export class StoreHealth {
  /** Why the store cannot be written; null when it can. */
  error: string | null = null;
  readonly #parts: HealthParts;
  readonly #sentAt = new Map<string, number>();
  /** Made for the first alert, which most serves never raise. */
  #inMemory: { alerts: Alerts; outbox: Outbox } | undefined;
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
    const { notify, emit } = this.#parts;
    const now = this.#parts.now();
    const alert = alertOf(event, { harness: null, reason: "store", summary, next }, now);
    emit({ type: "alert", alert });
    if (isCoolingDown(this.#sentAt.get(next), now, notify().cooldownMs)) return;
    // Once told that all is well, the user must hear of the next failure at once.
    if (event === "recovered") this.#sentAt.clear();
    this.#sentAt.set(next, now);
    if (!notify().events.includes(event)) return;
    this.#inMemory ??= this.#openOutbox();
    const { alerts, outbox } = this.#inMemory;
    for (const route of routesOf(notify())) alerts.post(OWNER, route, JSON.stringify(alert), null);
    outbox.send();
  }

  /** Resolves when the alerts that are due have been tried. */
  async close(): Promise<void> {
    await this.#inMemory?.outbox.close();
  }

  #openOutbox(): { alerts: Alerts; outbox: Outbox } {
    const { now, notify, emit } = this.#parts;
    const alerts = Alerts.inMemory();
    const host = { owner: OWNER, now, isAbsent: () => false, deliver };
    return { alerts, outbox: new Outbox({ alerts, host, notify, emit }) };
  }
}
