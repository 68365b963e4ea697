import type { OneShot, Settings } from "../config/model.ts";
import type { Findings, Run } from "../store/run.ts";
import type { Store } from "../store/store.ts";
import { formatUsd } from "../text/money.ts";
import { localDay } from "../text/time.ts";

/** What may still be spent, under the tightest cap. */
export interface Allowance {
  leftUsd: number;
  /** Names that cap, for a message. */
  cap: string;
}

export function tightest(...allowances: (Allowance | null)[]): Allowance | null {
  return allowances.filter((each) => each !== null).sort((a, b) => a.leftUsd - b.leftUsd)[0] ?? null;
}

/** Rounded, so that ten times $0.10 uses up $1 exactly. */
export function allowance(key: string, capUsd: number | null, spent: () => number | null): Allowance | null {
  if (capUsd === null) return null;
  return { leftUsd: Number((capUsd - (spent() ?? 0)).toFixed(9)), cap: `${key} of ${formatUsd(capUsd)}` };
}

export function dailyAllowance(store: Store, settings: Settings, harness: OneShot, now: number): Allowance | null {
  const day = localDay(now);
  return tightest(
    allowance("daily_cost_usd", harness.dailyCostUsd, () => store.spend.of(day, harness.name)),
    allowance("[budget] daily_cost_usd", settings.dailyCostUsd, () => store.spend.total(day)),
  );
}

/** Adds to a run's record, and books any rise in its cost to the day. Call it in a transaction. */
export function recordFindings(store: Store, id: number, patch: Partial<Findings & Run>, now: number): Run {
  const { harness, costUsd: booked } = store.runs.get(id) as Run;
  // An adopted run counts its cost up again from its first step.
  const costUsd = typeof patch.costUsd === "number" ? Math.max(patch.costUsd, booked ?? 0) : booked;
  if (costUsd !== null && costUsd !== booked) store.spend.add(localDay(now), harness, costUsd - (booked ?? 0));
  return store.runs.update(id, { ...patch, costUsd });
}
