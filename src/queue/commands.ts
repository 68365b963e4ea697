/** What a user can do to a one-shot. The verbs, the control API and the dashboard all end up here. */
import { agentsOf, type OneShot } from "../config/model.ts";
import type { Event, RunInput } from "../model/input.ts";
import type { Run } from "../model/run.ts";
import { STOPPED } from "../run/verdict.ts";
import { UsageError } from "../text/errors.ts";
import { didYouMean } from "../text/suggest.ts";
import { freeAt, liftHolds } from "./holds.ts";
import { Refused, recordOf } from "./review.ts";
import { settle } from "./settle.ts";
import { type Firing, refusalNow, requestStop, submit } from "./submit.ts";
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
}

/** Queues a run by hand, which a pause or a hold does not keep back. One that is set for later waits as an event does. */
export function trigger(tx: Transaction, harness: OneShot, order: Order = {}): Run {
  const { runs, backlog, payloads } = tx.store;
  const { replay, at } = order;
  const input = inputFor(harness, order);
  const firing: Firing = {
    trigger: "manual",
    input: Object.keys(input).length > 0 ? JSON.stringify(input) : null,
    payloadId: replay ? payloads.add(replay.payload) : null,
  };
  if (at === undefined) {
    const parent = order.parent && runs.get(order.parent.id);
    const isNested = parent?.outcome === "running" && parent.harness === order.parent?.harness;
    return submit(tx, harness, { ...firing, parent: isNested ? parent.id : null });
  }

  if (backlog.later().filter((run) => run.harness === harness.name).length >= harness.maxQueued)
    throw new Refused(`"${harness.name}" already has max_queued = ${harness.maxQueued} runs set for later`);
  const event: Event = input.event ?? { kind: "at", source: "at", id: crypto.randomUUID(), receivedAt: tx.now };
  const later = { trigger: "at", input: JSON.stringify({ ...input, event }), dueAt: at, notBefore: at } as const;
  return runs.insert({ ...firing, ...later, harness: harness.name, outcome: "queued", changedAt: tx.now });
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

/** Asks the active records for which `isChosen` holds to stop, whichever process owns them, and returns them. */
export function cancel(tx: Transaction, isChosen: (run: Run) => boolean): Run[] {
  const runs = tx.store.runs.active().filter(isChosen);
  for (const run of runs) requestStop(tx, run, "operator");
  return runs;
}

/** The same for one record, which may be a waiting event. Returns it, unless it has ended already. */
export function cancelOne(tx: Transaction, id: number): Run[] {
  const run = recordOf(tx.store, id);
  if (run.endedAt !== null) return [];
  requestStop(tx, run, "operator");
  return [run];
}

/** Cancels the waiting events, and the runs set for later, of each harness for which `isChosen` holds. Returns them. */
export function cancelBacklog(
  tx: Transaction,
  isChosen: (harness: string) => boolean,
  verdict = STOPPED.operator,
): Run[] {
  const { backlog } = tx.store;
  const lines = backlog
    .harnesses()
    .filter(isChosen)
    .flatMap((name) => backlog.lineOf(name));
  const runs = [...lines, ...backlog.later().filter((run) => isChosen(run.harness))];
  return runs.map((run) => settle(tx, undefined, run, { verdict }));
}

/** Cancels the harness's runs, and queues each that was under way again, with the same input. Returns the cancelled ones. */
export function restart(tx: Transaction, harness: OneShot): Run[] {
  const active = tx.store.runs.activeOf(harness.name);
  const { running = [], queued = [] } = Object.groupBy(active, (run) => run.outcome);
  const again = [...running, ...queued].slice(0, Math.max(harness.maxParallel, running.length));
  const firings = again.map(
    ({ input, payloadId, replyTo }): Firing => ({
      trigger: replyTo === null ? "manual" : "reply",
      input,
      payloadId,
      replyTo,
    }),
  );
  if (firings.length === 0) firings.push({ trigger: "manual" });
  if (firings.some(({ input }) => !input)) inputFor(harness, {});
  const refusal = again.length > 0 && refusalNow(tx, harness, "manual", again.length);
  const goOn = again.length > 1 ? "runs go on" : "run goes on";
  if (refusal) throw new Refused(`"${harness.name}" could not start again, so its ${goOn}: ${refusal.message}`);
  // Queued first, or the payload would go with the cancelled record.
  for (const firing of firings) submit(tx, harness, firing, []);
  return cancel(tx, (run) => active.some(({ id }) => id === run.id));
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
  // A release may be waiting for a hold that no longer covers the harness, since its `env` or its agents have changed.
  const wasWaiting = store.backlog.freeReleasesOf(harness.name);
  if (!wasWaiting && agents.every((agent) => freeAt(harness, agent, holds) <= now)) return null;
  liftHolds({ store }, harness, agents, Infinity);
  return "hold";
}
