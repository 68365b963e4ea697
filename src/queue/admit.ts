/** Whether a run may go ahead. Pure: `submit.ts` gathers the facts and writes the answer down. */

import { advice } from "../alerts/raise.ts";
import type { OneShot } from "../config/model.ts";
import type { SkipReason } from "../model/reasons.ts";
import { isByHand, type Run, type Trigger } from "../model/run.ts";
import type { Allowance } from "../run/assignment.ts";
import { isOpen, nextChange } from "../schedule/hours.ts";
import type { Standing } from "../store/standings.ts";
import { localDay, localTime } from "../text/time.ts";
import { plural } from "../text/words.ts";

export interface Refusal {
  reason: SkipReason;
  message: string;
}

export interface Brakes {
  now: number;
  standing: Standing;
  heldUntil: number | null;
  allowance: Allowance | null;
  startsToday: number;
}

export function refusalBy(brakes: Brakes, harness: OneShot, trigger: Trigger): Refusal | null {
  const { now, standing, heldUntil, allowance, startsToday } = brakes;
  if (!isByHand(trigger)) {
    const resume = `\`${advice("resume", harness.name)}\` lifts it`;
    if (standing.paused === "manual") return { reason: "paused", message: `paused by hand; ${resume}` };
    // One firing a day gets through, with its retries, to find out whether the fault has passed.
    if (standing.paused === "failures" && trigger !== "retry" && localDay(now) === localDay(standing.pausedAt ?? now)) {
      return { reason: "paused", message: `paused after ${plural(standing.failures, "failure")} in a row; ${resume}` };
    }
    if (heldUntil !== null) return { reason: "held", message: `a usage limit holds it until ${localTime(heldUntil)}` };
    const hours = harness.operatingHours;
    if (hours !== null && !isOpen(hours, now))
      return {
        reason: "outside_hours",
        message: `it is outside operating_hours until ${localTime(nextChange(hours, now))}`,
      };
  }
  if (allowance && allowance.leftUsd <= 0)
    return { reason: "budget", message: `${allowance.cap} is used up for ${allowance.period}` };
  if (startsToday >= (harness.maxRunsPerDay ?? Infinity))
    return { reason: "budget", message: `max_runs_per_day = ${harness.maxRunsPerDay} is used up for today` };
  return null;
}

/** What becomes of a new firing, given the harness's queued and running records. */
export function overlapOf(
  active: Run[],
  harness: OneShot,
  { trigger, input = null }: { trigger: Trigger; input?: string | null },
): Refusal | { replaces: Run[] } {
  const isRetry = (run: Run): boolean =>
    run.outcome === "queued" && (run.trigger === "retry" || (run.trigger === "release" && run.place !== null));
  // Someone who runs it by hand need not wait for a retry, and takes the place of one that has the same work to do.
  const overtaken = trigger === "manual" ? active.filter(isRetry) : [];
  const outdated = overtaken.filter((run) => run.input === input);
  const others = active.filter((run) => !overtaken.includes(run));
  const blocker = others.at(-1);
  const surplus = others.length + 1 - harness.maxParallel;

  if (!blocker || surplus <= (harness.onOverlap === "queue" ? 1 : 0)) return { replaces: outdated };
  // Replacing a retry would keep the firing from ever counting as failed. Those on their way out go first, then the oldest.
  const replaceable = others
    .filter((run) => !isRetry(run))
    .sort((a, b) => Number(!a.stopRequest) - Number(!b.stopRequest));
  if (harness.onOverlap === "replace" && replaceable.length >= surplus)
    return { replaces: [...outdated, ...replaceable.slice(0, surplus)] };
  const doing = isRetry(blocker) ? "waiting to retry" : `still ${blocker.outcome}`;
  const limit = harness.maxParallel > 1 ? `max_parallel = ${harness.maxParallel} is reached, and ` : "";
  return { reason: "overlap", message: `${limit}run ${blocker.id} is ${doing}` };
}
