/** When an alert that did not arrive is tried again. */
import type { FailedTries } from "../store/alerts.ts";
import { DAY, doubled, MINUTE, SECOND } from "../text/duration.ts";
import type { Failure } from "./http.ts";

const FIRST_WAIT = 2 * SECOND;
const LONGEST_WAIT = 5 * MINUTE;
/** So that a machine that slept through the day does not give up before its network is back. */
const FEWEST_TRIES = 10;

export function afterFailure(
  { raisedAt, failed }: { raisedAt: number; failed: FailedTries | null },
  { reason, retryAfterMs = 0, isGone }: Failure,
  now: number,
): FailedTries {
  const count = (failed?.count ?? 0) + 1;
  // Discord bans an address that keeps calling a webhook that is gone.
  const askedMs = Math.min(Math.max(retryAfterMs, isGone ? LONGEST_WAIT : 0), DAY);
  const givesUp = now - raisedAt >= DAY && count >= FEWEST_TRIES;
  const waitMs = Math.max(askedMs, doubled(FIRST_WAIT, count - 1, LONGEST_WAIT));
  return { count, reason, at: now, retryAt: givesUp ? null : now + waitMs, quietUntil: now + askedMs };
}

/** A clock that was set back does not prolong a wait. */
const waitUntil = (time: "retryAt" | "quietUntil", failed: FailedTries | null, now: number): number =>
  failed && failed.at <= now ? Math.max(0, (failed[time] ?? Infinity) - now) : 0;

/** The milliseconds until an alert's next try is due. */
export const backoffLeft = (failed: FailedTries | null, now: number): number => waitUntil("retryAt", failed, now);

/** The milliseconds for which the receiver that refused an alert wants to hear of no other either. */
export const quietLeft = (failed: FailedTries | null, now: number): number => waitUntil("quietUntil", failed, now);
