import type { Caps } from "../config/model.ts";
import type { Run } from "../model/run.ts";
import type { Allowance, RunReport } from "../run/assignment.ts";
import type { PlannedHarness } from "../run/plan.ts";
import { localDay } from "../text/time.ts";
import { formatUsd } from "../text/words.ts";
import type { Moment, Snapshot } from "./transaction.ts";

/** `start` gives the first local midnight of the period that `now` is in, or of the period `ahead` periods later. */
const PERIODS: { name: keyof Caps; words: string; start(now: Date, ahead: number): number }[] = [
  { name: "daily", words: "today", start: (now, ahead) => midnight(now, 0, now.getDate() + ahead) },
  {
    name: "weekly",
    words: "this week",
    start: (now, ahead) => midnight(now, 0, now.getDate() - ((now.getDay() + 6) % 7) + 7 * ahead),
  },
  { name: "monthly", words: "this month", start: (now, ahead) => midnight(now, ahead, 1) },
];

const midnight = (now: Date, monthsAhead: number, day: number): number =>
  new Date(now.getFullYear(), now.getMonth() + monthsAhead, day).getTime();

/** What a run that has cost `spentUsd` may still spend, under all its caps. */
export function allowanceOf(snapshot: Snapshot, harness: PlannedHarness, spentUsd: number | null): Allowance | null {
  return tightest(runAllowance(harness, spentUsd), periodAllowance(snapshot, harness));
}

export function runAllowance(harness: PlannedHarness, spentUsd: number | null): Allowance | null {
  return allowance("max_cost_usd", harness.maxCostUsd, () => spentUsd);
}

function tightest(...allowances: (Allowance | null)[]): Allowance | null {
  return allowances.filter((each) => each !== null).sort((a, b) => a.leftUsd - b.leftUsd)[0] ?? null;
}

/** Rounded, so that ten times $0.10 uses up $1 exactly. */
function allowance(key: string, capUsd: number | null, spent: () => number | null, period?: string): Allowance | null {
  if (capUsd === null) return null;
  return { leftUsd: Number((capUsd - (spent() ?? 0)).toFixed(9)), cap: `${key} of ${formatUsd(capUsd)}`, period };
}

/** Under the caps on a day, a week and a month: the harness's own, and those on all harnesses together. */
export function periodAllowances(
  { store, settings, now }: Snapshot,
  harness: PlannedHarness,
): (Allowance & { renewsAt: number })[] {
  // A plain script is not presumed to spend anything, so no cap on cost has a reason to stop it.
  if (harness.agent.kind === "command" && harness.prompt === null) return [];
  const capped = PERIODS.filter(({ name }) => (harness.caps[name] ?? settings.caps[name]) !== null);
  return capped.flatMap(({ name, words, start }) => {
    const renewsAt = start(new Date(now), 1);
    const spent = (by?: string) => () =>
      store.spend.between(localDay(start(new Date(now), 0)), localDay(renewsAt - 1), by);
    return [
      allowance(`${name}_cost_usd`, harness.caps[name], spent(harness.name), words),
      allowance(`[budget] ${name}_cost_usd`, settings.caps[name], spent(), words),
    ].flatMap((each) => (each ? { ...each, renewsAt } : []));
  });
}

export const periodAllowance = (snapshot: Snapshot, harness: PlannedHarness): Allowance | null =>
  tightest(...periodAllowances(snapshot, harness));

/** Books the change in a run's cost from what its record has, and returns the cost to record. */
export function bookSpend(
  { store, now }: Moment,
  { harness, startedAt, costUsd: booked }: Run,
  reported?: number | null,
): number | null {
  const costUsd = reported ?? booked;
  if (costUsd === null || costUsd === booked) return costUsd;
  const change = costUsd - (booked ?? 0);
  if (change >= 0) store.spend.add(localDay(now), harness, change);
  // The CLI's own figure has replaced a higher estimate, which may have been booked before midnight.
  else store.spend.takeBack(localDay(Math.min(startedAt ?? now, now)), harness, -change);
  return costUsd;
}

/** Keeps what a later cap, or a later run of the same session, must know of a run that has ended. */
export function bookUsage({ store, now }: Moment, run: Run, { sessions = [], costParts = [] }: RunReport): void {
  for (const [id, totals] of sessions) store.sessions.put(id, totals, now);
  if (costParts.some(({ agent, model }) => agent !== run.agent || model !== run.model))
    store.spend.setParts(run.id, costParts);
}
