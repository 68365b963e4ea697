/** What follows from the way a record ends: merged skips, retries, streaks, pauses, holds and alerts. */

import type { Agent } from "../agents/invocation.ts";
import type { AlertFacts } from "../alerts/alert.ts";
import { advice, isWanted, raise } from "../alerts/raise.ts";
import type { OneShot } from "../config/model.ts";
import { REASONS } from "../model/reasons.ts";
import { isFailure, type Run } from "../model/run.ts";
import type { RunReport } from "../run/assignment.ts";
import { type Limit, STOPPED, type Verdict } from "../run/verdict.ts";
import { DAY, doubled, formatDuration } from "../text/duration.ts";
import { localTime } from "../text/time.ts";
import { plural } from "../text/words.ts";
import { bookSpend, bookUsage } from "./budget.ts";
import { firstLift, liftHolds, placeHold } from "./holds.ts";
import { dropOldFolders } from "./retention.ts";
import { offerForReview } from "./review.ts";
import type { Transaction } from "./transaction.ts";

/** Records how a run of this process ended. A record that has ended already, or has a new owner, is left as it is. */
export function settleOwn(
  tx: Transaction,
  harness: OneShot | undefined,
  id: number,
  report: RunReport,
): Run | undefined {
  const run = tx.store.runs.get(id);
  return run?.endedAt === null && run.owner === tx.owner ? settle(tx, harness, run, report) : undefined;
}

/** Ends an active record that was read in this transaction. `harness` is undefined when nothing is known of it any more. */
export function settle(tx: Transaction, harness: OneShot | undefined, active: Run, report: RunReport): Run {
  const { verdict, findings, endedAt = tx.now } = report;
  const { outcome, reason, message } = verdict;
  const costUsd = bookSpend({ ...tx, now: endedAt }, active, findings?.costUsd);
  const ending = { outcome, reason, message, costUsd, endedAt, changedAt: tx.now, owner: null, stopRequest: null };
  const unstarted = active.startedAt === null && { runner: null };
  const ended = tx.store.runs.update(active.id, { ...findings, ...ending, ...unstarted });
  bookUsage(tx, ended, report);
  tx.store.totals.addEnded(ended);
  const run = outcome === "skipped" ? mergeSkip(tx, ended) : offerForReview(tx, ended);
  tx.emit({ type: "run", run });
  if (isFailure(run)) failed(tx, harness, run, verdict, active.stopRequest === "operator");
  else if (harness && outcome === "success") succeeded(tx, harness, run, report.provenAgents ?? []);
  else if (harness && outcome === "skipped") skipped(tx, harness, run, run.count === ended.count);
  else if (harness && outcome === "missed")
    raise(tx, ["missed"], { ...about(run), summary: `${run.harness}: ${message}`, next: advice("run", run.harness) });
  tx.store.payloads.deleteIfUnused(run.payloadId);
  if (harness && run.hasFolder) dropOldFolders(tx, harness);
  return run;
}

/** `wasCancelled` is for a run that failed just as it was being cancelled, which must not come back as a retry. */
function failed(
  tx: Transaction,
  harness: OneShot | undefined,
  run: Run,
  verdict: Verdict,
  wasCancelled: boolean,
): void {
  if (run.reason === null) return;
  const { retried, counted } = REASONS[run.reason];
  const mayRetry = (retried || mayHaveLostLoginRace(tx, run)) && !wasCancelled;
  const { limit, login, loggedIn = [] } = verdict;
  if (harness && limit) limitMet(tx, harness, run, limit, loggedIn);
  else if (!harness || !counted || verdict.blameless) alertOnly(tx, run);
  else if (mayRetry && run.attempt <= harness.retries) queueRetry(tx, harness, run);
  else if (loggedIn.length > 0) loggedOutBesideHold(tx, harness, run, loggedIn, login);
  else firingFailed(tx, harness, run, login);
}

const about = ({ harness, id, reason, answer }: Run): Omit<AlertFacts, "summary" | "next"> => ({
  harness,
  run_id: id,
  reason,
  answer,
});
const logsOf = (run: Run): string => advice("logs", run.harness, "--run", run.id);
const remedyFor = (run: Run, login?: string): string => (login ? `log in again with: ${login}` : logsOf(run));

/** A run that went wrong in a way that is told of, but neither retried nor counted towards a pause. */
function alertOnly(tx: Transaction, run: Run, next = logsOf(run)): void {
  tx.store.standings.update(run.harness, { failing: 1 });
  const what = run.reason === "lost" ? "was lost" : `${run.outcome.replace("_", " ")} (${run.reason})`;
  raise(tx, ["failed"], {
    ...about(run),
    summary: `${run.harness} ${what}${andSoNotRun(tx, run)}: ${run.message}`,
    next,
  });
}

/** A repeated skip absorbs the one before. The newer id survives, since someone may be waiting on it. */
function mergeSkip({ store, discardFolder }: Transaction, run: Run): Run {
  // Each input keeps a record of its own, since its sender has been told the number.
  const earlier = run.input === null ? store.runs.before(run) : undefined;
  if (earlier?.input !== null) return run;
  if (earlier.outcome !== "skipped" || earlier.reason !== run.reason || earlier.trigger !== run.trigger) return run;
  if (earlier.hasFolder) discardFolder(earlier.id);
  store.runs.delete(earlier.id);
  return store.runs.update(run.id, { count: earlier.count + run.count, dueAt: earlier.dueAt });
}

function succeeded(tx: Transaction, harness: OneShot, run: Run, agents: Agent[]): void {
  const { standings } = tx.store;
  const { failing, paused } = standings.get(run.harness);
  liftHolds(tx, harness, agents, run.startedAt ?? tx.now);
  withdrawCopies(tx, run);
  if (failing === 1) tx.store.backlog.freeReleasesOf(run.harness);
  const facts = { ...about(run), next: logsOf(run) };
  const recovered = failing === 1 && raise(tx, ["recovered"], { ...facts, summary: `${run.harness} works again` });
  if (!recovered || !isWanted(tx, run.harness, "recovered"))
    raise(tx, ["success"], { ...facts, summary: `${run.harness} succeeded` });
  standings.update(run.harness, {
    failures: 0,
    // A reply has not done the work of the firing that a hold cost.
    ...(run.input === null && { owed: 0 }),
    // Good news that the cooldown held back is told at a later success.
    failing: recovered ? 0 : failing,
    paused: paused === "manual" ? paused : null,
  });
}

function skipped(tx: Transaction, harness: OneShot, run: Run, isFirst: boolean): void {
  if (run.reason === "held") makeUpFor(tx, run);
  if (run.reason === "budget" && isFirst) {
    const summary = `${run.harness} did not run: ${run.message}`;
    raise(tx, ["budget"], { ...about(run), summary, next: advice("digest") });
  }
  const { place, attempt, retryOf } = run;
  const last = retryOf === null ? undefined : tx.store.runs.get(retryOf);
  // An event has its turn only while no cap is used up, but one may be by the time that its agent is to start.
  if (run.reason === "budget" && place !== null)
    queueAgain(tx, run, { trigger: last ? "retry" : "release", place, attempt, retryOf });
  // A retry that may not start makes the attempt before it the last.
  else if (last) firingFailed(tx, harness, last);
}

/** Holds the account, and sees to it that the firing is run again when the hold lifts. */
function limitMet(tx: Transaction, harness: OneShot, run: Run, limit: Limit, loggedIn: Agent[]): void {
  placeHold(tx, harness, run, limit);
  tx.store.standings.update(harness.name, { failing: 1 });
  // A harness with a logged-out agent is not held, yet it can do nothing until one of the others is free.
  makeUpFor(tx, run, firstLift(tx, harness, loggedIn));
}

/** A logged-out agent was the last in line only because a limit holds another, so the firing waits for that one. */
function loggedOutBesideHold(tx: Transaction, harness: OneShot, run: Run, loggedIn: Agent[], login?: string): void {
  alertOnly(tx, run, `${remedyFor(run, login)}, then ${advice("resume", run.harness)}`);
  makeUpFor(tx, run, firstLift(tx, harness, loggedIn));
}

/** Sees to a release for a run that a hold has cost. One makes up for any number of plain firings, but each input needs its own. */
function makeUpFor(tx: Transaction, run: Run, notBefore: number | null = null): void {
  const { standings, backlog } = tx.store;
  const entersLine = run.input !== null || notBefore !== null;
  withdrawCopies(tx, run);
  if (run.input === null) standings.update(run.harness, { owed: entersLine ? 0 : 1 });
  if (!entersLine) return;
  const message =
    notBefore === null
      ? null
      : `waiting: one agent is logged out, and a usage limit holds another until ${localTime(notBefore)}`;
  queueAgain(tx, run, { trigger: "release", place: run.place ?? backlog.nextPlace(), notBefore, message });
}

/** Ends the waiting records whose work this run has done or taken over, as when it is tried by hand during a limit. */
function withdrawCopies(tx: Transaction, run: Run): void {
  // A record that has come from the line was the only one of its kind there.
  const copies = run.place === null ? tx.store.backlog.copiesOf(run) : [];
  for (const copy of copies) settle(tx, undefined, copy, { verdict: STOPPED.replaced });
}

/** A further run of the same firing. One that has a place in its harness's line goes back to that place. */
function queueAgain(
  { store, now, owner, emit }: Transaction,
  earlier: Run,
  fields: Pick<Run, "trigger" | "place"> & Partial<Run>,
): void {
  const { harness, input, payloadId, replyTo, parent, runner } = earlier;
  const whose = fields.place === null ? { owner, parent, runner } : {};
  const run = store.runs.insert({
    harness,
    input,
    payloadId,
    replyTo,
    outcome: "queued",
    changedAt: now,
    ...whose,
    ...fields,
  });
  emit({ type: "run", run });
}

/** Notes that a fallback has taken over from an agent, in a run that goes on. */
export function handedOver(
  tx: Transaction,
  harness: OneShot,
  run: Run,
  verdict: Verdict,
  from: string,
  to: string,
): void {
  const { limit, login, message } = verdict;
  if (limit) placeHold(tx, harness, { ...run, message }, limit, to);
  else {
    const summary = `${run.harness} found ${from} logged out, so ${to} took over: ${message}`;
    raise(tx, ["failed"], { ...about(run), reason: "needs_login", summary, next: remedyFor(run, login) });
  }
}

/** CLIs that run side by side race to refresh their one login, and the loser finds its token spent. That earns one retry. */
function mayHaveLostLoginRace({ store }: Transaction, run: Run): boolean {
  if (run.reason !== "needs_login" || run.attempt > 1) return false;
  const beside = [...store.runs.running(), ...store.runs.list({ since: run.startedAt ?? 0, limit: 1000 })];
  return beside.some((other) => other.id !== run.id && other.startedAt !== null && other.agent === run.agent);
}

function queueRetry(tx: Transaction, harness: OneShot, failed: Run): void {
  const delay = doubled(harness.retryDelayMs, failed.attempt - 1, Math.max(DAY, harness.retryDelayMs));
  queueAgain(tx, failed, {
    trigger: "retry",
    place: failed.place,
    message: `attempt ${failed.attempt + 1} of ${harness.retries + 1}, after ${formatDuration(delay)}`,
    attempt: failed.attempt + 1,
    retryOf: failed.id,
    dueAt: tx.now + delay,
    notBefore: tx.now + delay,
  });
}

/** For an alert about a failure: the chain of harnesses that would have followed a success. */
function andSoNotRun(tx: Transaction, { harness }: Run): string {
  const chain = new Set([harness]);
  for (const name of chain) for (const follower of tx.followersOf(name)) chain.add(follower.name);
  return chain.size > 1 ? `, so ${[...chain].slice(1).join(", ")} did not run` : "";
}

function firingFailed(tx: Transaction, harness: OneShot, run: Run, login?: string): void {
  const { standings } = tx.store;
  const before = standings.get(run.harness);
  const failures = before.failures + 1;
  const pauses =
    harness.schedule !== null && before.paused === null && harness.pauseAfter > 0 && failures >= harness.pauseAfter;
  standings.update(run.harness, { failures, failing: 1, ...(pauses && { paused: "failures", pausedAt: tx.now }) });

  const what = pauses ? `is paused after ${plural(failures, "failure")} in a row` : run.outcome.replace("_", " ");
  const remedy = remedyFor(run, login);
  raise(tx, [pauses ? "paused" : run.reason === "budget" ? "budget" : "failed", "failed"], {
    ...about(run),
    summary: `${run.harness} ${what} (${run.reason})${andSoNotRun(tx, run)}: ${run.message}`,
    next: pauses ? `${remedy}, then ${advice("resume", run.harness)}` : remedy,
  });
}
