import type { Agent } from "../agents/invocation.ts";
import { advice, raise } from "../alerts/raise.ts";
import { agentsOf, type OneShot } from "../config/model.ts";
import { sha256 } from "../platform/native.ts";
import type { Limit } from "../run/verdict.ts";
import type { Hold } from "../store/holds.ts";
import type { Run } from "../store/run.ts";
import { DAY, doubled, HOUR, MINUTE } from "../text/duration.ts";
import { localTime } from "../text/time.ts";
import type { Transaction } from "./transaction.ts";

/** No plan has a longer period than a month, so a reset further off is a misreading. */
const LONGEST_HOLD = 32 * DAY;

/** Harnesses with the same account share a usage limit. A digest, since `env` is part of it and must not be stored. */
export function accountOf({ env, envFiles }: OneShot, { kind, model }: Agent): string {
  const provider = model?.includes("/") ? model.split("/")[0] : null;
  return sha256(JSON.stringify([kind, provider, Object.entries(env).sort(), envFiles])).slice(0, 24);
}

/** Those of `holds` that are on an account of the harness, lifted or not. */
export function holdsOn(harness: OneShot, holds: Hold[]): Hold[] {
  return holds.filter((hold) =>
    agentsOf(harness).some((agent) => agent.kind === hold.adapter && accountOf(harness, agent) === hold.account),
  );
}

/** Null when nothing holds the harness now. */
export function heldUntil(harness: OneShot, holds: Hold[], now: number): number | null {
  const until = Math.max(...holdsOn(harness, holds).map((hold) => hold.until));
  return until > now ? until : null;
}

/** When to try again, after meeting the limit `strikes` times in a row. */
export function holdEnd(stated: number | undefined, strikes: number, now: number): number {
  if (stated === undefined || stated <= now) return now + doubled(15 * MINUTE, strikes - 1, 6 * HOUR);
  // A CLI that keeps naming a reset just ahead must not draw a run every few seconds.
  return Math.max(
    Math.min(Math.ceil(stated), now + LONGEST_HOLD),
    strikes > 2 ? now + doubled(MINUTE, strikes - 3, 6 * HOUR) : 0,
  );
}

export function placeHold(tx: Transaction, harness: OneShot, run: Run, { agent, resetsAt }: Limit): void {
  const { store, now } = tx;
  const account = accountOf(harness, agent);
  const earlier = store.holds.all().find((hold) => hold.account === account);
  // Runs that were under way together meet one limit, not one each.
  const current = earlier && earlier.until > now ? earlier : undefined;
  const strikes = current?.strikes ?? (earlier?.strikes ?? 0) + 1;
  const until = current && !(resetsAt && resetsAt > now) ? current.until : holdEnd(resetsAt, strikes, now);
  const hold: Hold = {
    account,
    harness: harness.name,
    adapter: agent.kind,
    message: run.message ?? "usage limit",
    struckAt: now,
    until,
    strikes,
    alertedAt: earlier?.alertedAt ?? 0,
  };
  store.holds.put(hold);
  store.standings.update(harness.name, { owed: 1, failing: 1 });
  if (isAlertDue(hold, now)) alertOfHold(tx, hold, run);
}

/** A success shows that the limit is gone, unless the run began before it was met. */
export function liftHolds({ store }: Pick<Transaction, "store">, harness: OneShot, provenAt: number): void {
  for (const hold of holdsOn(harness, store.holds.all()))
    if (hold.struckAt <= provenAt) store.holds.delete(hold.account);
}

export const isAlertDue = (hold: Hold, now: number): boolean => hold.until > now && now - hold.alertedAt >= DAY;

export function alertOfHold(tx: Transaction, hold: Hold, run?: Run): void {
  tx.store.holds.put({ ...hold, alertedAt: tx.now });
  raise(tx, ["held", "failed"], {
    harness: hold.harness,
    run_id: run?.id,
    reason: "usage_limit",
    summary: `${hold.harness} met a usage limit, so ${hold.adapter} is held until ${localTime(hold.until)}: ${hold.message}`,
    answer: run?.answer,
    next: `nothing, it resumes by itself; to lift the hold now, ${advice("resume", hold.harness)}`,
  });
}
