import { setTimeout as sleep } from "node:timers/promises";
import { type Notify, ROUTES, type Route } from "../config/notify.ts";
import { waitAtMost } from "../platform/wait.ts";
import type { Alerts, FailedTries, UnsentAlert } from "../store/alerts.ts";
import { whenUnlocked } from "../store/faults.ts";
import { HOUR, MINUTE, SECOND } from "../text/duration.ts";
import { ifPossible } from "../text/errors.ts";
import { localTime } from "../text/time.ts";
import { type Alert, parseAlert } from "./alert.ts";
import type { Deliver } from "./deliver.ts";
import { afterFailure, backoffLeft, quietLeft } from "./retry.ts";

export const MOST_WAITING = 1000;

/** An owner that is always absent. */
const NOBODY = "";

export interface OutboxNews {
  type: "error" | "info";
  harness?: string;
  message: string;
}

export interface OutboxParts {
  alerts: Alerts;
  host: { owner: string; now(): number; isAbsent(owner: string): boolean; deliver: Deliver };
  /** As the config has it now, so that a mended URL gets the alerts that wait. */
  notify(): Notify;
  emit(event: OutboxNews): void;
}

/**
 * Sends this process's share of the alerts in the store, where each waits until it has arrived. On a route they go one at
 * a time, so a burst starts no crowd. A route that fails holds up no other.
 */
export class Outbox {
  readonly #parts: OutboxParts;
  readonly #rounds = new Map<Route, Promise<void>>();
  #timer: ReturnType<typeof setTimeout> | undefined;
  #isClosed = false;

  constructor(parts: OutboxParts) {
    this.#parts = parts;
  }

  /** Sends this process's alerts that are due, and those of any that has gone. Throws when the store cannot be written. */
  send(): void {
    const { alerts, host } = this.#parts;
    const owners = this.#isClosed ? [] : alerts.owners();
    if (owners.length === 0) return;
    try {
      for (const owner of owners) if (owner !== host.owner && host.isAbsent(owner)) alerts.handOver(owner, host.owner);
      for (const row of alerts.surplus(host.owner, MOST_WAITING)) this.#giveUp(row);
    } finally {
      this.#startRounds();
    }
  }

  /** As `send`, but never throws. If the store cannot be written, the alerts stay in the outbox. */
  trySend(): void {
    // serve's next tick tries again, and reports the failure.
    ifPossible(() => this.send());
  }

  /** Tries what is due. Retries, and what is behind a notifier that hangs, are left to another process. */
  async close(): Promise<void> {
    const { alerts, host, notify } = this.#parts;
    // Where no serve runs, this is how the alerts that earlier processes left get their retries.
    this.trySend();
    this.#isClosed = true;
    await waitAtMost(Math.min(2 * notify().timeoutMs + SECOND, HOUR), Promise.all(this.#rounds.values()));
    // If the store refuses, the alerts are taken over anyway once this process has ended.
    ifPossible(() => alerts.owners().includes(host.owner) && alerts.handOver(host.owner, NOBODY));
  }

  #startRounds(): void {
    const { alerts, host } = this.#parts;
    let soonestMs = Infinity;
    for (const route of ROUTES.filter((route) => !this.#rounds.has(route))) {
      const waitMs = nextRoundIn(alerts.tries(host.owner, route), host.now());
      if (waitMs > 0) soonestMs = Math.min(soonestMs, waitMs);
      else this.#startRound(route);
    }
    clearTimeout(this.#timer);
    // Timers do not count time asleep, so a long wait is looked at again.
    if (soonestMs < Infinity) this.#timer = setTimeout(() => this.trySend(), Math.min(soonestMs, MINUTE)).unref();
  }

  #startRound(route: Route): void {
    const round = this.#sendRound(route)
      .finally(() => this.#rounds.delete(route))
      .then(() => this.trySend())
      // The store has failed. serve's next tick reports that, and starts another round.
      .catch(() => {});
    this.#rounds.set(route, round);
  }

  /**
   * A round starts at the oldest alert, due or not, so that a notifier that is back gets them all in order. Past a
   * failure it tries only those that are due: one alert that is always refused holds up no other.
   */
  async #sendRound(route: Route): Promise<void> {
    const { alerts, host, notify } = this.#parts;
    let isFailing = false;
    for (const row of alerts.waiting(host.owner, route)) {
      if (isFailing && backoffLeft(row.failed, host.now()) > 0) continue;
      const alert = parseAlert(row.payload);
      const raisedAt = Date.parse(alert.time);
      const failure = await host.deliver(withTimeIfLate(alert, raisedAt, host.now()), route, notify());
      const failed = failure ? afterFailure({ raisedAt, failed: row.failed }, failure, host.now()) : null;
      this.#tell(row, failed);
      await this.#record(row.id, failed);
      if (failed && failed.quietUntil > failed.at) return;
      isFailing = failure !== undefined;
    }
  }

  /** Holds up the route until the store takes the result of a try, since the alert would otherwise be sent again at once. */
  async #record(id: number, failed: FailedTries | null): Promise<void> {
    const { alerts, host } = this.#parts;
    const now = host.now();
    for (; ; await sleep(SECOND, undefined, { ref: false })) {
      try {
        return await whenUnlocked(() => (failed ? alerts.markFailed(id, failed) : alerts.markDelivered(id, now)));
      } catch (error) {
        if (this.#isClosed) throw error;
      }
    }
  }

  #giveUp(row: UnsentAlert): void {
    const at = this.#parts.host.now();
    const reason = `more than ${MOST_WAITING} alerts were waiting`;
    const failed = { count: row.failed?.count ?? 0, reason, at, retryAt: null, quietUntil: at };
    this.#parts.alerts.markFailed(row.id, failed);
    this.#tell(row, failed);
  }

  /** Logs an alert's first failure, and how it ended after one. */
  #tell({ payload, failed: before }: UnsentAlert, failed: FailedTries | null): void {
    const { event, harness } = parseAlert(payload);
    const tell = (type: "error" | "info", news: string): void =>
      this.#parts.emit({ type, harness: harness ?? undefined, message: `the ${event} alert ${news}` });
    if (!failed && before) tell("info", `was sent, at try ${before.count + 1}`);
    else if (failed?.retryAt === null) tell("error", `was given up: ${failed.reason}`);
    else if (failed && !before) tell("error", `was not sent, and serve will try again: ${failed.reason}`);
  }
}

/** The milliseconds until one of a route's alerts is due and its receiver is willing. Infinity when none waits. */
function nextRoundIn(tries: (FailedTries | null)[], now: number): number {
  const dueIn = Math.min(...tries.map((failed) => backoffLeft(failed, now)));
  return Math.max(dueIn, ...tries.map((failed) => quietLeft(failed, now)));
}

/** A chat shows when a message came, which would otherwise pass for when it happened. */
function withTimeIfLate(alert: Alert, raisedAt: number, now: number): Alert {
  return now - raisedAt < MINUTE ? alert : { ...alert, text: `${alert.text}\nRaised: ${localTime(raisedAt)}` };
}
