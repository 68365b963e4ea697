import { refresh } from "../../changes/refresh.ts";
import { currentProjectFile, type Locations } from "../../config/locations.ts";
import { recordOf } from "../../queue/lookup.ts";
import { Store } from "../../store/store.ts";
import { type RunView, runView } from "../../view/run-view.ts";
import { noSuchHarness, possibleNames } from "./names.ts";

/** The harness that a typed name means. One that has a history is found even when the config is broken or lacks it. */
export async function recordedName(name: string, store: Store, locations: Locations): Promise<string> {
  const isOnRecord = (harness: string): boolean =>
    store.runs.list({ harness, limit: 1 }).length > 0 || store.residents.names().includes(harness);
  if (!currentProjectFile(locations) && isOnRecord(name)) return name;

  const { catalog, project } = (await import("./workspace.ts")).openWorkspace(locations);
  const found = possibleNames(name, project?.name).find((meaning) => catalog.get(meaning) || isOnRecord(meaning));
  if (found === undefined) throw noSuchHarness(name, catalog.harnesses);
  return found;
}

/** Brings the run's state up to date first, since its branch may have been merged or deleted by hand. */
export function withRun<T>(locations: Locations, id: number, work: (store: Store) => Promise<T>): Promise<T> {
  return withStore(locations, async (store) => {
    await refresh(store, { id });
    return work(store);
  });
}

export function withStore<T>(locations: Locations, work: (store: Store) => Promise<T>): Promise<T> {
  const store = Store.peek(locations.state);
  return work(store).finally(() => store.close());
}

/** A run, with its review state up to date. */
export function readRun(locations: Locations, id: number): Promise<RunView> {
  return withRun(locations, id, async (store) => runView(recordOf(store, id)));
}

/** As `recordedName`, for a listing of one harness or of all. Notes the branches that were merged or deleted by hand. */
export async function refreshNamed(
  name: string | undefined,
  store: Store,
  locations: Locations,
): Promise<string | undefined> {
  const harness = name === undefined ? undefined : await recordedName(name, store, locations);
  await refresh(store, { harness });
  return harness;
}
