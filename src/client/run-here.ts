import { setTimeout as sleep } from "node:timers/promises";
import type { OneShot } from "../config/model.ts";
import { pruneHistory } from "../queue/retention.ts";
import { requestStop, submit } from "../queue/start.ts";
import { liveStep } from "../run/journal.ts";
import type { Supervisor } from "../serve/supervisor.ts";
import type { Run } from "../store/run.ts";
import { decisiveRun } from "./follow.ts";

const POLL_MS = 200;

/** Runs a one-shot in this process, retries included, and returns its last record. `queued` is told if it has to wait. */
export async function runHere(
  supervisor: Supervisor,
  harness: OneShot,
  interrupt: AbortSignal,
  queued: (run: Run) => void,
): Promise<Run> {
  const { store } = supervisor;
  const interrupted = new Promise<void>((resolve) =>
    interrupt.addEventListener("abort", () => resolve(supervisor.shutDown())),
  );
  const adoptOrphans = (): Run[] =>
    supervisor.adopt((run) => run.harness === harness.name && run.outcome === "running");
  await settleOrphans(supervisor, adoptOrphans());

  let run = supervisor.transact((ledger) => {
    // What a dead process left in the queue would otherwise block this harness until the next serve.
    for (const each of store.runs.activeOf(harness.name)) {
      if (each.outcome === "queued" && !supervisor.host.isAlive(each.owner)) requestStop(ledger, each, "replaced");
    }
    return submit(ledger, harness, { trigger: "manual" });
  });
  const current = (): Run => store.runs.current(run) ?? run;
  if (current().outcome === "queued" && !interrupt.aborted) queued(run);

  for (run = current(); run.endedAt === null; run = store.runs.retryOf(run) ?? current()) {
    if (interrupt.aborted && run.outcome === "queued")
      supervisor.transact((ledger) => requestStop(ledger, current(), "shutdown"));
    else if (run.outcome === "queued") {
      await sleep(POLL_MS);
      adoptOrphans();
      if ((run.notBefore ?? 0) <= Date.now()) supervisor.dispatch();
    } else {
      await Promise.race([supervisor.ended(run.id), interrupted]);
      // The store would not take the result; that has been said.
      if (interrupt.aborted && current().endedAt === null) break;
    }
  }
  await supervisor.delivered();
  pruneHistory(store, supervisor.definitions.settings.historyMs, Date.now());
  return decisiveRun(store, run);
}

/** Waits for the adopted runs that are over in all but the record, so that only a live one counts as an overlap. */
async function settleOrphans(supervisor: Supervisor, adopted: Run[]): Promise<void> {
  for (const run of adopted) {
    const step = liveStep(supervisor.store.runFolder(run.id));
    const overdue = step && step.limitMs > 0 && step.elapsedMs + Date.now() - step.seenAt >= step.limitMs;
    if (!step || overdue || step.stopped || run.stopRequest) await supervisor.ended(run.id);
  }
}
