import type { Caps, OneShot } from "../config/model.ts";
import type { Allowance } from "../run/assignment.ts";
import type { Run } from "../store/run.ts";
import { localDay, localDayBefore } from "../text/time.ts";
import { formatUsd } from "../text/words.ts";
import type { Snapshot } from "./transaction.ts";

const PERIODS: { name: keyof Caps; words: string; firstDay(now: number): string }[] = [
  { name: "daily", words: "today", firstDay: localDay },
  { name: "weekly", words: "this week", firstDay: (now) => localDayBefore(now, (new Date(now).getDay() + 6) % 7) },
  { name: "monthly", words: "this month", firstDay: (now) => `${localDay(now).slice(0, -2)}01` },
];

/** What a run that has cost `spentUsd` may still spend, under all its caps. */
export function allowanceOf(snapshot: Snapshot, harness: OneShot, spentUsd: number | null): Allowance | null {
  return tightest(runAllowance(harness, spentUsd), periodAllowance(snapshot, harness));
}

export function runAllowance(harness: OneShot, spentUsd: number | null): Allowance | null {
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
export function periodAllowance({ store, settings, now }: Snapshot, harness: OneShot): Allowance | null {
  // A plain script is not presumed to spend anything, so no cap on cost has a reason to stop it.
  if (harness.agent.kind === "command" && harness.prompt === null) return null;
  const allowances = PERIODS.flatMap(({ name, words, firstDay }) => {
    const spent = (by?: string) => () => store.spend.between(firstDay(now), localDay(now), by);
    return [
      allowance(`${name}_cost_usd`, harness.caps[name], spent(harness.name), words),
      allowance(`[budget] ${name}_cost_usd`, settings.caps[name], spent(), words),
    ];
  });
  return tightest(...allowances);
}

/** Books to the day of `now` any rise in a run's cost over what its record has, and returns the cost to record. */
export function bookSpend(
  { store, now }: Snapshot,
  { harness, costUsd: booked }: Run,
  reported?: number | null,
): number | null {
  // An adopted run counts its cost up again from its first step.
  const costUsd = typeof reported === "number" ? Math.max(reported, booked ?? 0) : booked;
  if (costUsd !== null && costUsd !== booked) store.spend.add(localDay(now), harness, costUsd - (booked ?? 0));
  return costUsd;
}
