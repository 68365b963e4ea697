import type { Locations } from "../../config/locations.ts";
import type { SpendKey } from "../../store/spend.ts";
import { Store } from "../../store/store.ts";
import { refreshReview } from "./refresh-review.ts";

/** One row of `harness spend` as JSON. Part of the public contract. */
export interface SpendView {
  /** Null for runs whose agent or model was not recorded. */
  key: string | null;
  /** Null when no run's cost is known. */
  cost_usd: number | null;
  runs: number;
  runs_of_unknown_cost: number;
  accepted: number;
  /** All of the row's cost, failed and rejected runs' too, over its accepted changes. */
  cost_per_accepted_usd: number | null;
}

export async function spendSince(locations: Locations, since: number, by: SpendKey): Promise<SpendView[]> {
  const store = Store.peek(locations.state);
  await refreshReview(locations, store);
  const rounded = (usd: number): number => Number(usd.toFixed(9));
  return store.spend.breakdown(since, by).map(({ key, costUsd, runs, unpriced, accepted }) => ({
    key,
    cost_usd: costUsd && rounded(costUsd),
    runs,
    runs_of_unknown_cost: unpriced,
    accepted,
    cost_per_accepted_usd: costUsd !== null && accepted > 0 ? rounded(costUsd / accepted) : null,
  }));
}
