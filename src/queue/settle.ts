/** What follows from the way a record ends: merged skips, retries, streaks, pauses, holds and alerts. */

import type { AlertFacts } from "../alerts/alert.ts";
import { advice, raise } from "../alerts/raise.ts";
import type { OneShot } from "../config/model.ts";
import type { Verdict } from "../run/verdict.ts";
import type { Findings, Run } from "../store/run.ts";
import { DAY, doubled, formatDuration } from "../text/duration.ts";
import { plural } from "../text/plural.ts";
import { recordFindings } from "./budget.ts";
import { liftHolds, placeHold } from "./holds.ts";
import type { Ledger } from "./transaction.ts";

/** The faults that may pass by themselves. */
const RETRIED: Run["reason"][] = ["exit", "agent_error", "no_answer", "check", "idle"];

export interface Result {
  verdict: Verdict;
  findings?: Partial<Findings>;
  /** When that was not just now. */
  endedAt?: number;
}

/** Ends an active record. `harness` is undefined when nothing is known of it any more. */
export function settle(ledger: Ledger, harness: OneShot | undefined, id: number, result: Result): Run {
  const { store, now } = ledger;
  const { verdict, findings, endedAt = now } = result;
  const { outcome, reason, message } = verdict;
  const ending = { outcome, reason, message, endedAt, changedAt: now, owner: null, stopRequest: null };
  const ended = recordFindings(store, id, { ...findings, ...ending }, endedAt);
  const run = outcome === "skipped" ? mergeSkip(ledger, ended) : ended;
  ledger.emit({ type: "run", run });
  if (harness && run.hasFolder) dropOldFolders(ledger, harness);

  const failed = outcome === "failed" || outcome === "timed_out";
  if (reason === "lost" || (failed && (!harness || verdict.blameless))) alertOfMishap(ledger, run);
  else if (!harness) return run;
  else if (outcome === "success") succeeded(ledger, harness, run);
  else if (outcome === "skipped") skipped(ledger, harness, run, run.count === ended.count);
  else if (outcome === "missed")
    raise(ledger, ["missed"], {
      ...about(run),
      summary: `${run.harness}: ${message}`,
      next: advice("run", run.harness),
    });
  else if (verdict.limit) placeHold(ledger, harness, run, verdict.limit);
  else if (failed && RETRIED.includes(reason) && run.attempt <= harness.retries) queueRetry(ledger, harness, run);
  else if (failed) firingFailed(ledger, harness, run, verdict.login);
  return run;
}

const about = ({ harness, id, reason, answer }: Run): Omit<AlertFacts, "summary" | "next"> => ({
  harness,
  run_id: id,
  reason,
  answer,
});
const logsOf = (run: Run): string => advice("logs", run.harness, "--run", run.id);

function dropOldFolders({ store }: Ledger, harness: OneShot): void {
  for (const old of store.runs.withFolder(harness.name, { skip: harness.keepRuns })) {
    store.runFolder(old.id).remove();
    store.runs.update(old.id, { hasFolder: 0 });
  }
}

/** A run that went wrong in a way that is told of, but neither retried nor counted towards a pause. */
function alertOfMishap(ledger: Ledger, run: Run): void {
  ledger.store.standings.update(run.harness, { ailing: 1 });
  const what = run.reason === "lost" ? "was lost" : `${run.outcome.replace("_", " ")} (${run.reason})`;
  raise(ledger, ["failed"], { ...about(run), summary: `${run.harness} ${what}: ${run.message}`, next: logsOf(run) });
}

/** A repeated skip absorbs the one before. The newer id survives, since someone may be waiting on it. */
function mergeSkip({ store }: Ledger, run: Run): Run {
  const earlier = store.runs.before(run);
  if (earlier?.outcome !== "skipped" || earlier.reason !== run.reason || earlier.trigger !== run.trigger) return run;
  if (earlier.hasFolder) store.runFolder(earlier.id).remove();
  store.runs.delete(earlier.id);
  return store.runs.update(run.id, { count: earlier.count + run.count, dueAt: earlier.dueAt });
}

function succeeded(ledger: Ledger, harness: OneShot, run: Run): void {
  const { standings } = ledger.store;
  const { ailing, paused } = standings.get(run.harness);
  liftHolds(ledger, harness, run.startedAt ?? ledger.now);
  const facts = { ...about(run), next: logsOf(run) };
  const recovered = ailing === 1 && raise(ledger, ["recovered"], { ...facts, summary: `${run.harness} works again` });
  if (!recovered || !ledger.settings.notify.events.includes("recovered"))
    raise(ledger, ["success"], { ...facts, summary: `${run.harness} succeeded` });
  standings.update(run.harness, {
    failures: 0,
    owed: 0,
    // Good news that the cooldown held back is told at a later success.
    ailing: recovered ? 0 : ailing,
    paused: paused === "manual" ? paused : null,
  });
}

function skipped(ledger: Ledger, harness: OneShot, run: Run, isFirst: boolean): void {
  if (run.reason === "held") ledger.store.standings.update(run.harness, { owed: 1 });
  if (run.reason === "budget" && isFirst) {
    const summary = `${run.harness} did not run: ${run.message}`;
    raise(ledger, ["budget"], { ...about(run), summary, next: advice("digest") });
  }
  // A retry that may not start makes the attempt before it the last.
  const last = run.retryOf === null ? undefined : ledger.store.runs.get(run.retryOf);
  if (last) firingFailed(ledger, harness, last);
}

function queueRetry(ledger: Ledger, harness: OneShot, failed: Run): void {
  const { store, now, owner } = ledger;
  const delay = doubled(harness.retryDelayMs, failed.attempt - 1, Math.max(DAY, harness.retryDelayMs));
  const run = store.runs.insert({
    harness: failed.harness,
    trigger: "retry",
    outcome: "queued",
    message: `attempt ${failed.attempt + 1} of ${harness.retries + 1}, after ${formatDuration(delay)}`,
    attempt: failed.attempt + 1,
    retryOf: failed.id,
    dueAt: now + delay,
    notBefore: now + delay,
    changedAt: now,
    owner,
  });
  ledger.emit({ type: "run", run });
}

function firingFailed(ledger: Ledger, harness: OneShot, run: Run, login?: string): void {
  const { standings } = ledger.store;
  const before = standings.get(run.harness);
  const failures = before.failures + 1;
  const pauses =
    harness.schedule !== null && before.paused === null && harness.pauseAfter > 0 && failures >= harness.pauseAfter;
  standings.update(run.harness, { failures, ailing: 1, ...(pauses && { paused: "failures", pausedAt: ledger.now }) });

  const what = pauses ? `is paused after ${plural(failures, "failure")} in a row` : run.outcome.replace("_", " ");
  const remedy = login ? `log in again with: ${login}` : logsOf(run);
  raise(ledger, [pauses ? "paused" : run.reason === "budget" ? "budget" : "failed", "failed"], {
    ...about(run),
    summary: `${run.harness} ${what} (${run.reason}): ${run.message}`,
    next: pauses ? `${remedy}, then ${advice("resume", run.harness)}` : remedy,
  });
}
