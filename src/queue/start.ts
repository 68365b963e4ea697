/** Which queued records start, and who owns the active ones. */

import { advice, raise } from "../alerts/raise.ts";
import type { OneShot } from "../config/model.ts";
import { inputOf } from "../model/input.ts";
import { isByHand, type Run } from "../model/run.ts";
import { type Plan, planFor } from "../run/plan.ts";
import { STOPPED, type Verdict } from "../run/verdict.ts";
import type { Turn } from "../store/backlog.ts";
import type { Store } from "../store/store.ts";
import { localDay } from "../text/time.ts";
import { Room } from "./pools.ts";
import { continuationOf, refusalByReview } from "./review.ts";
import { settle } from "./settle.ts";
import { refusalNow } from "./submit.ts";
import type { Transaction } from "./transaction.ts";

export const REMOVED: Verdict = { ...STOPPED.operator, message: "it is no longer in the config" };

export interface QueueFacts {
  /** Undefined for one that has left the config, or has an error. */
  harness(name: string): OneShot | undefined;
  /** Whether the record takes up a place: its owner lives, or its process does. */
  isLive(run: Run): boolean;
  /** Whether this process also starts the records that belong to no process. Only serve does. */
  takesBacklog: boolean;
}

/**
 * Marks as running those of this process's queued records whose turn has come, and returns them with their plans. Other
 * processes' records keep their place in the line.
 */
export function startDue(tx: Transaction, facts: QueueFacts): { run: Run; plan: Plan }[] {
  const { store, settings, owner } = tx;
  const room = new Room(settings, store.runs.running(), facts.isLive);
  const started: { run: Run; plan: Plan }[] = [];
  /** Returns whether the record takes up a place. */
  const offerTurn = (queued: Run): boolean => {
    const harness = facts.harness(queued.harness);
    const run = harness ? { ...queued, runner: harness.runner?.name ?? null } : queued;
    if (!room.fits(run, widthOf(harness)) || (run.owner !== null && !facts.isLive(run))) return false;
    if (run.owner === owner || run.owner === null) {
      if (!mayStart(tx, run, harness)) return false;
      started.push(start(tx, run, harness));
    }
    room.take(run);
    return true;
  };

  const nested = store.runs.queuedWithParent(tx.now).filter((run) => room.sharesPlace(run));
  for (const run of nested) offerTurn(run);
  const heads = facts.takesBacklog ? dueHeads(tx, (name) => widthOf(facts.harness(name)) - room.takenBy(name)) : [];
  const stuckLines = new Set<string>();
  for (const turn of inOrderOfArrival(tx, heads, room)) {
    if (room.isFull) break;
    if ("owner" in turn) {
      if (!nested.some(({ id }) => id === turn.id)) offerTurn(turn);
    } else if (!stuckLines.has(turn.harness)) {
      const run = store.runs.get(turn.id);
      if (run?.outcome === "queued" && !offerTurn(run)) stuckLines.add(turn.harness);
    }
  }
  return started;
}

/** How many of the first in a harness's line may have their turn together. */
export const widthOf = (harness: OneShot | undefined): number => harness?.maxParallel ?? 1;

/** The earliest time at which a record of the backlog may start: 0 when one waits only for room or for a brake. */
export function nextInBacklog(store: Store, width: (harness: string) => number): number {
  return headsOf(store, width).reduce((soonest, turn) => Math.min(soonest, turn.notBefore ?? 0), Infinity);
}

/** The first of each harness's line, and the first run that is set for later. */
export function headsOf({ backlog }: Store, width: (harness: string) => number): Turn[] {
  const names = backlog.harnesses();
  return names.length === 0
    ? []
    : [...names.flatMap((name) => backlog.turnsOf(name, width(name))), ...backlog.later(1)];
}

/**
 * Of each line, as many of the first as its harness has free places, so that events keep their order. A retry whose time
 * has not come keeps one of those places empty.
 */
function dueHeads({ store, now }: Transaction, free: (harness: string) => number): Turn[] {
  const isDue = (turn: Turn): boolean => (turn.notBefore ?? 0) <= now;
  for (const run of store.backlog.later().filter(isDue))
    store.runs.update(run.id, { place: store.backlog.nextPlace() });
  return headsOf(store, free)
    .filter(isDue)
    .sort((a, b) => (a.place ?? 0) - (b.place ?? 0) || (a.notBefore ?? 0) - (b.notBefore ?? 0));
}

/** The queued records that have an owner and whose time has come, with `heads` among them. */
function* inOrderOfArrival({ store, now }: Transaction, heads: Turn[], room: Room): Generator<Run | Turn> {
  const after = (id: number): Run | undefined =>
    room.isFull ? undefined : store.runs.nextQueued(id, now, room.fullPools);
  for (let run = after(0); run; run = after(run.id)) {
    while ((heads[0]?.place ?? Infinity) < run.id) yield heads.shift() as Turn;
    yield run;
  }
  yield* heads;
}

/** A hold or a cap may have come into force while it waited. That ends an ordinary record, and makes an event wait on. */
function mayStart(tx: Transaction, run: Run, harness: OneShot | undefined): harness is OneShot {
  const waits = run.owner === null;
  if (!harness) {
    if (!waits) settle(tx, undefined, run, { verdict: REMOVED });
    return false;
  }
  const operatingHours = beganByHand(tx.store, run) ? null : harness.operatingHours;
  const refusal =
    refusalNow(tx, { ...harness, operatingHours }, run.trigger) ?? (waits ? refusalByReview(tx, harness, run) : null);
  if (!refusal) return true;
  const message = `waiting: ${refusal.message}`;
  if (!waits) settle(tx, harness, run, { verdict: { outcome: "skipped", ...refusal } });
  else if (run.message !== message) {
    tx.emit({ type: "run", run: tx.store.runs.update(run.id, { message }) });
    const facts = { harness: run.harness, run_id: run.id, reason: refusal.reason, next: advice("spend") };
    if (refusal.reason === "budget")
      raise(tx, ["budget"], { ...facts, summary: `${run.harness} has events ${message}` });
  }
  return false;
}

/** Whether the record is a run by hand, or a retry of one. */
function beganByHand(store: Store, run: Run): boolean {
  const earlier = run.retryOf === null ? undefined : store.runs.get(run.retryOf);
  return earlier ? beganByHand(store, earlier) : isByHand(run.trigger);
}

function start(tx: Transaction, queued: Run, harness: OneShot): { run: Run; plan: Plan } {
  const { store, now, owner } = tx;
  const input = inputOf(queued);
  const params = { ...harness.params, ...input.params };
  const run = store.runs.update(queued.id, {
    ...{ outcome: "running", message: null, startedAt: now, changedAt: now, owner },
    runner: queued.runner,
    parallel: harness.maxParallel > 1 ? 1 : 0,
    params: Object.keys(params).length > 0 ? JSON.stringify(params) : null,
  });
  tx.emit({ type: "run", run });
  return { run, plan: planFor(harness, input, continuationOf(queued)) };
}

/** Notes that a running record has its plan on disk. From here on it counts as having run. */
export function markBegun({ store, now }: Transaction, run: Run): void {
  store.runs.update(run.id, { hasFolder: 1 });
  store.spend.countStart(localDay(run.startedAt ?? now), run.harness, 1);
  if (run.trigger === "schedule") store.totals.addSlotDelay((run.startedAt ?? now) - (run.dueAt ?? now));
  // A manual run neither makes up for what a hold cost, nor uses up a paused harness's one try of the day.
  if (isByHand(run.trigger)) return;
  const { paused, pausedAt } = store.standings.get(run.harness);
  const isProbe = paused === "failures" && localDay(pausedAt ?? now) !== localDay(now);
  store.standings.update(run.harness, { ...(run.input === null && { owed: 0 }), ...(isProbe && { pausedAt: now }) });
}

/** Takes over another process's active record. A run that had not begun goes back to its place in the queue or the backlog. */
export function takeOver({ store, owner }: Transaction, run: Run): Run {
  if (run.hasFolder) return store.runs.update(run.id, { owner });
  const isEvent = run.place !== null && run.stopRequest === null;
  const whose = isEvent ? { owner: null, runner: null } : { owner };
  return store.runs.update(run.id, { ...whose, outcome: "queued", startedAt: null });
}
