/** Every run is first a queued record. These make that record, or end it unstarted. */
import type { OneShot } from "../config/model.ts";
import type { StopRequest } from "../model/reasons.ts";
import { isByHand, type Run, type Trigger } from "../model/run.ts";
import { STOPPED, type Verdict } from "../run/verdict.ts";
import { localDay } from "../text/time.ts";
import { overlapOf, type Refusal, refusalBy } from "./admit.ts";
import { periodAllowance } from "./budget.ts";
import { heldUntil } from "./holds.ts";
import { settle } from "./settle.ts";
import type { Transaction } from "./transaction.ts";

/** A reason to run a harness once. */
export interface Firing extends Partial<Pick<Run, "input" | "replyTo" | "payloadId" | "parent">> {
  trigger: Trigger;
  dueAt?: number;
  /** How many slots it stands for. */
  count?: number;
}

/** The firing's record: queued, or skipped with the reason. `active` are the records that it may overlap. */
export function submit(
  tx: Transaction,
  harness: OneShot,
  firing: Firing,
  active = tx.store.runs.activeOf(harness.name),
): Run {
  const decision = refusalNow(tx, harness, firing.trigger) ?? overlapOf(active, harness, firing);
  if ("reason" in decision) return forgo(tx, harness, firing, { outcome: "skipped", ...decision });
  for (const run of decision.replaces) requestStop(tx, run, "replaced");
  return enqueue(tx, harness, firing);
}

/** Accounts for a firing that will not run. */
export function forgo(tx: Transaction, harness: OneShot, firing: Firing, verdict: Verdict): Run {
  return settle(tx, harness, enqueue(tx, harness, firing), { verdict });
}

/** Ends a queued record at once. A running one is ended by its owner, which looks for the request. */
export function requestStop(tx: Transaction, run: Run, request: StopRequest): void {
  if (run.outcome === "queued") settle(tx, undefined, run, { verdict: STOPPED[request] });
  else if (run.stopRequest === null) tx.store.runs.update(run.id, { stopRequest: request });
}

/** The pause, hold or cap that keeps the harness from starting `count` runs now. */
export function refusalNow(tx: Transaction, harness: OneShot, trigger: Trigger, count = 1): Refusal | null {
  const { store, now } = tx;
  const { name, maxRunsPerDay } = harness;
  const standing = store.standings.get(name);
  // A run is counted only once it has begun, and several may be about to.
  const isCounted = maxRunsPerDay !== null || standing.paused === "failures";
  const starting = isCounted
    ? store.runs.activeOf(name).filter((run) => run.outcome === "running" && !run.hasFolder)
    : [];
  const brakes = {
    now,
    standing: starting.some((run) => !isByHand(run.trigger)) ? { ...standing, pausedAt: now } : standing,
    heldUntil: heldUntil(harness, store.holds.all(), now),
    allowance: periodAllowance(tx, harness),
    startsToday: maxRunsPerDay === null ? 0 : store.spend.startsOf(localDay(now), name) + starting.length + count - 1,
  };
  return refusalBy(brakes, harness, trigger);
}

function enqueue({ store, now, owner }: Transaction, { name, runner }: OneShot, firing: Firing): Run {
  const fields = { harness: name, runner: runner?.name ?? null, outcome: "queued", changedAt: now, owner } as const;
  return store.runs.insert({ ...firing, ...fields });
}
