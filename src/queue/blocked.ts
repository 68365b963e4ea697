/** What keeps a task from starting, however much room there is. */

import { advice } from "../alerts/raise.ts";
import { checkoutKey } from "../config/forge.ts";
import type { OneShot } from "../config/model.ts";
import { isReply } from "../model/continuation.ts";
import type { SkipReason } from "../model/reasons.ts";
import type { Run, Trigger } from "../model/run.ts";
import { isByHand } from "../model/run.ts";
import type { Task } from "../model/task.ts";
import { notBeforeOf } from "../model/task.ts";
import type { Allowance } from "../run/assignment.ts";
import { isOpen, nextChange } from "../schedule/hours.ts";
import type { Standing } from "../store/standings.ts";
import type { Store } from "../store/store.ts";
import { localDay, localTime } from "../text/time.ts";
import { plural } from "../text/words.ts";
import { periodAllowance, periodAllowances } from "./budget.ts";
import { heldUntil, type Wait } from "./holds.ts";
import { reserveBlock, reservesOf } from "./quota.ts";
import type { Snapshot } from "./transaction.ts";
export interface Block {
  reason: SkipReason;
  message: string;
}

export interface Facts {
  now: number;
  harness: OneShot;
  trigger: Trigger;
  /** Whether the run is by hand, or is a retry of one that was. */
  beganByHand: boolean;
  standing: Standing;
  heldUntil: number | null;
  /** Why `quota_reserve` leaves it no agent, and until when. */
  reserved: string | null;
  /** Why its forge is out of reach. */
  outage: string | null;
  allowance: Allowance | null;
  startsToday: number;
  /** The run that waits for an outside fault to pass, and that the other waiting tasks of its lane stay behind. */
  behindFault: number | null;
  /** The branches that count towards `max_unreviewed`, and the runs under way that may leave one. Null when it does not apply. */
  unreviewed: { waiting: number; coming: number } | null;
}

export function blockedBy(facts: Facts): Block | null {
  const { now, harness, trigger, standing, heldUntil, allowance, unreviewed } = facts;
  if (!isByHand(trigger)) {
    const resume = `\`${advice("resume", harness.name)}\` lifts it`;
    if (standing.paused === "manual") return { reason: "paused", message: `paused by hand; ${resume}` };
    if (standing.paused === "own_files")
      return { reason: "paused", message: `paused, since its runs seem to write the files that fire it; ${resume}` };
    // One task a day gets through, with its retries, to find out whether the fault has passed.
    if (standing.paused === "failures" && trigger !== "retry" && localDay(now) === localDay(standing.pausedAt ?? now)) {
      return { reason: "paused", message: `paused after ${plural(standing.failures, "failure")} in a row; ${resume}` };
    }
    if (heldUntil !== null) return { reason: "held", message: `a usage limit holds it until ${localTime(heldUntil)}` };
  }
  if (!facts.beganByHand && facts.reserved !== null) return { reason: "held", message: facts.reserved };
  if (!facts.beganByHand && facts.outage !== null) return { reason: "held", message: facts.outage };
  const hours = harness.operatingHours;
  if (!facts.beganByHand && hours !== null && !isOpen(hours, now)) {
    const message = `it is outside operating_hours until ${localTime(nextChange(hours, now))}`;
    return { reason: "outside_hours", message };
  }
  if (allowance && allowance.leftUsd <= 0)
    return { reason: "budget", message: `${allowance.cap} is used up for ${allowance.period}` };
  if (facts.startsToday >= (harness.maxRunsPerDay ?? Infinity))
    return { reason: "budget", message: `max_runs_per_day = ${harness.maxRunsPerDay} is used up for today` };
  if (facts.behindFault !== null)
    return { reason: "held", message: `run ${facts.behindFault} is waiting for a fault to be mended` };
  if (unreviewed && unreviewed.waiting + unreviewed.coming >= (harness.maxUnreviewed ?? Infinity)) {
    const more = unreviewed.coming > 0 ? `, and ${unreviewed.coming} under way` : "";
    const message = `${plural(unreviewed.waiting, "run")} of it waiting for \`harness review\`${more}`;
    return { reason: "unreviewed", message };
  }
  return null;
}

/** The facts for a task that has yet to be made. */
export function factsFor(snapshot: Snapshot, harness: OneShot, trigger: Trigger): Facts {
  const { store, now } = snapshot;
  const { name, maxRunsPerDay } = harness;
  const standing = store.standings.get(name);
  // A run is counted only once it has begun, and several may be about to.
  const isCounted = maxRunsPerDay !== null || standing.paused === "failures";
  const starting = isCounted
    ? store.runs.active(name).filter((run) => run.outcome === "running" && !run.hasFolder)
    : [];
  const poll = harness.pullRequest ? store.forges.lastPoll(checkoutKey(harness)) : undefined;
  return {
    now,
    harness,
    trigger,
    beganByHand: isByHand(trigger),
    standing: starting.some((run) => !isByHand(run.trigger)) ? { ...standing, pausedAt: now } : standing,
    heldUntil: heldUntil(harness, store.holds.all(), now),
    reserved: reserveBlock(snapshot, harness)?.message ?? null,
    outage: poll?.downUntil && now < poll.downUntil ? poll.problem : null,
    allowance: periodAllowance(snapshot, harness),
    startsToday: maxRunsPerDay === null ? 0 : store.spend.startsOf(localDay(now), name) + starting.length,
    behindFault: null,
    unreviewed: null,
  };
}

/** What keeps a queued task from starting now. */
export function blockOn(snapshot: Snapshot, harness: OneShot, task: Task): Block | null {
  const { store, now } = snapshot;
  // A publishing run starts no agent, and so spends nothing.
  if (task.run.trigger === "publish") return null;
  const facts = {
    ...factsFor(snapshot, harness, countedAs(store, task.run)),
    beganByHand: beganByHand(store, task.run),
  };
  if (task.whenBlocked === "skip") return blockedBy(facts);
  const isPutOff = (other: Task): boolean => other.lane === task.lane && notBeforeOf(other) > now;
  const behindFault = store.tasks.queuedFor(harness.name, "fault").find(isPutOff)?.run.id ?? null;
  return blockedBy({ ...facts, behindFault, unreviewed: unreviewedBefore(store, harness, task) });
}

/** Only the `max_unreviewed` rule, for a task that would be skipped. Call it once git has said which branches still wait. */
export function blockByReview(snapshot: Snapshot, harness: OneShot, task: Task): Block | null {
  const unreviewed = unreviewedBefore(snapshot.store, harness, task);
  // The run has had its turn already, so nothing else is held against it.
  const free = { ...factsFor(snapshot, harness, "manual"), allowance: null, startsToday: 0 };
  return blockedBy({ ...free, unreviewed });
}

/** Each cap that keeps the harness from starting, even by hand, and when it ceases to. */
export function usedUpCaps(snapshot: Snapshot, harness: OneShot): { message: string; until: number }[] {
  const caps = periodAllowances(snapshot, harness)
    .filter((each) => each.leftUsd <= 0)
    .map((each) => ({ allowance: each, startsToday: 0, until: each.renewsAt }));
  const starts =
    harness.maxRunsPerDay === null ? [] : [{ allowance: null, until: new Date(snapshot.now).setHours(24, 0, 0, 0) }];
  return [...caps, ...starts].flatMap(({ until, ...cap }) => {
    const block = blockedBy({ ...factsFor(snapshot, harness, "manual"), ...cap });
    return block ? { message: block.message, until } : [];
  });
}

/** What keeps agents from the run: every hold and, unless a person asked for it, its harness's reserves. */
export function waitsFor(snapshot: Snapshot, harness: OneShot, run: Run): Wait[] {
  const { store } = snapshot;
  return [...store.holds.all(), ...(beganByHand(store, run) ? [] : reservesOf(snapshot, harness))];
}

function beganByHand(store: Store, run: Run): boolean {
  const earlier = run.retryOf === null ? undefined : store.runs.get(run.retryOf);
  return earlier ? beganByHand(store, earlier) : isByHand(countedAs(store, run));
}

/** A reply from a forge is not by hand: pauses, holds and reserves keep it back. */
function countedAs({ messages }: Store, { id, task, trigger }: Run): Trigger {
  const last =
    trigger === "reply" ? messages.of(task).findLast((each) => isReply(each) && each.after <= id) : undefined;
  return last && last.from !== "user" ? "issue" : trigger;
}

function unreviewedBefore(store: Store, harness: OneShot, { run, workedRun }: Task): Facts["unreviewed"] {
  // A continuing task adds no branch, and would wait for ever: its own branch cannot be reviewed until it has run.
  if (harness.maxUnreviewed === null || workedRun !== null || isByHand(run.trigger) || run.trigger === "retry")
    return null;
  // Branches that were cut short must not keep back the release that is to finish the work.
  const counts = ({ reason }: Run): boolean =>
    run.trigger !== "release" || (reason !== "usage_limit" && reason !== "needs_login");
  // Of two runs that have started, the earlier goes on.
  const isAhead = (other: Run): boolean =>
    other.outcome === "running" && other.replyTo === null && (run.outcome === "queued" || other.id < run.id);
  return {
    waiting: store.runs.waiting().filter((each) => each.harness === harness.name && counts(each)).length,
    coming: store.runs.active(harness.name).filter(isAhead).length,
  };
}
