import { setTimeout as sleep } from "node:timers/promises";
import type { RunEvent } from "../run/events.ts";
import type { Definitions, Host } from "../serve/supervisor.ts";
import type { Store } from "../store/store.ts";
import { HOUR } from "../text/duration.ts";
import type { Alert } from "./alert.ts";
import { isCoolingDown } from "./raise.ts";

/** Takes a process's alerts to the notifiers one at a time, so that they arrive in order and a burst starts no crowd. */
export class Courier {
  readonly #store: Store;
  readonly #host: Host;
  readonly #definitions: Definitions;
  readonly #emit: (event: RunEvent) => void;
  /** The cooldowns of the alerts that the store cannot keep. */
  readonly #sentAt = new Map<string, number>();
  #line: Promise<void> = Promise.resolve();
  #waiting = 0;

  constructor(store: Store, host: Host, definitions: Definitions, emit: (event: RunEvent) => void) {
    this.#store = store;
    this.#host = host;
    this.#definitions = definitions;
    this.#emit = emit;
  }

  /** `letter` is the alert's place in the outbox, which it leaves once it has been tried. */
  send(letter: number | null, alert: Alert): void {
    this.#waiting++;
    this.#line = this.#line
      .then(() => this.#deliver(letter, alert))
      // Left in the outbox, it is sent again by the next serve.
      .catch(() => {})
      .finally(() => this.#waiting--);
  }

  /** Sends an alert that is not in the outbox, because the store itself is the trouble. */
  sendUnrecorded(alert: Alert): void {
    const { events, cooldownMs } = this.#definitions.settings.notify;
    const now = this.#host.now();
    this.#emit({ type: "alert", alert, letter: null });
    if (isCoolingDown(this.#sentAt.get(alert.event), now, cooldownMs)) return;
    if (alert.event === "recovered") this.#sentAt.clear();
    this.#sentAt.set(alert.event, now);
    if (events.includes(alert.event)) this.send(null, alert);
  }

  /** Takes over the alerts that a process posted and ended before sending. */
  redeliver(): void {
    for (const { id, owner, payload } of this.#store.alerts.outbox()) {
      if (owner === this.#host.owner || this.#host.isAlive(owner)) continue;
      this.#store.alerts.handOver(id, this.#host.owner);
      this.send(id, JSON.parse(payload) as Alert);
    }
  }

  /** Resolves when every alert so far has been tried. Behind a notifier that hangs, it leaves the rest to the next serve. */
  async delivered(): Promise<void> {
    if (this.#waiting === 0) return;
    const patience = Math.min(2 * this.#definitions.settings.notify.timeoutMs + 1000, HOUR);
    await Promise.race([this.#line, sleep(patience, undefined, { ref: false })]);
  }

  async #deliver(letter: number | null, alert: Alert): Promise<void> {
    for (const fault of await this.#host.deliver(alert, this.#definitions.settings.notify)) {
      const message = `the ${alert.event} alert was not sent: ${fault}`;
      this.#emit({ type: "error", harness: alert.harness ?? undefined, message });
    }
    if (letter !== null) this.#store.alerts.remove(letter);
  }
}
