import type { Harness, Settings } from "../config/model.ts";
import { type AlertEvent, routesOf } from "../config/notify.ts";
import { flagsOf, proofView } from "../model/flags.ts";
import type { AlertKind } from "../store/alerts.ts";
import type { Store } from "../store/store.ts";
import { shellWords } from "../text/plain.ts";
import { type Alert, type AlertFacts, alertOf } from "./alert.ts";

export interface AlertRaised {
  type: "alert";
  alert: Alert;
}

/** What raising an alert needs of the store transaction that it is part of. */
export interface AlertTransaction {
  store: Store;
  settings: Settings;
  now: number;
  /** This process, as the owner of what it queues, starts and sends. */
  owner: string;
  /** Undefined for one that has left the config. */
  harnessOf(name: string): Harness | undefined;
  emit(event: AlertRaised): void;
}

export type AlertEvents = [AlertEvent, ...AlertEvent[]];

/** A command for the user to run next. */
export const advice = (...words: (string | number)[]): string => shellWords(["harness", ...words.map(String)]);

/** A clock that was set back does not prolong a cooldown. */
export const isCoolingDown = (sentAt: number | undefined, now: number, cooldownMs: number): boolean =>
  sentAt !== undefined && sentAt <= now && now - sentAt < cooldownMs;

/** Whether the user wants to be sent the event: by the harness's own `notify`, or else by `[notify] events`. */
export function isWanted(tx: AlertTransaction, harness: string, event: AlertEvent): boolean {
  return (tx.harnessOf(harness)?.notifyEvents ?? tx.settings.notify.events).includes(event);
}

/**
 * Raises one alert, as the first of `events` that the user wants: a failure that pauses its harness is `paused`, or
 * `failed` to someone who only listens for that. It is posted in the same transaction as its cause, so a crash cannot lose it.
 * Returns false when it is held back, which no cooldown does to one that `isUnique`.
 */
export function raise(
  tx: AlertTransaction,
  events: AlertEvents,
  facts: AlertFacts,
  { isUnique = false } = {},
): boolean {
  const { store, now, settings } = tx;
  const harness = facts.harness ?? "";
  const wanted = events.find((event) => isWanted(tx, harness, event));
  const event = wanted ?? events[0];
  // A success has no cooldown.
  const kind = event === "success" || isUnique ? null : { harness, topic: `${event} ${facts.reason ?? ""}` };

  if (kind) {
    if (isCoolingDown(store.alerts.lastSent(harness, kind.topic), now, settings.notify.cooldownMs)) return false;
    // Once told that all is well, the user must hear of the next failure at once.
    if (event === "recovered") store.alerts.endCooldowns(harness);
    // For an alert that is only shown. The delivery of one that is sent starts the cooldown afresh.
    store.alerts.markSent(harness, kind.topic, now);
  } else if (!wanted && !isUnique) return false;

  const run = facts.run_id ? store.runs.get(facts.run_id) : undefined;
  const details = { branch: run?.branch, cost_usd: run?.costUsd, workdir: tx.harnessOf(harness)?.workdir };
  const alert = alertOf(event, { ...details, ...(run && { flags: flagsOf(run), ...proofView(run) }), ...facts }, now);
  if (wanted) post(tx, alert, kind);
  tx.emit({ type: "alert", alert });
  return true;
}

/** Puts the alert in the outbox of each route. `kind` is null for one that has no cooldown. */
export function post(
  { store: { alerts }, settings: { notify }, owner }: AlertTransaction,
  alert: Alert,
  kind: AlertKind | null,
): void {
  for (const route of routesOf(notify)) {
    // An alert of this kind still waits on the route, and its cooldown starts only once it is delivered.
    if (kind && notify.cooldownMs > 0 && alerts.isWaiting(route, kind)) continue;
    // One process has all the alerts of a route that is failing, so that they keep their order and its Retry-After.
    alerts.post(alerts.retrierOf(route) ?? owner, route, JSON.stringify(alert), kind);
  }
}
