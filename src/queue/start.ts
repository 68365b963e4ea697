/** Admission. Every run is first a queued record; these functions make it, start it, or end it unstarted. */
import type { OneShot } from "../config/model.ts";
import { STOPPED, type Verdict } from "../run/verdict.ts";
import type { Run, StopRequest, Trigger } from "../store/run.ts";
import { localDay } from "../text/time.ts";
import { overlapOf, type Refusal, refusalBy } from "./admit.ts";
import { dailyAllowance } from "./budget.ts";
import { heldUntil } from "./holds.ts";
import { settle } from "./settle.ts";
import type { Ledger } from "./transaction.ts";

export interface Firing {
  trigger: Trigger;
  dueAt?: number;
  /** How many slots it stands for. */
  count?: number;
}

function enqueue({ store, now, owner }: Ledger, harness: OneShot, firing: Firing): Run {
  return store.runs.insert({ ...firing, harness: harness.name, outcome: "queued", changedAt: now, owner });
}

/** Accounts for slots that will not run. */
export function forgo(ledger: Ledger, harness: OneShot, firing: Firing, verdict: Verdict): Run {
  return settle(ledger, harness, enqueue(ledger, harness, firing).id, { verdict });
}

/** The firing's record: queued, or skipped with the reason. */
export function submit(ledger: Ledger, harness: OneShot, firing: Firing): Run {
  const decision =
    refusalNow(ledger, harness, firing.trigger) ??
    overlapOf(ledger.store.runs.activeOf(harness.name), harness, firing.trigger);
  if ("reason" in decision) return forgo(ledger, harness, firing, { outcome: "skipped", ...decision });
  for (const run of decision.replaces) requestStop(ledger, run, "replaced");
  return enqueue(ledger, harness, firing);
}

function refusalNow({ store, settings, now }: Ledger, harness: OneShot, trigger: Trigger): Refusal | null {
  const brakes = {
    now,
    standing: store.standings.get(harness.name),
    heldUntil: heldUntil(harness, store.holds.all(), now),
    allowance: dailyAllowance(store, settings, harness, now),
  };
  return refusalBy(brakes, harness, trigger);
}

/** Ends a queued record at once. A running one is ended by its owner, which looks for the request. */
export function requestStop(ledger: Ledger, run: Run, request: StopRequest): void {
  if (run.outcome === "queued") settle(ledger, undefined, run.id, { verdict: STOPPED[request] });
  else if (run.stopRequest === null) ledger.store.runs.update(run.id, { stopRequest: request });
}

export interface QueueFacts {
  harness(name: string): OneShot | undefined;
  /** Whether the record takes up a place: its owner lives, or its process does. */
  isLive(run: Run): boolean;
}

/**
 * Marks as running those of this owner's queued records whose turn has come, and returns them. Other owners' records
 * keep their place in the line.
 */
export function startDue(ledger: Ledger, facts: QueueFacts): { run: Run; harness: OneShot }[] {
  const { store, settings, now, owner } = ledger;
  const running = store.runs.running();
  const busy = new Set(running.map((run) => run.harness));
  let room = settings.maxConcurrent - running.filter(facts.isLive).length;
  const started = [];

  for (let run = store.runs.nextQueued(0, now); run && room > 0; run = store.runs.nextQueued(run.id, now)) {
    if (busy.has(run.harness) || !facts.isLive(run)) continue;
    if (run.owner === owner) {
      const harness = facts.harness(run.harness);
      if (!harness) {
        settle(ledger, undefined, run.id, {
          verdict: { ...STOPPED.operator, message: "it is no longer in the config" },
        });
        continue;
      }
      // A hold or a cap may have come into force while it waited.
      const refusal = refusalNow(ledger, harness, run.trigger);
      if (refusal) {
        settle(ledger, harness, run.id, { verdict: { outcome: "skipped", ...refusal } });
        continue;
      }
      started.push({ run: start(ledger, run), harness });
    }
    busy.add(run.harness);
    room--;
  }
  return started;
}

function start({ store, now, emit }: Ledger, queued: Run): Run {
  const { paused, pausedAt } = store.standings.get(queued.harness);
  const isProbe = paused === "failures" && queued.trigger !== "manual" && localDay(pausedAt ?? now) !== localDay(now);
  // A manual run that fails for some other reason has not made up for what a hold cost.
  store.standings.update(queued.harness, {
    ...(queued.trigger !== "manual" && { owed: 0 }),
    ...(isProbe && { pausedAt: now }),
  });
  const run = store.runs.update(queued.id, {
    outcome: "running",
    message: null,
    startedAt: now,
    changedAt: now,
    hasFolder: 1,
  });
  emit({ type: "run", run });
  return run;
}
