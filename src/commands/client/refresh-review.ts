import type { Scope } from "../../changes/refresh.ts";
import type { Locations } from "../../config/locations.ts";
import type { Store } from "../../store/store.ts";

/**
 * Has the store catch up with the branches that were merged or deleted by hand, and returns the repositories that cannot
 * be reached. With no branch to look at it loads nothing, and it reads the config only to place branches of format 1.
 */
export async function refreshReview(locations: Locations, store: Store, scope?: Scope): Promise<string[]> {
  const { runs } = store;
  const hasUnlocated = runs.unlocated().length > 0;
  if (!hasUnlocated && runs.waiting().length + runs.withBranchToDelete().length === 0) return [];
  const workspace = hasUnlocated ? (await import("./workspace.ts")).openWorkspace(locations) : undefined;
  workspace?.store.close();
  const { refresh } = await import("../../changes/refresh.ts");
  return refresh(store, (harness) => workspace?.catalog.get(harness)?.workdir, scope);
}
