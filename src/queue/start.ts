/** Which queued records start, and who owns the active ones. */
import type { OneShot } from "../config/model.ts";
import { inputOf } from "../run/input.ts";
import { type Plan, planFor } from "../run/plan.ts";
import { STOPPED } from "../run/verdict.ts";
import { isByHand, type Run } from "../store/run.ts";
import { localDay } from "../text/time.ts";
import { waitsOutBrakes } from "./admit.ts";
import { settle } from "./settle.ts";
import { refusalNow } from "./submit.ts";
import type { Transaction } from "./transaction.ts";

export interface QueueFacts {
  /** Undefined for one that has left the config, or has an error. */
  harness(name: string): OneShot | undefined;
  /** Whether the record takes up a place: its owner lives, or its process does. */
  isLive(run: Run): boolean;
}

/**
 * Marks as running those of this owner's queued records whose turn has come, and returns them with their plans. Other
 * owners' records keep their place in the line.
 */
export function startDue(tx: Transaction, facts: QueueFacts): { run: Run; plan: Plan }[] {
  const { store, settings, now, owner } = tx;
  const running = store.runs.running();
  const busy = new Set(running.map((run) => run.harness));
  let room = settings.maxConcurrent - running.filter(facts.isLive).length;
  const started = [];

  for (let run = store.runs.nextQueued(0, now); run && room > 0; run = store.runs.nextQueued(run.id, now)) {
    if (busy.has(run.harness) || !facts.isLive(run)) continue;
    if (run.owner === owner) {
      const harness = facts.harness(run.harness);
      if (!harness) {
        settle(tx, undefined, run, { verdict: { ...STOPPED.operator, message: "it is no longer in the config" } });
        continue;
      }
      // A hold or a cap may have come into force while it waited.
      const refusal = refusalNow(tx, harness, run.trigger);
      if (refusal) {
        if (!waitsOutBrakes(run)) settle(tx, harness, run, { verdict: { outcome: "skipped", ...refusal } });
        continue;
      }
      const begun = store.runs.update(run.id, { outcome: "running", message: null, startedAt: now, changedAt: now });
      tx.emit({ type: "run", run: begun });
      started.push({ run: begun, plan: planFor(harness, inputOf(run)) });
    }
    busy.add(run.harness);
    room--;
  }
  return started;
}

/** Notes that a running record has its plan on disk. From here on it counts as having run. */
export function markBegun({ store, now }: Transaction, run: Run): void {
  store.runs.update(run.id, { hasFolder: 1 });
  store.spend.countStart(localDay(run.startedAt ?? now), run.harness, 1);
  // A manual run neither makes up for what a hold cost, nor uses up a paused harness's one try of the day.
  if (isByHand(run.trigger)) return;
  const { paused, pausedAt } = store.standings.get(run.harness);
  const isProbe = paused === "failures" && localDay(pausedAt ?? now) !== localDay(now);
  store.standings.update(run.harness, { owed: 0, ...(isProbe && { pausedAt: now }) });
}

/** Takes over another process's active record. A run that had not begun goes back to its place in the queue. */
export function takeOver({ store, owner }: Transaction, run: Run): Run {
  return store.runs.update(run.id, run.hasFolder ? { owner } : { owner, outcome: "queued", startedAt: null });
}
