import { type Agent, providerOf } from "../agents/invocation.ts";
import { type AlertEvents, advice, raise } from "../alerts/raise.ts";
import { lineUpsOf, type OneShot } from "../config/model.ts";
import type { Run } from "../model/run.ts";
import { sha256 } from "../platform/native.ts";
import type { Limit } from "../run/verdict.ts";
import type { Hold } from "../store/holds.ts";
import type { Store } from "../store/store.ts";
import { DAY, doubled, HOUR, MINUTE } from "../text/duration.ts";
import { localTime } from "../text/time.ts";
import type { Snapshot, Transact, Transaction } from "./transaction.ts";

/** No plan has a longer period than a month, so a reset further off is a misreading. */
const LONGEST_HOLD = 32 * DAY;

/** Keeps an account's agents from starting: a hold, or a reserve. */
export type Wait = Pick<Hold, "account" | "until">;

/**
 * Agents with the same account share a usage limit. A digest, since `env` is part of it and must not be stored.
 * `quota_group` names the account of the harness's own agent, and not that of a fallback or a role of another vendor.
 */
export function accountOf({ env, envFiles, quotaGroup, agent: own }: OneShot, agent: Agent): string {
  const isGrouped = quotaGroup !== null && agent.kind === own.kind && providerOf(agent) === providerOf(own);
  const guess = [agent.kind, providerOf(agent), Object.entries(env).sort(), envFiles];
  return sha256(JSON.stringify(isGrouped ? quotaGroup : guess)).slice(0, 24);
}

/** `limited` is a family, such as `opus`, or one model's whole name. An agent that names no model may be using any. */
function mayUse({ model }: Agent, limited: string): boolean {
  if (model === null) return true;
  return /^[a-z]+$/.test(limited) ? model.toLowerCase().includes(limited) : model.toLowerCase() === limited;
}

/** Those of `holds` that cover the agent, lifted or not. A hold on one model has `ACCOUNT MODEL` for its account. */
function holdsOn<T extends Pick<Hold, "account">>(harness: OneShot, agent: Agent, holds: T[]): T[] {
  const account = holds.length > 0 ? accountOf(harness, agent) : "";
  return holds.filter(
    (hold) =>
      hold.account === account ||
      (hold.account.startsWith(`${account} `) && mayUse(agent, hold.account.slice(account.length + 1))),
  );
}

/** When the last hold on the agent lifts, which may be in the past. */
export function freeAt(harness: OneShot, agent: Agent, holds: Wait[]): number {
  return Math.max(0, ...holdsOn(harness, agent, holds).map((hold) => hold.until));
}

/** Null when each part of a run has an agent that nothing holds now. */
export function heldUntil(harness: OneShot, holds: Wait[], now: number): number | null {
  const firstFree = (lineUp: Agent[]): number => Math.min(...lineUp.map((agent) => freeAt(harness, agent, holds)));
  const until = holds.length > 0 ? Math.max(...lineUpsOf(harness).map(firstFree)) : 0;
  return until > now ? until : null;
}

/** When the first of the agents is free. Null unless there are some, and all of them are held now. */
export function firstLift(harness: OneShot, agents: Agent[], holds: Wait[], now: number): number | null {
  const first = Math.min(...agents.map((agent) => freeAt(harness, agent, holds)));
  return agents.length > 0 && first > now ? first : null;
}

/** When to try again, after meeting the limit `strikes` times in a row. */
function holdEnd(harness: OneShot, stated: number | undefined, strikes: number, now: number): number {
  const { quotaBackoffMs, quotaBackoffMaxMs } = harness;
  if (stated === undefined || stated <= now) return now + doubled(quotaBackoffMs, strikes - 1, quotaBackoffMaxMs);
  // A CLI that keeps naming a reset just ahead must not draw a run every few seconds.
  return Math.max(
    Math.min(Math.ceil(stated), now + LONGEST_HOLD),
    strikes > 2 ? now + doubled(MINUTE, strikes - 3, 6 * HOUR) : 0,
  );
}

/** The key under which the limit's hold is stored, and its model if the limit does not cover the whole account. */
function scopeOf(harness: OneShot, { agent, model: named }: Limit): { account: string; model?: string } {
  // An alias such as `best` does not show which model it stands for, and must be held all the same.
  const model = named && (mayUse(agent, named) ? named : agent.model?.toLowerCase());
  return { account: [accountOf(harness, agent), model].filter(Boolean).join(" "), model };
}

/** Whether a hold for the limit would cover the agent. */
export const covers = (harness: OneShot, limit: Limit, agent: Agent): boolean =>
  holdsOn(harness, agent, [scopeOf(harness, limit)]).length > 0;

/** Holds the account, or the one model, whose limit a run has met. `successor` names the fallback that took over. */
export function placeHold(tx: Transaction, harness: OneShot, run: Run, limit: Limit, successor?: string): void {
  const { store, now } = tx;
  const { agent, resetsAt } = limit;
  const { account, model } = scopeOf(harness, limit);
  const earlier = store.holds.all().find((hold) => hold.account === account);
  // Runs that were under way together meet one limit, not one each.
  const current = earlier && earlier.until > now ? earlier : undefined;
  const strikes = current?.strikes ?? (earlier?.strikes ?? 0) + 1;
  const until = current && !(resetsAt && resetsAt > now) ? current.until : holdEnd(harness, resetsAt, strikes, now);
  const hold: Hold = {
    account,
    harness: harness.name,
    adapter: model ? `${agent.kind} (${model})` : agent.kind,
    message: run.message ?? "usage limit",
    struckAt: now,
    until,
    strikes,
    alertedAt: earlier?.alertedAt ?? 0,
  };
  store.holds.put(hold);
  // While a fallback does the work, nothing has failed. The first run that the hold does fail gets an alert of its own.
  if (isAlertDue(hold, now)) alertOfHold(tx, successor ? ["held"] : ["held", "failed"], hold, run, successor);
  else if (current && !successor && !hasFailedRun(store, current)) alertOfHold(tx, ["failed", "held"], hold, run);
}

/** An agent's success lifts its holds, except those that were placed after the run began at `provenAt`. */
export function liftHolds(
  { store }: Pick<Transaction, "store">,
  harness: OneShot,
  agents: Agent[],
  provenAt: number,
): void {
  const all = store.holds.all();
  const lifted = agents.flatMap((agent) => holdsOn(harness, agent, all)).filter((hold) => hold.struckAt <= provenAt);
  for (const hold of lifted) store.holds.delete(hold.account);
  // A release that was waiting for some other hold fails once more, and waits again.
  if (lifted.length > 0) for (const name of store.tasks.harnessesWithLines()) store.tasks.wake(name, "limit");
}

const isAlertDue = (hold: Hold, now: number): boolean => hold.until > now && now - hold.alertedAt >= DAY;

/** Whether the run that last met the limit failed on it, rather than going on with a fallback. */
const hasFailedRun = (store: Store, hold: Hold): boolean => store.standings.get(hold.harness).failing === 1;

/** Repeats the alert of each hold that lasts, and returns when the next one lifts. */
export function remindOfHolds({ store, now }: Snapshot, transact: Transact): number {
  const holds = store.holds.all();
  for (const hold of holds.filter((each) => isAlertDue(each, now))) {
    // The reminder counts as a failure unless fallbacks are doing all the work.
    const hasRelease = (name: string): boolean => store.tasks.queuedFor(name, "limit").length > 0;
    const costsRuns = hasFailedRun(store, hold) || store.tasks.harnessesWithLines().some(hasRelease);
    transact((tx) => alertOfHold(tx, costsRuns ? ["held", "failed"] : ["held"], hold));
  }
  return Math.min(...holds.map((hold) => hold.until).filter((until) => until > now));
}

function alertOfHold(tx: Transaction, events: AlertEvents, hold: Hold, run?: Run, successor?: string): void {
  tx.store.holds.put({ ...hold, alertedAt: tx.now });
  raise(tx, events, {
    harness: hold.harness,
    run_id: run?.id,
    reason: "usage_limit",
    summary: `${hold.harness} met a usage limit, so ${hold.adapter} is held until ${localTime(hold.until)}${successor ? `, and ${successor} took over` : ""}: ${hold.message}`,
    answer: run?.answer,
    next: `nothing, it resumes by itself; to lift the hold now, ${advice("resume", hold.harness)}`,
  });
}
