/** What a user can do to a one-shot. The verbs, the control API and the dashboard all end up here. */
import { agentsOf, type OneShot } from "../config/model.ts";
import type { Run } from "../store/run.ts";
import { freeAt, liftHolds } from "./holds.ts";
import { requestStop, submit } from "./submit.ts";
import type { Snapshot, Transaction } from "./transaction.ts";

/** Queues a run by hand, which a pause or a hold does not keep back. */
export function trigger(tx: Transaction, harness: OneShot): Run {
  return submit(tx, harness, { trigger: "manual" });
}

/** Asks the active records for which `isChosen` holds to stop, whichever process owns them, and returns them. */
export function cancel(tx: Transaction, isChosen: (run: Run) => boolean): Run[] {
  const runs = tx.store.runs.active().filter(isChosen);
  for (const run of runs) requestStop(tx, run, "operator");
  return runs;
}

/** Cancels the harness's runs, and queues a new one that starts when they have ended. Returns the cancelled ones. */
export function restart(tx: Transaction, harness: OneShot): Run[] {
  const cancelled = cancel(tx, (run) => run.harness === harness.name);
  submit(tx, harness, { trigger: "manual" }, []);
  return cancelled;
}

/** Lets nothing but a manual run through until `resume`. A run under way goes on. */
export function pause({ store, now }: Snapshot, harness: OneShot): void {
  store.standings.update(harness.name, { paused: "manual", pausedAt: now });
}

/** Lifts a pause of either kind or, on a harness that is not paused, its account's hold. Returns what it lifted. */
export function resume({ store, now }: Snapshot, harness: OneShot): "pause" | "hold" | null {
  if (store.standings.get(harness.name).paused !== null) {
    store.standings.update(harness.name, { paused: null, pausedAt: null, failures: 0 });
    // Should it fail again, that is news.
    store.alerts.endCooldowns(harness.name);
    return "pause";
  }
  const agents = agentsOf(harness);
  const holds = store.holds.all();
  if (agents.every((agent) => freeAt(harness, agent, holds) <= now)) return null;
  liftHolds({ store }, harness, agents, Infinity);
  return "hold";
}
