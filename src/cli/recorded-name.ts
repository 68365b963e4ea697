import { meaningsOf, noSuchHarness } from "../client/names.ts";
import { currentProjectFile, type Locations } from "../config/locations.ts";
import type { Store } from "../store/store.ts";

/** The harness that a typed name means. History is enough to know one by, so a broken config does not hide it. */
export async function recordedName(name: string, store: Store, locations: Locations): Promise<string> {
  const isOnRecord = (harness: string): boolean =>
    store.runs.list({ harness, limit: 1 }).length > 0 || store.residents.names().includes(harness);
  if (!currentProjectFile(locations) && isOnRecord(name)) return name;

  const { catalog, project } = (await import("../client/workspace.ts")).openWorkspace(locations);
  const found = meaningsOf(name, project?.name).find((meaning) => catalog.get(meaning) || isOnRecord(meaning));
  if (found === undefined) throw noSuchHarness(name, catalog.harnesses);
  return found;
}
