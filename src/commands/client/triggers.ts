import type { Catalog } from "../../config/catalog.ts";
import type { Locations } from "../../config/locations.ts";
import { isError } from "../../config/problem.ts";
import { type ProblemView, problemView } from "../../serve/protocol.ts";
import { contentProblem, stampOf } from "../../sources/watch/contents.ts";
import { scan } from "../../sources/watch/scan.ts";
import type { Store } from "../../store/store.ts";
import { type SourceView, sourceViews } from "../../view/source-view.ts";
import { servedSources } from "./control.ts";
import { openWorkspace } from "./workspace.ts";

export interface SourceList {
  views: SourceView[];
  isServing: boolean;
  /** Those of the config, when that had to be read because serve is not running. */
  errors: ProblemView[];
}

export async function listSources(locations: Locations): Promise<SourceList> {
  const served = await servedSources(locations.socket);
  if (served) return { views: served, isServing: true, errors: [] };
  const { catalog, store } = openWorkspace(locations);
  const views = unservedSources(catalog, store, null);
  store.close();
  return { views, isServing: false, errors: catalog.problems.filter(isError).map(problemView) };
}

/** The sources as a serve that started now would find them. */
export function unservedSources(catalog: Catalog, store: Store, listenerProblem: string | null): SourceView[] {
  return sourceViews(catalog, store, {
    isServing: false,
    listenerProblem,
    refusals: new Map(),
    problemsOfWatch({ name, watch }) {
      const { files, unseen } = scan(watch);
      const stamps = store.sources.watches().has(name) ? store.sources.stampsOf(name) : undefined;
      const owed = [...files].filter(([path, stats]) => stamps && stamps.get(path) !== stampOf(stats));
      return [...unseen.values(), ...owed.flatMap(([path, stats]) => contentProblem(path, stats, store.folder) ?? [])];
    },
  });
}
