/** Ending a run and closing a task. These need no config, so a decision on a branch can use them too. */

import { holdsSecret } from "../model/flags.ts";
import type { Run } from "../model/run.ts";
import type { Task } from "../model/task.ts";
import type { RunReport } from "../run/assignment.ts";
import { STOPPED } from "../run/verdict.ts";
import type { Store } from "../store/store.ts";
import { bookSpend, bookUsage } from "./budget.ts";
import { finished } from "./next.ts";
import type { Moment } from "./transaction.ts";

/** Writes the run's outcome, and books what it used. */
export function endRun({ store, now }: Moment, active: Run, report: RunReport): Run {
  const { verdict, findings, endedAt = now } = report;
  const { outcome, reason, message } = verdict;
  const costUsd = bookSpend({ store, now: endedAt }, active, findings?.costUsd);
  const unstarted = active.startedAt === null && { runner: null };
  const run = store.runs.end(active, {
    ...findings,
    ...unstarted,
    outcome,
    reason,
    message,
    costUsd,
    endedAt,
    changedAt: now,
  });
  bookUsage({ store, now }, run, report);
  store.totals.addEnded(run);
  return run;
}

/** Closes a task that is not running, and cancels the run that it has queued. While a branch of it waits, so does the task. */
export function closeTask(moment: Moment, task: Task, as: "accepted" | "rejected" | "failed" | "cancelled"): void {
  const { store } = moment;
  if (task.run.endedAt === null)
    endRun(moment, task.run, { verdict: { ...STOPPED.operator, message: `its task was ${as}` } });
  store.messages.mark(task.id, task.run.id, "withdrawn");
  store.messages.withdrawSince(task.id, task.run.id);
  store.tasks.rest(task.id, finished(as, store.changes.waitingOf(task.id).length > 0));
  store.payloads.deleteIfUnused(task.payloadId);
}

/**
 * Puts the branch of a run that has just ended up for review. It supersedes branches that hold a secret and, on
 * success, those of failed attempts.
 */
export function offerBranch({ runs, changes }: Store, run: Run): void {
  if (run.branch === null || run.repository === null || run.outcome === "skipped") return;
  const change = changes.offer(run);
  for (const older of changes.waitingOf(run.task))
    if (older.id !== change.id && holdsSecret(runs.get(older.run))) changes.supersede(older, change);
  if (run.outcome !== "success") return;
  for (let attempt = runs.get(run.retryOf ?? 0); attempt; attempt = runs.get(attempt.retryOf ?? 0)) {
    const older = changes.heldBy(attempt.id);
    if (older?.review === "waiting") changes.supersede(older, change);
  }
}

/** The run that is at work on the task, or is about to give it the user's reply. Until that ends, nothing may be decided. */
export function runUnderWay(store: Store, taskId: number): Run | undefined {
  const task = store.tasks.get(taskId);
  return task && (task.state.is === "running" || store.messages.hasNewReply(task.id)) ? task.run : undefined;
}
