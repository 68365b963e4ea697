/** What subscriptions have used, and the share of the week that `quota_reserve` keeps for the user. */

import type { Agent } from "../agents/invocation.ts";
import { adapterOf } from "../agents/kinds.ts";
import { agentsOf, type OneShot } from "../config/model.ts";
import { type QuotaWindow, WINDOW_LENGTHS } from "../model/quota.ts";
import { HOUR } from "../text/duration.ts";
import { localWeekTime } from "../text/time.ts";
import { accountOf, heldUntil, type Wait } from "./holds.ts";
import type { Snapshot } from "./transaction.ts";

/** An account that has less of its week left than a harness's reserve. It keeps agents back as a hold does. */
export interface Reserve extends Wait {
  why: string;
}

/** The account with its API key variables, since a run that is given a key does not draw on the subscription. */
function payerOf(harness: OneShot, agent: Agent): string {
  const keys = adapterOf(agent.kind)?.billingVariables.filter((name) => harness.billingVariables.includes(name));
  return [accountOf(harness, agent), ...(keys ?? [])].join(" ");
}

/** Keeps each window that can be believed, unless a later reading of it is known. */
export function noteQuota({ store, now }: Snapshot, harness: OneShot, agent: Agent, windows: QuotaWindow[]): void {
  const account = payerOf(harness, agent);
  store.quotas.deleteExpired(now);
  const known = store.quotas.inForce(now).filter((reading) => reading.account === account);
  for (const window of windows) {
    const { name, resetsAt } = window;
    const readAt = Math.min(window.readAt, now);
    const isOdd = resetsAt <= now || resetsAt > now + WINDOW_LENGTHS[name] + HOUR;
    if (!isOdd && !known.some((reading) => reading.name === name && reading.readAt > readAt))
      store.quotas.put({ ...window, readAt, account, agent: agent.kind });
  }
}

export function reservesOf({ store, settings, now }: Snapshot, harness: OneShot): Reserve[] {
  const reserve = harness.quotaReserve ?? settings.quotaReserve ?? harness.defaultReserve;
  const readings = reserve > 0 ? store.quotas.inForce(now) : [];
  const low = readings.filter(({ name, usedPercent }) => name === "week" && 100 - usedPercent < reserve);
  return low.flatMap(({ account, usedPercent, resetsAt }) => {
    const agent = agentsOf(harness).find((each) => payerOf(harness, each) === account);
    if (!agent) return [];
    const why = `${adapterOf(agent.kind)?.executable}'s week is ${Math.round(usedPercent)}% used`;
    return { account: accountOf(harness, agent), until: resetsAt, why };
  });
}

/** Null unless a reserve is among what leaves some part of a run with no agent. */
export function reserveBlock(snapshot: Snapshot, harness: OneShot): { message: string; until: number } | null {
  const reserves = reservesOf(snapshot, harness);
  const until = reserves.length > 0 && heldUntil(harness, [...snapshot.store.holds.all(), ...reserves], snapshot.now);
  if (!until) return null;
  return { message: `${reserves.map(({ why }) => why).join(" and ")}, until ${localWeekTime(until)}`, until };
}

/**
 * Deletes the harness's readings. After a raised limit or a new login, the reserve would keep back every run that
 * could renew them.
 */
export function forgetQuota({ store }: Snapshot, harness: OneShot): void {
  for (const agent of agentsOf(harness)) store.quotas.delete(payerOf(harness, agent));
}

export const nextReset = ({ store, now }: Snapshot): number =>
  Math.min(...store.quotas.inForce(now).map(({ resetsAt }) => resetsAt));
