import { setTimeout as sleep } from "node:timers/promises";
import { requestStop } from "../queue/start.ts";
import type { Supervisor } from "../serve/supervisor.ts";
import type { Run } from "../store/run.ts";

/** Stops these active runs, whichever process owns them, and returns their records once they have ended. */
export async function cancelRuns(supervisor: Supervisor, runs: Run[]): Promise<Run[]> {
  const { store } = supervisor;
  const ids = new Set(runs.map((run) => run.id));
  // A run that failed just before the request reached it leaves a retry.
  const remaining = (): Run[] => store.runs.active().filter((run) => ids.has(run.id) || ids.has(run.retryOf ?? 0));
  while (remaining().length > 0) {
    supervisor.transact((ledger) => {
      for (const run of remaining()) requestStop(ledger, run, "operator");
    });
    // With its owner dead, there is nobody else to act on the request.
    supervisor.adopt((run) => ids.has(run.id));
    await sleep(100);
  }
  await supervisor.delivered();
  return [...ids].flatMap((id) => store.runs.get(id) ?? []);
}
