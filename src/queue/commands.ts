/** What a user can do to a one-shot. The verbs, the control API and the dashboard all end up here. */

import { advice } from "../alerts/raise.ts";
import { agentsOf, type OneShot } from "../config/model.ts";
import { isReply, type Message } from "../model/continuation.ts";
import type { Event, RunInput } from "../model/input.ts";
import type { Run } from "../model/run.ts";
import type { Task } from "../model/task.ts";
import { hasInput, isCancelled, isQueuedFor } from "../model/task.ts";
import type { Store } from "../store/store.ts";
import { UsageError } from "../text/errors.ts";
import { didYouMean } from "../text/suggest.ts";
import { blockedBy, factsFor } from "./blocked.ts";
import type { Firing } from "./enqueue.ts";
import { enqueue } from "./enqueue.ts";
import { freeAt, liftHolds } from "./holds.ts";
import { Refused, recordOf, taskOf } from "./lookup.ts";
import { forgetQuota, reservesOf } from "./quota.ts";
import { requestStop, submit } from "./submit.ts";
import type { Snapshot, Transaction } from "./transaction.ts";

/** What may go with a run by hand. */
export interface Order {
  params?: Record<string, string>;
  /** An event to replay. */
  replay?: { event: Event; payload: Uint8Array };
  /** When to run it, if not now. */
  at?: number;
  /** The run whose own process gave the order, as that process's environment names it. */
  parent?: { id: number; harness: string };
  /** `skip` for a person who waits at a terminal. Left out, a task with input waits for as long as it must. */
  whenBlocked?: Task["whenBlocked"];
}

/** Queues a run by hand, which a pause or a hold does not keep back. One that is set for later waits as an event does. */
export function trigger(tx: Transaction, harness: OneShot, order: Order = {}): Run {
  const { tasks } = tx.store;
  const { name, maxQueued } = harness;
  const { replay, at } = order;
  const input = inputFor(harness, order);
  if (at !== undefined) {
    if (tasks.countWaiting(name).later >= maxQueued)
      throw new Refused(`"${name}" already has max_queued = ${maxQueued} runs set for later`);
    const event: Event = input.event ?? { kind: "at", source: "at", id: crypto.randomUUID(), receivedAt: tx.now };
    const firing = { trigger: "at", dueAt: at, input: { ...input, event }, payload: replay?.payload } as const;
    return enqueue(tx, harness, { ...firing, whenBlocked: "wait" }).run;
  }
  const firing = byHand(tx, { input, payload: replay?.payload }, order);
  const run = submit(tx, harness, firing);
  // Counted afterwards, since the new task may have taken the place of a failure. Throwing undoes the transaction.
  const { queued, failed } = tasks.countWaiting(name);
  const waiting = firing.whenBlocked === "wait" ? queued + failed : failed + 1;
  if (run.input !== null && run.endedAt === null && waiting > maxQueued)
    throw new Refused(
      `"${name}" already has max_queued = ${maxQueued} tasks waiting. \`${advice("tasks", name)}\` lists them`,
    );
  return run;
}

export function byHand({ store }: Snapshot, work: Pick<Firing, "input" | "payload" | "key">, order: Order): Firing {
  const waits = Object.keys(work.input ?? {}).length > 0 && order.whenBlocked !== "skip";
  return { ...work, trigger: "manual", parent: parentOf(store, order), whenBlocked: waits ? "wait" : "skip" };
}

/** The run that gave the order, if it is still running. */
export function parentOf(store: Store, order: Order): number | null {
  const parent = order.parent && store.runs.get(order.parent.id);
  return parent?.outcome === "running" && parent.harness === order.parent?.harness ? parent.id : null;
}

/** The last reply before the run, and those that went to the agent together with that one. Oldest first. */
export function repliesGivenTo(store: Store, run: Run): Message[] {
  const given = store.messages
    .of(run.task)
    .filter((each) => isReply(each) && each.after < run.id && (each.state === "new" || each.settledBy !== null));
  return given.filter(({ settledBy }) => settledBy === given.at(-1)?.settledBy);
}

/** Throws a `UsageError` for a parameter that the harness does not declare, or needs and lacks. */
export function inputFor({ name, params: declared }: OneShot, { params = {}, replay }: Order): RunInput {
  const names = Object.keys(declared);
  for (const [param, value] of Object.entries(params)) {
    const hint = didYouMean(param, names) ?? (names.length > 0 ? `It has: ${names.join(", ")}.` : "It declares none.");
    if (!names.includes(param)) throw new UsageError(`"${name}" has no parameter "${param}". ${hint}`);
    if (value.includes("\0")) throw new UsageError(`the value of "${param}" has a NUL character`);
  }
  const missing = names.filter((param) => declared[param] === "" && !(Object.hasOwn(params, param) && params[param]));
  if (missing.length > 0)
    throw new UsageError(`"${name}" needs ${missing.map((param) => `--set ${param}=…`).join(" ")}`);
  // In the order of their declaration, so that equal inputs are stored as equal text.
  const given = names.filter((param) => Object.hasOwn(params, param)).map((param) => [param, params[param]]);
  return { ...(given.length > 0 && { params: Object.fromEntries(given) }), ...(replay && { event: replay.event }) };
}

/** Whether the task is one of those that `stop` leaves without `--queued`: it only waits for its turn. */
export const waitsForTurn = (task: Task): boolean =>
  task.state.is === "queued" && (task.owner === null || (task.whenBlocked === "wait" && isQueuedFor(task, "new")));

/** Withdraws the tasks' unheard replies too, which would otherwise queue them again. */
function cancelAll(tx: Transaction, tasks: Task[]): Run[] {
  for (const { id, run } of tasks) tx.store.messages.withdrawSince(id, run.id);
  return stopAll(tx, tasks);
}

function stopAll(tx: Transaction, tasks: Task[]): Run[] {
  for (const task of tasks) requestStop(tx, task, "operator");
  return tasks.map((task) => task.run);
}

/** Asks the runs under way, and their retries, for which `isChosen` holds to stop, whichever process owns them. Returns them. */
export function cancel(tx: Transaction, isChosen: (run: Run) => boolean): Run[] {
  return cancelAll(
    tx,
    tx.store.tasks.owned().filter((task) => !waitsForTurn(task) && isChosen(task.run)),
  );
}

/** The same for one run, which may be waiting for its turn. Returns it, unless it has ended already. */
export function cancelOne(tx: Transaction, id: number): Run[] {
  const run = recordOf(tx.store, id);
  return cancelAll(tx, run.endedAt === null ? [taskOf(tx.store, run)] : []);
}

/** Cancels all that is queued for each harness for which `isChosen` holds, and returns those runs. */
export function cancelQueued(tx: Transaction, isChosen: (harness: string) => boolean): Run[] {
  const { tasks } = tx.store;
  return cancelAll(
    tx,
    [...tasks.inState("queued"), ...tasks.parked()].filter((task) => isChosen(task.harness)),
  );
}

/** Cancels the harness's runs, and queues each that was under way again, with the same input. Returns the cancelled ones. */
export function restart(tx: Transaction, harness: OneShot): Run[] {
  const { store } = tx;
  const active = store.tasks.owned(harness.name).filter((task) => !waitsForTurn(task));
  const { running = [], queued = [] } = Object.groupBy(active, (task) => task.state.is);
  const again = [...running, ...queued].slice(0, Math.max(harness.maxParallel, running.length));
  if (again.length === 0 || !again.every(hasInput)) inputFor(harness, {});
  const facts = factsFor(tx, harness, "manual");
  const block = again.length > 0 && blockedBy({ ...facts, startsToday: facts.startsToday + again.length - 1 });
  const goOn = again.length > 1 ? "runs go on" : "run goes on";
  if (block) throw new Refused(`"${harness.name}" could not start again, so its ${goOn}: ${block.message}`);

  if (again.length === 0) submit(tx, harness, { trigger: "manual" });
  for (const task of again) {
    const { input, payloadId, run } = task;
    const payload = payloadId === null ? undefined : store.payloads.get(payloadId);
    // A second restart may come while the run is still stopping.
    const twins = hasInput(task) ? store.tasks.withInput(harness.name, input, payload) : [];
    if (store.messages.hasNewReply(task.id, run.id) || (isCancelled(task) && twins.some(waitsForTurn))) continue;
    const replies = repliesGivenTo(store, run);
    store.messages.mark(task.id, run.id, "withdrawn");
    // A task that has a new message is queued again as soon as its run has ended.
    for (const reply of replies) store.messages.add(task.id, run.id, reply);
    if (replies.length === 0) enqueue(tx, harness, byHand(tx, { input, payload }, {}));
  }
  // An input that is not started again is left to its own retry.
  return stopAll(
    tx,
    active.filter((task) => again.includes(task) || !hasInput(task)),
  );
}

/** Lets nothing but a manual run through until `resume`. A run under way goes on. */
export function pause({ store, now }: Snapshot, harness: OneShot): void {
  store.standings.update(harness.name, { paused: "manual", pausedAt: now });
}

/**
 * Lifts a pause of either kind or, on a harness that is not paused, its account's hold and the reading behind its reserve. Either way, a task that waits for a
 * fault to be mended tries again now. Returns what it lifted.
 */
export function resume(tx: Transaction, harness: OneShot): "pause" | "hold" | "fault" | null {
  const { store } = tx;
  const hadFault = store.tasks.wake(harness.name, "fault");
  if (store.standings.get(harness.name).paused !== null) {
    store.standings.update(harness.name, { paused: null, pausedAt: null, failures: 0 });
    // The next failure must raise an alert, however recent the last one was.
    store.alerts.endCooldowns(harness.name);
    return "pause";
  }
  // A backlog's lanes may have different agents.
  const lanes = store.tasks
    .firstOfEachLane(harness.name)
    .flatMap(({ lane, run }) => (lane && tx.harnessFor(run)) || []);
  if ([harness, ...lanes].map((each) => freeAgents(tx, each)).includes(true)) return "hold";
  return hadFault ? "fault" : null;
}

/** Returns whether anything held them. */
function freeAgents(snapshot: Snapshot, harness: OneShot): boolean {
  const { store, now } = snapshot;
  const agents = agentsOf(harness);
  const reserves = reservesOf(snapshot, harness);
  const holds = [...store.holds.all(), ...reserves];
  if (reserves.length > 0) forgetQuota(snapshot, harness);
  // A release may be waiting for a hold that no longer covers the harness, since its `env` or its agents have changed.
  const wasWaiting = store.tasks.wake(harness.name, "limit");
  if (!wasWaiting && agents.every((agent) => freeAt(harness, agent, holds) <= now)) return false;
  liftHolds({ store }, harness, agents, Infinity);
  return true;
}
