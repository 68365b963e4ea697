/** Which queued tasks start, and who owns them. */

import { advice, raise } from "../alerts/raise.ts";
import type { Harness, OneShot } from "../config/model.ts";
import type { Run, Trigger } from "../model/run.ts";
import { isByHand } from "../model/run.ts";
import type { Queued, Task, WhyQueued } from "../model/task.ts";
import { hasInput } from "../model/task.ts";
import type { Plan } from "../run/plan.ts";
import { planFor } from "../run/plan.ts";
import type { Verdict } from "../run/verdict.ts";
import { STOPPED } from "../run/verdict.ts";
import type { Store } from "../store/store.ts";
import type { Turn } from "../store/tasks.ts";
import { localDay } from "../text/time.ts";
import { plural } from "../text/words.ts";
import { blockOn } from "./blocked.ts";
import { continuationOf, unheardReplies } from "./continuation.ts";
import { joinLine } from "./enqueue.ts";
import { Room } from "./pools.ts";
import { settle } from "./settle.ts";
import { requestStop } from "./submit.ts";
import type { Transaction } from "./transaction.ts";
export interface Claimant {
  /** Whether the run takes up a place: its owner lives, or its process does. */
  isLive(run: Run): boolean;
  /** Whether this process also starts the tasks that belong to no process. Only serve does. */
  takesLines: boolean;
}

/**
 * Marks as running those of this process's queued tasks whose turn has come, and returns their runs with their plans. Other
 * processes' tasks keep their turn.
 */
export function claim(tx: Transaction, claimant: Claimant): { run: Run; plan: Plan }[] {
  const { store, settings, owner } = tx;
  const room = new Room(settings, store.runs.running(), claimant.isLive);
  const started: { run: Run; plan: Plan }[] = [];
  /** Returns whether the task takes up a place. */
  const offerTurn = (task: Task): boolean => {
    const found = tx.harnessFor(task.run);
    const harness = found?.error === null ? found : undefined;
    if (found?.error && task.input.added) tellOfError(tx, task, found.error);
    const run = harness ? { ...task.run, runner: harness.runner?.name ?? null } : task.run;
    if (!room.fits(run, maxParallelOf(harness)) || (task.owner !== null && !claimant.isLive(run))) return false;
    if (task.owner === owner || task.owner === null) {
      if (!mayStart(tx, task, harness)) return false;
      started.push(start(tx, task, harness));
    }
    room.take(run);
    return true;
  };

  const nested = store.tasks.nested(tx.now).filter((task) => room.sharesPlace(task.run));
  for (const task of nested) offerTurn(task);
  const free = (name: string): number => maxParallelOf(tx.harnessOf(name)) - room.takenBy(name);
  const stuck: Turn[] = [];
  for (const turn of inOrderOfArrival(tx, claimant.takesLines ? dueHeads(tx, free) : [], room)) {
    if (room.isFull) break;
    if ("run" in turn) {
      if (!nested.some(({ id }) => id === turn.id)) offerTurn(turn);
    } else if (!stuck.some(({ harness, lane }) => harness === turn.harness && lane === turn.lane)) {
      const task = store.tasks.get(turn.id);
      if (task?.state.is === "queued" && !offerTurn(task)) stuck.push(turn);
    }
  }
  return started;
}

export const maxParallelOf = (harness: Harness | undefined): number =>
  harness?.mode === "oneshot" && harness.error === null ? harness.maxParallel : 1;

/** The first `count` tasks of each lane. */
const firstInLines = ({ tasks }: Store, count: (harness: string) => number): Turn[] =>
  tasks.harnessesWithLines().flatMap((name) => tasks.turns(name, count(name)));

/** When each task with no owner that is next in turn may start: 0 for one that waits only for room or is blocked. */
export function timesInLines(store: Store, count: (harness: string) => number): number[] {
  return [...firstInLines(store, count).map((turn) => turn.notBefore), store.tasks.firstLaterTime() ?? Infinity];
}

/**
 * Of each lane, as many of the first as its harness has free places, so that events keep their order. A retry whose time
 * has not come keeps one of those places empty.
 */
function dueHeads(tx: Transaction, free: (harness: string) => number): Turn[] {
  const { store, now } = tx;
  for (const task of store.tasks.later(now))
    joinLine(tx, task, { is: "queued", why: "new", notBefore: 0 }, store.tasks.nextPlace());
  return firstInLines(store, free)
    .filter((turn) => turn.notBefore <= now)
    .sort((a, b) => (a.place ?? 0) - (b.place ?? 0));
}

/** The queued tasks that have an owner and whose time has come, with `heads` among them. */
function* inOrderOfArrival({ store, now }: Transaction, heads: Turn[], room: Room): Generator<Task | Turn> {
  const after = (run: number): Task | undefined =>
    room.isFull ? undefined : store.tasks.nextOwned(run, now, room.fullPools);
  for (let task = after(0); task; task = after(task.run.id)) {
    // Somebody who waits at a terminal does not wait for the rest of a backlog.
    const isAwaited = task.input.added && task.whenBlocked === "skip";
    while (!isAwaited && (heads[0]?.place ?? Infinity) < task.run.id) yield heads.shift() as Turn;
    yield task;
  }
  yield* heads;
}

/** Alerts that an added task's own settings no longer load. The config's error alerts do not cover those. */
function tellOfError(tx: Transaction, { harness, run }: Task, error: string): void {
  const message = `waiting: ${error}`;
  if (run.message === message) return;
  tx.emit({ type: "run", run: tx.store.runs.update(run.id, { message }) });
  const summary = `${harness} cannot start run ${run.id}: ${error}`;
  raise(tx, ["config_error"], { harness, run_id: run.id, summary, next: `mend that, or ${advice("reject", run.id)}` });
}

const REMOVED: Verdict = { ...STOPPED.operator, message: "it is no longer in the config" };

/** A hold or a cap may have come into force while the task was queued. Then it is skipped, or waits on in the line. */
function mayStart(tx: Transaction, task: Task, harness: OneShot | undefined): harness is OneShot {
  const block = harness && blockOn(tx, harness, task);
  if (harness && !block) return true;
  if (task.whenBlocked === "skip") {
    settle(tx, harness, task, { verdict: block ? { outcome: "skipped", ...block } : REMOVED });
    return false;
  }
  if (task.owner !== null) joinLine(tx, task, task.state as Queued);
  const message = `waiting: ${block?.message}`;
  if (!block || task.run.message === message) return false;
  tx.emit({ type: "run", run: tx.store.runs.update(task.run.id, { message }) });
  if (block.reason === "budget") {
    const facts = { harness: task.harness, run_id: task.run.id, reason: block.reason, next: advice("spend") };
    raise(tx, ["budget"], { ...facts, summary: `${task.harness} has tasks ${message}` });
  }
  return false;
}

function start(tx: Transaction, task: Task, harness: OneShot): { run: Run; plan: Plan } {
  const { store, now, owner } = tx;
  const params = { ...harness.params, ...task.input.params };
  store.tasks.start(task.id, owner);
  const run = store.runs.update(task.run.id, {
    outcome: "running",
    message: null,
    startedAt: now,
    changedAt: now,
    runner: harness.runner?.name ?? null,
    params: Object.keys(params).length > 0 ? JSON.stringify(params) : null,
  });
  tx.emit({ type: "run", run });
  // A publishing run starts no agent, so replies are left for the task's next run.
  if (run.trigger !== "publish") store.messages.giveTo(task.id, run.id);
  const plan = planFor(harness, task.input, continuationOf(store, harness, task));
  return { run, plan: plan.continuation ? plan : { ...plan, replies: unheardReplies(store, task.id) } };
}

/** Notes that a running run has its plan on disk. From here on it counts as having run. */
export function markBegun({ store, now }: Transaction, run: Run): void {
  store.runs.update(run.id, { hasFolder: 1 });
  if (run.trigger !== "publish") store.spend.countStart(localDay(run.startedAt ?? now), run.harness, 1);
  if (run.trigger === "schedule") store.totals.addSlotDelay((run.startedAt ?? now) - (run.dueAt ?? now));
  const { paused, pausedAt } = store.standings.get(run.harness);
  // A run by hand does not use up a paused harness's one try of the day.
  if (paused === "failures" && !isByHand(run.trigger) && localDay(pausedAt ?? now) !== localDay(now))
    store.standings.update(run.harness, { pausedAt: now });
}

const WHY_QUEUED: Partial<Record<Trigger, WhyQueued>> = { retry: "retry", release: "limit", reply: "message" };

/** Takes over another process's task, and returns it. One whose run had not begun goes back to its place in the queue. */
export function takeOver(tx: Transaction, task: Task): Task {
  const { store, owner } = tx;
  const { run } = task;
  // The person who waited at a terminal has gone, so a task with input must now wait and not be skipped.
  const whenBlocked = hasInput(task) ? "wait" : task.whenBlocked;
  store.tasks.handOver(task.id, owner, whenBlocked);
  if (task.state.is === "running" && !run.hasFolder) {
    const state: Queued = { is: "queued", why: WHY_QUEUED[run.trigger] ?? "new", notBefore: 0 };
    store.runs.update(run.id, { outcome: "queued", startedAt: null });
    if (task.place === null) store.tasks.requeue(task.id, run.id, { state, whenBlocked, owner, place: null });
    else joinLine(tx, task, state);
    if (task.stopRequest && task.stopRequest !== "shutdown")
      requestStop(tx, store.tasks.get(task.id) as Task, task.stopRequest);
  }
  return store.tasks.get(task.id) as Task;
}

/** Keeps what a dead process left unstarted from blocking its harness until the next serve. */
export function clearAway(tx: Transaction, left: Task): void {
  const task = takeOver(tx, left);
  if (task.state.is !== "queued" || task.owner === null) return;
  if (hasInput(task)) joinLine(tx, task, task.state);
  else requestStop(tx, task, "replaced");
}

/** Sets aside the line of a harness that has left the config, until it returns or the user decides. */
export function parkLine(tx: Transaction, harness: string): void {
  const unowned = tx.store.tasks.inState("queued", harness).filter((task) => task.owner === null);
  const parked = unowned.filter(hasInput);
  for (const task of unowned) {
    if (hasInput(task)) tx.store.tasks.park(task.id);
    else settle(tx, undefined, task, { verdict: REMOVED });
  }
  if (parked.length === 0) return;
  const summary = `${harness} has left the config with ${plural(parked.length, "task")} waiting. They run if it returns`;
  raise(tx, ["failed"], { harness, reason: "removed", summary, next: advice("tasks", harness) });
}

/** A config has come into force, which may have brought a harness back or mended its fault. */
export function reopenLines({ store: { tasks } }: Transaction, isInForce: (harness: string) => boolean): void {
  for (const task of tasks.parked()) if (isInForce(task.harness)) tasks.unpark(task.id);
  for (const harness of tasks.harnessesWithLines()) tasks.wake(harness, "fault");
}
