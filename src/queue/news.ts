/** What the ending of a run means for its harness: alerts, streaks of failures, pauses, and holds that it disproves. */

import type { AlertFacts } from "../alerts/alert.ts";
import { advice, isWanted, raise } from "../alerts/raise.ts";
import type { OneShot } from "../config/model.ts";
import { withoutMarker } from "../model/question.ts";
import { REASONS } from "../model/reasons.ts";
import type { Run } from "../model/run.ts";
import { isFailure } from "../model/run.ts";
import { type AtRest, hasInput, type Queued, type Task } from "../model/task.ts";
import type { RunReport } from "../run/assignment.ts";
import type { Verdict } from "../run/verdict.ts";
import { plural } from "../text/words.ts";
import { liftHolds, placeHold } from "./holds.ts";
import type { Transaction } from "./transaction.ts";

/** How many tries of a task that meets a fault take about an hour. */
const TRIES_IN_AN_HOUR = 9;

export interface Ending {
  /** As the task was before its run ended. */
  task: Task;
  run: Run;
  report: RunReport;
  /** What the task becomes. */
  state: Queued | AtRest;
  didWork: boolean;
  /** False for a skip that only repeats the one before. */
  isFirst: boolean;
}

export function reactToEnding(tx: Transaction, harness: OneShot | undefined, ending: Ending): void {
  const { task, run, state } = ending;
  if (run.outcome === "interrupted" && !isFailure(run)) {
    // Whoever pressed Ctrl-C knows.
    if (state.is === "waiting" && state.for === "failure" && task.whenBlocked === "wait")
      alertUncounted(tx, run, `was cut short (${run.reason}), and waits for you`, advice("describe", run.id));
  } else if (isFailure(run)) failed(tx, harness, ending);
  else if (harness && run.outcome === "success") succeeded(tx, harness, ending);
  else if (harness && run.outcome === "skipped") skipped(tx, harness, ending);
  else if (harness && run.outcome === "missed")
    raise(tx, ["missed"], {
      ...about(run),
      summary: `${run.harness}: ${run.message}`,
      next: advice("run", run.harness),
    });
}

const about = ({ harness, id, reason, answer }: Run): Omit<AlertFacts, "summary" | "next"> => ({
  harness,
  run_id: id,
  reason,
  answer,
});
const logsAdvice = (run: Run): string => advice("logs", run.harness, "--run", run.id);
const remedyFor = (run: Run, login?: string): string => (login ? `log in again with: ${login}` : logsAdvice(run));

function failed(tx: Transaction, harness: OneShot | undefined, ending: Ending): void {
  const { task, run, report, state } = ending;
  const { verdict } = report;
  const { limit, login, blameless } = verdict;
  const why = state.is === "queued" ? state.why : null;
  const what = run.reason === "lost" ? "was lost" : `${run.outcome.replace("_", " ")} (${run.reason})`;
  const thenResume = `${remedyFor(run, login)}, then ${advice("resume", run.harness)}`;
  if (why === "retry") return;
  // serve publishes it once the forge is back, and alerts if that takes an hour.
  if (run.reason === "publish" && verdict.outage && !["manual", "publish"].includes(run.trigger)) return;
  // The hold has had an alert of its own.
  if (harness && limit) tx.store.standings.update(run.harness, { failing: 1 });
  else if (why === "fault") {
    // One alert covers every try, and every task that meets the same fault.
    const isNew =
      task.faults === 0 && !tx.store.tasks.queuedFor(run.harness, "fault").some((other) => other.faults > 0);
    if ((isNew && !verdict.outage) || (run.reason === "forge" && task.faults === TRIES_IN_AN_HOUR))
      alertUncounted(tx, run, `${what}, and will try again`, run.reason === "lost" ? logsAdvice(run) : thenResume);
  } else if (why === "limit" && verdict.sharedCap) {
    const summary = `${run.harness} was stopped, and will go on when it may: ${run.message}`;
    raise(tx, ["budget", "failed"], { ...about(run), summary, next: advice("spend") });
  } else if (why === "limit") alertUncounted(tx, run, what, thenResume);
  else if (run.reason === "needs_human") needsUser(tx, ending);
  else if (harness && run.reason && REASONS[run.reason].counted && !blameless) countFailure(tx, harness, run, login);
  else alertUncounted(tx, run, `${what}${andSoNotRun(tx, run)}`, logsAdvice(run));
}

/** For a question or a flag. A task that has a reply waiting goes on by itself. */
function needsUser(tx: Transaction, { task, run, report, state }: Ending): void {
  if (state.is === "queued") return;
  tx.store.standings.update(run.harness, { failing: 1 });
  const summary = `${run.harness} needs you${andSoNotRun(tx, run)}: ${withoutMarker(run.message ?? "")}`;
  const next = report.verdict.question ? advice("reply", run.id, "MESSAGE") : advice("describe", run.id);
  // The next slot may only ask the same again, but each task with input has a question of its own.
  raise(tx, ["failed"], { ...about(run), summary, next }, { isUnique: hasInput(task) });
}

/** For a run that went wrong in a way that counts towards no pause. */
function alertUncounted(tx: Transaction, run: Run, what: string, next: string): void {
  tx.store.standings.update(run.harness, { failing: 1 });
  raise(tx, ["failed"], { ...about(run), summary: `${run.harness} ${what}: ${run.message}`, next });
}

function countFailure(tx: Transaction, harness: OneShot, run: Run, login?: string): void {
  const { standings } = tx.store;
  const before = standings.get(run.harness);
  const failures = before.failures + 1;
  const pauses = before.paused === null && harness.pauseAfter > 0 && failures >= harness.pauseAfter;
  standings.update(run.harness, { failures, failing: 1, ...(pauses && { paused: "failures", pausedAt: tx.now }) });
  const what = pauses ? `is paused after ${plural(failures, "failure")} in a row` : run.outcome.replace("_", " ");
  const remedy = remedyFor(run, login);
  raise(tx, [pauses ? "paused" : run.reason === "budget" ? "budget" : "failed", "failed"], {
    ...about(run),
    summary: `${run.harness} ${what} (${run.reason})${andSoNotRun(tx, run)}: ${run.message}`,
    next: pauses ? `${remedy}, then ${advice("resume", run.harness)}` : remedy,
  });
}

/** For an alert about a failure: the chain of harnesses that would have followed a success. */
function andSoNotRun(tx: Transaction, { harness }: Run): string {
  const chain = new Set([harness]);
  for (const name of chain) for (const follower of tx.followersOf(name)) chain.add(follower.name);
  return chain.size > 1 ? `, so ${[...chain].slice(1).join(", ")} did not run` : "";
}

function succeeded(tx: Transaction, harness: OneShot, { task: { lane }, run, report }: Ending): void {
  const { standings, tasks } = tx.store;
  const { failing, paused } = standings.get(run.harness);
  liftHolds(tx, harness, report.provenAgents ?? [], run.startedAt ?? tx.now);
  tasks.wake(run.harness, "fault", lane);
  if (failing === 1) tasks.wake(run.harness, "limit", lane);
  const facts = { ...about(run), next: logsAdvice(run) };
  const isMended = failing === 1 && tasks.queuedFor(run.harness, "fault").every((other) => other.lane === lane);
  const recovered = isMended && raise(tx, ["recovered"], { ...facts, summary: `${run.harness} works again` });
  if (!recovered || !isWanted(tx, run.harness, "recovered"))
    raise(tx, ["success"], { ...facts, summary: `${run.harness} succeeded` });
  standings.update(run.harness, {
    failures: 0,
    // Good news that the cooldown held back is told at a later success.
    failing: recovered ? 0 : failing,
    paused: paused === "failures" ? null : paused,
  });
}

function skipped(tx: Transaction, harness: OneShot, { task, run, state, isFirst }: Ending): void {
  if (run.reason === "budget" && isFirst) {
    const summary = `${run.harness} did not run: ${run.message}`;
    raise(tx, ["budget"], { ...about(run), summary, next: advice("digest") });
  }
  // A retry that may not start makes the attempt before it the last.
  const last = state.is !== "queued" && run.retryOf !== null && tx.store.runs.get(run.retryOf);
  if (last) countFailure(tx, harness, last);
  else if (state.is === "waiting" && state.for === "failure" && task.workedRun !== null)
    alertUncounted(tx, run, `could not go on (${run.reason}), and waits for you`, advice("describe", run.id));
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
