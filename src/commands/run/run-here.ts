import { setTimeout as sleep } from "node:timers/promises";
import type { OneShot } from "../../config/model.ts";
import type { Run } from "../../model/run.ts";
import { trigger } from "../../queue/commands.ts";
import { pruneHistory } from "../../queue/retention.ts";
import { takeOver } from "../../queue/start.ts";
import { requestStop } from "../../queue/submit.ts";
import type { Transaction } from "../../queue/transaction.ts";
import type { RunEvent } from "../../run/assignment.ts";
import { liveStep } from "../../run/journal.ts";
import { whenUnlocked } from "../../store/faults.ts";
import { Store } from "../../store/store.ts";
import { realHost } from "../../worker/host.ts";
import { type Definitions, Transactor } from "../../worker/transactor.ts";
import { Worker } from "../../worker/worker.ts";
import { decisiveRun } from "../client/follow.ts";

const POLL_MS = 200;

export interface RunHere {
  stateFolder: string;
  harness: OneShot;
  definitions: Definitions;
  /** Makes the run's record. A plain run by hand, when left out. */
  fire?(tx: Transaction, harness: OneShot): Run;
  /** Ends the run as interrupted. */
  interrupt: AbortSignal;
  show(event: RunEvent): void;
  /** Told when the run has to wait for room. */
  queued(run: Run): void;
  /** Told of each record on the way to the result: an attempt that failed, its retry, and that retry's being skipped. */
  passedOver(run: Run): void;
}

/** Runs a one-shot in this process, retries included, and returns the record that decides how it went. */
export async function runHere(request: RunHere): Promise<Run> {
  const { stateFolder, harness, definitions, interrupt, fire = trigger } = request;
  const store = await whenUnlocked(() => Store.open(stateFolder, { keepsTime: true }));
  const transactor = new Transactor(store, realHost(stateFolder), definitions, request.show);
  const worker = new Worker(transactor);
  const shutDown = new Promise<void>((resolve) =>
    interrupt.addEventListener("abort", () => resolve(worker.shutDown())),
  );
  const isOrphan = (run: Run): boolean => run.harness === harness.name && run.outcome === "running" && !!run.hasFolder;
  // Only those that are in the way, since an interrupt ends all that this process has adopted.
  const isCrowded = (): boolean => store.runs.activeOf(harness.name).length >= harness.maxParallel;
  const adoptOrphans = (): Promise<Run[]> => whenUnlocked(() => (isCrowded() ? worker.adopt(isOrphan) : []));
  await settleOrphans(worker, await adoptOrphans());

  let run = await transactor.transactSoon((tx) => {
    // What a dead process left unstarted would otherwise block this harness until the next serve.
    for (const each of store.runs.activeOf(harness.name)) {
      const unstarted = !each.hasFolder && transactor.host.isAbsent(each.owner) && takeOver(tx, each);
      // An event has gone back to the backlog already.
      if (!unstarted || unstarted.owner === null) continue;
      if (unstarted.input === null) requestStop(tx, unstarted, "replaced");
      else
        store.runs.update(each.id, {
          owner: null,
          parent: null,
          runner: null,
          place: store.backlog.nextPlace(),
        });
    }
    return fire(tx, harness);
  });
  const current = (): Run => store.runs.current(run) ?? run;
  if (!interrupt.aborted) await whenUnlocked(() => worker.startDue());
  if (current().outcome === "queued" && !interrupt.aborted) request.queued(run);

  for (run = current(); run.endedAt === null; ) {
    const carriedOut = worker.ended(run.id);
    if (carriedOut) await carriedOut;
    else if (interrupt.aborted) {
      await shutDown;
      // Should it still be active, another process has taken it over, or the store would not take its ending.
      await transactor.transactSoon((tx) => current().endedAt === null && requestStop(tx, current(), "shutdown"));
      run = current();
      break;
    } else {
      await sleep(POLL_MS);
      await adoptOrphans().catch(() => {});
      worker.startSoon();
    }
    const retry = store.runs.retryOf(run);
    if (retry) for (const each of [current(), retry]) request.passedOver(each);
    run = retry ?? current();
  }
  // History that cannot be pruned now is pruned by the next run.
  await whenUnlocked(() => pruneHistory(transactor.snapshot(), transactor.transact)).catch(() => {});
  await transactor.idle();
  return decisiveRun(store, run, request.passedOver);
}

/** Waits for the adopted runs that are over in all but the record, so that only a live one counts as an overlap. */
async function settleOrphans(worker: Worker, adopted: Run[]): Promise<void> {
  const { store, host } = worker.transactor;
  for (const run of adopted) {
    const step = liveStep(store.runFolder(run.id));
    const overdue = step && step.limitMs > 0 && step.elapsedMs + host.now() - step.seenAt >= step.limitMs;
    if (!step || overdue || step.stopped || run.stopRequest) await worker.ended(run.id);
  }
}
