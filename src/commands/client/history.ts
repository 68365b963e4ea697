import { currentProjectFile, type Locations } from "../../config/locations.ts";
import type { Outcome } from "../../model/run.ts";
import { Store } from "../../store/store.ts";
import { type RecentRuns, recentRuns } from "../../view/recent-runs.ts";
import { type RunView, runView } from "../../view/run-view.ts";
import { meaningsOf, noSuchHarness } from "./names.ts";
import { refreshReview } from "./refresh-review.ts";

export interface RunFilter {
  since?: number;
  outcome?: Outcome;
  limit: number;
}

/** The runs of one harness, or of all when there is no name, newest first. */
export async function listRuns(
  locations: Locations,
  name: string | undefined,
  filter: RunFilter,
): Promise<Omit<RecentRuns, "runs"> & { runs: RunView[] }> {
  const store = Store.peek(locations.state);
  const harness = name === undefined ? undefined : await recordedName(name, store, locations);
  await refreshReview(locations, store, { harness });
  const recent = recentRuns(store, { ...filter, harness });
  return { ...recent, runs: recent.runs.map(runView) };
}

/** The harness that a typed name means. One that has a history is found even when the config is broken or lacks it. */
export async function recordedName(name: string, store: Store, locations: Locations): Promise<string> {
  const isOnRecord = (harness: string): boolean =>
    store.runs.list({ harness, limit: 1 }).length > 0 || store.residents.names().includes(harness);
  if (!currentProjectFile(locations) && isOnRecord(name)) return name;

  const { catalog, project } = (await import("./workspace.ts")).openWorkspace(locations);
  const found = meaningsOf(name, project?.name).find((meaning) => catalog.get(meaning) || isOnRecord(meaning));
  if (found === undefined) throw noSuchHarness(name, catalog.harnesses);
  return found;
}
