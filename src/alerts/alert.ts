import type { AlertEvent } from "../config/notify.ts";
import { abridge, oneLine } from "../text/plain.ts";
import { rfc3339 } from "../text/time.ts";

/** What a notifier is sent, as JSON. */
export interface Alert {
  event: AlertEvent;
  time: string;
  /** Null for a config error. */
  harness: string | null;
  run_id: number | null;
  reason: string | null;
  /** Which harness and why, in one line. */
  summary: string;
  /** The agent's last words. */
  answer: string | null;
  /** The command to run next. */
  next: string;
  /** All of the above, for a person. */
  text: string;
}

export type AlertFacts = Pick<Alert, "harness" | "summary" | "next"> &
  Partial<Pick<Alert, "run_id" | "reason" | "answer">>;

export function alertOf(event: AlertEvent, facts: AlertFacts, now: number): Alert {
  const { harness, next, run_id = null, reason = null, answer = null } = facts;
  const summary = abridge(oneLine(facts.summary), 600);
  const words = answer && abridge(oneLine(answer), 400);
  const lines = [`harness: ${summary}`, words && !summary.includes(words) && `Last words: ${words}`, `Next: ${next}`];
  return {
    event,
    time: rfc3339(now),
    harness,
    run_id,
    reason,
    summary,
    answer,
    next,
    text: lines.filter(Boolean).join("\n"),
  };
}
