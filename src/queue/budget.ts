import type { OneShot } from "../config/model.ts";
import type { Allowance } from "../run/assignment.ts";
import type { Run } from "../store/run.ts";
import { localDay } from "../text/time.ts";
import { formatUsd } from "../text/words.ts";
import type { Snapshot } from "./transaction.ts";

/** What a run that has cost `spentUsd` may still spend, under all its caps. */
export function allowanceOf(snapshot: Snapshot, harness: OneShot, spentUsd: number | null): Allowance | null {
  return tightest(runAllowance(harness, spentUsd), dailyAllowance(snapshot, harness));
}

export function runAllowance(harness: OneShot, spentUsd: number | null): Allowance | null {
  return allowance("max_cost_usd", harness.maxCostUsd, () => spentUsd);
}

function tightest(...allowances: (Allowance | null)[]): Allowance | null {
  return allowances.filter((each) => each !== null).sort((a, b) => a.leftUsd - b.leftUsd)[0] ?? null;
}

/** Rounded, so that ten times $0.10 uses up $1 exactly. */
function allowance(key: string, capUsd: number | null, spent: () => number | null): Allowance | null {
  if (capUsd === null) return null;
  return { leftUsd: Number((capUsd - (spent() ?? 0)).toFixed(9)), cap: `${key} of ${formatUsd(capUsd)}` };
}

export function dailyAllowance({ store, settings, now }: Snapshot, harness: OneShot): Allowance | null {
  const day = localDay(now);
  return tightest(
    allowance("daily_cost_usd", harness.dailyCostUsd, () => store.spend.of(day, harness.name)),
    allowance("[budget] daily_cost_usd", settings.dailyCostUsd, () => store.spend.total(day)),
  );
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
