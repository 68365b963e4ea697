/** Writes down how a run ended, and moves its task on. */

import type { OneShot } from "../config/model.ts";
import type { Run } from "../model/run.ts";
import { isFailure } from "../model/run.ts";
import type { Queued, Task } from "../model/task.ts";
import { hasInput } from "../model/task.ts";
import type { RunReport } from "../run/assignment.ts";
import { STOPPED } from "../run/verdict.ts";
import type { NewRun } from "../store/runs.ts";
import type { Store } from "../store/store.ts";
import { formatDuration } from "../text/duration.ts";
import { localDay, localTime } from "../text/time.ts";
import { waitsFor } from "./blocked.ts";
import { endRun, offerBranch } from "./close.ts";
import { enqueue, placeFor, requeue } from "./enqueue.ts";
import { firstLift, placeHold } from "./holds.ts";
import type { Ending } from "./news.ts";
import { reactToEnding } from "./news.ts";
import { canContinue, type Facts, isCutShort, next } from "./next.ts";
import { dropOldFolders } from "./retention.ts";
import type { Transaction } from "./transaction.ts";
/** Records how a run of this process ended. One that has ended already, or has a new owner, is left as it is. */
export function settleOwn(
  tx: Transaction,
  harness: OneShot | undefined,
  id: number,
  report: RunReport,
): Run | undefined {
  const run = tx.store.runs.get(id);
  const task = run?.endedAt === null && run.owner === tx.owner ? tx.store.tasks.get(run.task) : undefined;
  return task && settle(tx, harness, task, report);
}

/** Ends the run of a task that was read in this transaction. `harness` is undefined when nothing is known of it any more. */
export function settle(tx: Transaction, harness: OneShot | undefined, task: Task, report: RunReport): Run {
  const { store } = tx;
  const { verdict } = report;
  const mayHaveWorked = task.run.hasFolder === 1 && task.run.trigger !== "publish";
  const didWork = mayHaveWorked && verdict.outcome !== "skipped" && report.progress !== "none";
  const ended = endRun(tx, task.run, report);
  offerBranch(store, ended);
  const isFirst = verdict.outcome !== "skipped" || !absorbSkip(tx, task, ended);
  const run = store.runs.get(ended.id) as Run;
  tx.emit({ type: "run", run });
  // Forgets the labelling, so that the issue is taken again if it is reopened or has been edited.
  if (verdict.reason === "withdrawn") store.forges.unmark(`${task.input.issue?.labelling}`);
  if (harness && verdict.limit) placeHold(tx, harness, run, verdict.limit);

  const earlier = store.runs.get(task.run.retryOf ?? task.workedRun ?? 0);
  const state = next(task, verdict, {
    now: tx.now,
    harness,
    progress: task.run.hasFolder ? report.progress : "none",
    before: earlier ? standingAfter(earlier) : null,
    hasWaitingBranch: store.changes.waitingOf(task.id).length > 0,
    ranAgent: run.agent !== null && run.agent !== "command",
    hasNewReply: store.messages.hasNewReply(task.id, run.id),
    lostLoginRace: mayHaveLostLoginRace(store, run),
    holdLiftsAt:
      harness && verdict.loggedIn ? firstLift(harness, verdict.loggedIn, waitsFor(tx, harness, run), tx.now) : null,
  });
  const ending: Ending = { task, run, report, state, didWork, isFirst };
  reactToEnding(tx, harness, ending);
  noteProgress(store, harness, ending);
  if (state.is === "queued") queueAgain(tx, harness, ending, state);
  else store.tasks.rest(task.id, state);
  if (harness) tendReleases(tx, harness, ending);

  store.payloads.deleteIfUnused(task.payloadId);
  if (harness && run.hasFolder) dropOldFolders(tx, harness);
  return run;
}

function standingAfter(run: Run): Facts["before"] {
  if (run.reason === "needs_human") return "asked";
  return isFailure(run) || run.outcome === "interrupted" ? "unfinished" : "done";
}

/**
 * Merges the previous run into this one if both are the same skip, and returns whether it did. The newer number
 * stays: a caller may wait on it.
 */
function absorbSkip({ store, discardFolder }: Transaction, task: Task, run: Run): boolean {
  // Each input keeps a run of its own, since its sender has been told the number.
  const earlier = hasInput(task) ? undefined : store.runs.before(run);
  if (earlier?.input !== null || earlier.task !== earlier.id || run.task !== run.id) return false;
  if (earlier.outcome !== "skipped" || earlier.reason !== run.reason || earlier.trigger !== run.trigger) return false;
  if (store.tasks.get(earlier.task)?.run.id !== earlier.id) return false;
  if (earlier.hasFolder) discardFolder(earlier.id);
  store.runs.delete(earlier.id);
  store.tasks.deleteIfEmpty(earlier.task);
  store.runs.update(run.id, { count: earlier.count + run.count, dueAt: earlier.dueAt });
  return true;
}

/** CLIs that run side by side race to refresh their one login, and the loser finds its token spent. That earns one retry. */
function mayHaveLostLoginRace({ runs }: Store, run: Run): boolean {
  if (run.reason !== "needs_login" || run.attempt > 1) return false;
  const beside = [...runs.running(), ...runs.list({ since: run.startedAt ?? 0, limit: 1000 })];
  return beside.some((other) => other.id !== run.id && other.startedAt !== null && other.agent === run.agent);
}

/** Keeps what the task's next run must know of this one. */
function noteProgress(store: Store, harness: OneShot | undefined, { task, run, report, state, didWork }: Ending): void {
  const isAgain = state.is === "queued";
  const isPutOff = isAgain && hasInput(task) && isCutShort(report.verdict);
  store.tasks.noteProgress(task.id, {
    workedRun: didWork ? run.id : task.workedRun,
    interruptions: task.interruptions + Number(isPutOff && didWork),
    faults: isPutOff && state.notBefore > 0 ? task.faults + 1 : 0,
  });
  // A command remembers nothing, so each of its tries is given the reply again.
  const remembers = didWork && (!harness || canContinue(harness));
  if (!isAgain || remembers || (didWork && state.why === "message"))
    store.messages.mark(task.id, run.id, didWork ? "heard" : "withdrawn");
  const { question } = report.verdict;
  if (question) store.messages.add(task.id, run.id, { from: "agent", text: question });
  if (report.checkOutput && remembers) store.messages.add(task.id, run.id, { from: "check", text: report.checkOutput });
  // A run that did nothing for want of its login, say, or that its precondition skipped, does not count as a start.
  if (run.hasFolder && run.trigger !== "publish" && !didWork && (isPutOff || run.outcome === "skipped"))
    store.spend.countStart(localDay(run.startedAt ?? run.changedAt), run.harness, -1);
}

function queueAgain(tx: Transaction, harness: OneShot | undefined, ending: Ending, state: Queued): void {
  const { task, run } = ending;
  const { replyTo, parent, runner } = run;
  const fields = { replyTo, ...furtherRun(tx.now, harness, ending, state) };
  // A retry stays with the process that started it by hand or for a slot. All else waits for whichever serve comes.
  if (state.why === "retry" && (task.place === null || !hasInput(task))) {
    const whenBlocked = hasInput(task) ? task.whenBlocked : "skip";
    requeue(tx, task, { ...fields, parent, runner }, { state, whenBlocked, owner: tx.owner, place: null });
  } else requeue(tx, task, fields, { state, whenBlocked: "wait", owner: null, place: placeFor(task, ending.didWork) });
}

function furtherRun(now: number, harness: OneShot | undefined, { run, didWork }: Ending, state: Queued): NewRun {
  const { trigger, attempt, retryOf } = run;
  const { why, notBefore } = state;
  if (why === "message") return { trigger: "reply", replyTo: run.replyTo ?? run.id };
  if (why === "retry") {
    const message = `attempt ${attempt + 1} of ${(harness?.retries ?? 0) + 1}, after ${formatDuration(notBefore - now)}`;
    return { trigger: "retry", message, attempt: attempt + 1, retryOf: run.id, dueAt: notBefore };
  }
  const until = localTime(notBefore);
  const wait =
    why === "fault"
      ? `run ${run.id} met a fault (${run.reason}), so it tries again at ${until}`
      : `one agent is logged out, and a usage limit holds another until ${until}`;
  const message = notBefore > 0 ? `waiting: ${wait}` : null;
  // A try that came to nothing is simply made again.
  const isSame = !didWork && (why === "fault" || (trigger === "retry" && run.reason === "budget"));
  return { trigger: isSame ? trigger : "release", message, attempt, retryOf: isSame ? retryOf : null };
}

/** The releases that wait with no input. Any run without input does their work. */
export const plainReleasesOf = (store: Store, harness: string): Task[] =>
  store.tasks.queuedFor(harness, "limit").filter((task) => !hasInput(task));

/** One release makes up for any number of slots that a hold has cost. */
function tendReleases(tx: Transaction, harness: OneShot, { task, run, state }: Ending): void {
  const isRelease = state.is === "queued" && state.why === "limit";
  if (hasInput(task) || !(isRelease || run.reason === "held" || run.outcome === "success")) return;
  const others = plainReleasesOf(tx.store, harness.name).filter(({ id }) => id !== task.id);
  if (isRelease || run.outcome === "success")
    for (const other of others) settle(tx, undefined, other, { verdict: STOPPED.replaced });
  else if (others.length === 0) enqueue(tx, harness, { trigger: "release", whenBlocked: "wait" });
}
