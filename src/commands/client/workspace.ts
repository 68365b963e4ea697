import { join } from "node:path";
import { Catalog } from "../../config/catalog.ts";
import { currentProjectFile, type Locations } from "../../config/locations.ts";
import type { Project } from "../../config/model.ts";
import { loadMain, loadProject } from "../../config/read/load.ts";
import { loadServed } from "../../config/served.ts";
import { isLockedByOther } from "../../platform/lock.ts";
import { SERVE_LOCK } from "../../store/migrate.ts";
import { Store } from "../../store/store.ts";

/** The config, seen from the current folder. */
export interface Workspace {
  /** The main config, the registered projects and the current one. */
  catalog: Catalog;
  /** The project that the current folder is in. */
  project: Project | undefined;
  /** The projects that are up, and the one that a running serve was started in. */
  served: Project[];
  /** Empty, and only in memory, when there is none yet. */
  store: Store;
}

/**
 * `current` is the file of a project to load beside the registered ones. Those are loaded as they are served, since most verbs
 * can start a run, unless `fromDisk` asks for their files.
 */
export function openWorkspace(
  locations: Locations,
  current = currentProjectFile(locations),
  fromDisk?: "current" | "all",
): Workspace {
  const store = Store.peek(locations.state);
  const main = loadMain(locations);
  const isServedHere = current && current === store.projects.local() && isLockedByOther(join(store.folder, SERVE_LOCK));
  const served = store.projects.texts(isServedHere ? current : undefined);
  const projects = [...served].map(([path, text]) =>
    loadServed(path, text, main.settings, fromDisk === "all" || (fromDisk && path === current)),
  );
  if (current && !served.has(current)) projects.push(loadProject(current, main.settings));
  const catalog = new Catalog(main, projects);
  const project = catalog.projects.find(({ path }) => path === current);
  return { catalog, project, served: catalog.projects.filter(({ path }) => served.has(path)), store };
}

/** The config alone, for a caller that may outlive its use of the store. */
export function readCatalog(locations: Locations, current?: string): Catalog {
  const { catalog, store } = openWorkspace(locations, current);
  store.close();
  return catalog;
}
