import type { Settings } from "../config/model.ts";
import type { AlertEvent } from "../config/notify.ts";
import type { Store } from "../store/store.ts";
import { shellWords } from "../text/plain.ts";
import { type Alert, type AlertFacts, alertOf } from "./alert.ts";

/** `outboxId` is null for an alert that is only shown, and not sent. */
export interface AlertRaised {
  type: "alert";
  alert: Alert;
  outboxId: number | null;
}

/** What raising an alert needs of the store transaction that it is part of. */
export interface AlertTransaction {
  store: Store;
  settings: Settings;
  now: number;
  /** This process, as the owner of what it queues, starts and sends. */
  owner: string;
  emit(event: AlertRaised): void;
}

/** A command for the user to run next. */
export const advice = (...words: (string | number)[]): string => shellWords(["harness", ...words.map(String)]);

/** A clock that was set back does not prolong a cooldown. */
export const isCoolingDown = (sentAt: number | undefined, now: number, cooldownMs: number): boolean =>
  sentAt !== undefined && sentAt <= now && now - sentAt < cooldownMs;

/**
 * Raises one alert, as the first of `events` that the user wants: a failure that pauses its harness is `paused`, or
 * `failed` to someone who only listens for that. It is posted in the same transaction as its cause, so a crash cannot lose it.
 * Returns false when it is held back.
 */
export function raise(tx: AlertTransaction, events: [AlertEvent, ...AlertEvent[]], facts: AlertFacts): boolean {
  const { store, now, settings } = tx;
  const { notify } = settings;
  const wanted = events.find((event) => notify.events.includes(event));
  const event = wanted ?? events[0];
  const harness = facts.harness ?? "";

  // Each success is news of its own.
  if (event !== "success") {
    const topic = `${event} ${facts.reason ?? ""}`;
    if (isCoolingDown(store.alerts.lastSent(harness, topic), now, notify.cooldownMs)) return false;
    // Once told that all is well, the user must hear of the next failure at once.
    if (event === "recovered") store.alerts.endCooldowns(harness);
    store.alerts.markSent(harness, topic, now);
  } else if (!wanted) return false;

  const alert = alertOf(event, facts, now);
  const sends = wanted && (notify.command || notify.url);
  tx.emit({ type: "alert", alert, outboxId: sends ? store.alerts.post(tx.owner, JSON.stringify(alert)) : null });
  return true;
}
