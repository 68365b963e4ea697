import { setTimeout as sleep } from "node:timers/promises";
import type { OneShot } from "../../config/model.ts";
import type { Run } from "../../model/run.ts";
import type { Task } from "../../model/task.ts";
import { clearAway } from "../../queue/claim.ts";
import { followersOf } from "../../queue/events.ts";
import { taskOf } from "../../queue/lookup.ts";
import { pruneHistory } from "../../queue/retention.ts";
import { requestStop } from "../../queue/submit.ts";
import type { Transaction } from "../../queue/transaction.ts";
import type { RunEvent } from "../../run/assignment.ts";
import { liveStep } from "../../run/journal.ts";
import { whenUnlocked } from "../../store/faults.ts";
import type { Store } from "../../store/store.ts";
import { SECOND } from "../../text/duration.ts";
import { oneLine } from "../../text/plain.ts";
import type { SourceView } from "../../view/source-view.ts";
import type { Definitions, Transactor } from "../../worker/transactor.ts";
import type { Worker } from "../../worker/worker.ts";
import { servedSources } from "../client/control.ts";
import { openWorker } from "../client/engine.ts";
import { decisiveRun } from "../client/follow.ts";
import { say, warn, writeInBackground } from "../print/output.ts";
import { finishWith, sayNews, sayResult, showActivity } from "../print/run-result.ts";
import type { Context } from "../program/verb.ts";

const POLL_MS = 200;

/** A run that has been asked for, and is to be carried out without serve. */
export interface Job {
  harness: OneShot;
  definitions: Definitions;
  /** Makes the run's record. */
  fire(tx: Transaction): Run;
}

/** Carries a job out in this process, showing its activity, and returns the exit code. `asJson` replaces the run's JSON. */
export async function runInForeground(
  { locations, json }: Context,
  job: Job,
  asJson?: (task: Task, store: Store) => unknown,
): Promise<number> {
  const interrupt = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => interrupt.abort());
  process.on("SIGTSTP", () => warn("Suspending would leave the run with no deadline. Ctrl-C stops it."));

  const show = (event: RunEvent): void => {
    if (event.type === "activity") showActivity(event.activity, json);
    else if (event.type === "alert" && (event.alert.event === "held" || event.alert.event === "paused"))
      warn(oneLine(event.alert.summary));
    else if (event.type === "alert" && event.alert.reason === "needs_login") warn(oneLine(event.alert.next));
    else sayNews(event);
  };
  const flush = await writeInBackground();
  const opening = openWorker(locations.state, job.definitions, show);
  const last = await opening.then((worker) => carryOut(worker, job, interrupt.signal)).finally(flush);
  const { store } = (await opening).transactor;
  const task = store.tasks.get(last.task);
  const exitCode = finishWith(last, task, json, task && asJson?.(task, store));
  if (last.outcome === "success") await warnOfFollowers(locations.socket, job);
  return exitCode;
}

/** Goes through the retries too, and returns the record that decides how it went. */
async function carryOut(worker: Worker, job: Job, interrupt: AbortSignal): Promise<Run> {
  const { transactor } = worker;
  const { store } = transactor;
  const shutDown = new Promise<void>((resolve) =>
    interrupt.addEventListener("abort", () => resolve(worker.shutDown())),
  );
  const adoptOrphans = (): Promise<Run[]> =>
    whenUnlocked(() => {
      const ids = orphansInTheWay(transactor, job.harness).map((run) => run.id);
      return worker.adopt((run) => ids.includes(run.id));
    });
  for (const orphan of await adoptOrphans()) if (isAllButOver(transactor, orphan)) await worker.ended(orphan.id);

  let run = await submitJob(transactor, job);
  const current = (): Run => store.runs.current(run) ?? run;
  if (!interrupt.aborted) await whenUnlocked(() => worker.startDue());
  if (current().outcome === "queued" && !interrupt.aborted)
    say(`run ${run.id} is queued, and starts when there is room`);

  for (run = current(); run.endedAt === null; ) {
    const carriedOut = worker.ended(run.id);
    if (carriedOut) await carriedOut;
    else if (interrupt.aborted) {
      await shutDown;
      // The run is still active only if another process took it over, or the store refused to record its end.
      await transactor.transactSoon(
        (tx) => current().endedAt === null && requestStop(tx, taskOf(store, run), "shutdown"),
      );
      run = current();
      break;
    } else {
      await sleep(POLL_MS);
      await adoptOrphans().catch(() => {});
      worker.startSoon();
    }
    const retry = store.runs.retryOf(run);
    if (retry) for (const each of [current(), retry]) sayResult(each);
    run = retry ?? current();
  }
  // History that cannot be pruned now is pruned by the next run.
  await whenUnlocked(() => pruneHistory(transactor.snapshot(), transactor.transact)).catch(() => {});
  await transactor.idle();
  return decisiveRun(store, run, sayResult);
}

export function submitJob(transactor: Transactor, { harness, fire }: Job): Promise<Run> {
  const { store, host } = transactor;
  return transactor.transactSoon((tx) => {
    for (const task of store.tasks.owned(harness.name))
      if (!task.run.hasFolder && host.isAbsent(task.owner)) clearAway(tx, task);
    return fire(tx);
  });
}

/** The unwatched runs that leave the harness no room. Others are left alone, since an interrupt ends all that was adopted. */
export function orphansInTheWay({ store, host }: Transactor, harness: OneShot): Run[] {
  const active = store.runs.active(harness.name);
  if (active.length < harness.maxParallel) return [];
  return active.filter((run) => run.outcome === "running" && run.hasFolder && host.isAbsent(run.owner));
}

/** Whether only the record of a run has yet to end. Such a run is waited for, so that it does not count as an overlap. */
export function isAllButOver({ store, host }: Transactor, run: Run): boolean {
  const step = liveStep(store.runFolder(run.id));
  const isOverdue = step && step.limitMs > 0 && step.elapsedMs + host.now() - step.seenAt >= step.limitMs;
  return Boolean(!step || isOverdue || step.stopped || taskOf(store, run).stopRequest);
}

/** Only serve starts the harnesses that run `after` another, and its config may have some that this process's did not. */
async function warnOfFollowers(socket: string, { definitions: { harnesses }, harness: { name } }: Job): Promise<void> {
  const fired = followersOf(harnesses, name).map((follower) => follower.name);
  const sources = await servedSources(socket, AbortSignal.timeout(2 * SECOND)).catch((): SourceView[] => []);
  if (!sources && fired.length > 0)
    warn(
      `${oneLine(fired.join(", "))} ${fired.length > 1 ? "are" : "is"} waiting for serve. \`harness serve\` starts it.`,
    );
  const known = sources?.flatMap((each) => (each.source === `after.${name}` ? each.harnesses : [])) ?? [];
  for (const missed of known.filter((each) => !fired.includes(each)))
    warn(
      oneLine(
        `${missed} was not fired: when this run began, its file had an error or did not have it run after ${name}.`,
      ),
    );
}
