import { Catalog } from "../../config/catalog.ts";
import { currentProjectFile, type Locations } from "../../config/locations.ts";
import type { Project } from "../../config/model.ts";
import { loadMain, loadProject } from "../../config/read/load.ts";
import { Store } from "../../store/store.ts";

/** The config as it is on disk, seen from the current folder. */
export interface Workspace {
  /** The main config, the registered projects and the current one. */
  catalog: Catalog;
  /** The project that the current folder is in. */
  project: Project | undefined;
  /** Empty, and only in memory, when there is none yet. */
  store: Store;
}

/** `current` is the file of a project to load beside the registered ones. */
export function openWorkspace(locations: Locations, current = currentProjectFile(locations)): Workspace {
  const store = Store.peek(locations.state);
  const main = loadMain(locations);
  const paths = new Set([...store.projects.paths(), ...(current ? [current] : [])]);
  const catalog = new Catalog(
    main,
    [...paths].map((path) => loadProject(path, main.settings)),
  );
  return { catalog, project: catalog.projects.find((project) => project.path === current), store };
}

/** The config alone, for a caller that may outlive its use of the store. */
export function readCatalog(locations: Locations, current?: string): Catalog {
  const { catalog, store } = openWorkspace(locations, current);
  store.close();
  return catalog;
}
