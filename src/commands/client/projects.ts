/** Registering a project and taking it down: through serve while that runs, and else in the store. */
import { dirname, join } from "node:path";
import { Catalog } from "../../config/catalog.ts";
import { CONFIG_NAME, findProjectFile, type Locations } from "../../config/locations.ts";
import type { Project } from "../../config/model.ts";
import { loadMain, loadProject } from "../../config/read/load.ts";
import { abbreviateHome, canonical } from "../../platform/paths.ts";
import { Store } from "../../store/store.ts";
import { UsageError } from "../../text/errors.ts";
import { type HarnessView, harnessViews } from "../../view/harness-view.ts";
import { askServe } from "./control.ts";
import { serveStatus } from "./daemon.ts";

/** The project that the current folder is in. It is loaded after the registered ones, so a name that is taken is its error. */
export function projectToRegister(locations: Locations): Project {
  const file = findProjectFile(process.cwd(), locations);
  if (!file)
    throw new UsageError(
      `there is no project here: no ${CONFIG_NAME} of yours in this folder or above it, beside the main config`,
    );
  const main = loadMain(locations);
  const registered = Store.peek(locations.state).projects.paths();
  const paths = [...registered.filter((path) => path !== file), file];
  const loaded = paths.map((path) => loadProject(path, main.settings));
  return new Catalog(main, loaded).projects.at(-1) as Project;
}

export async function registerProject(
  { socket, state }: Locations,
  { path, harnesses }: Project,
): Promise<{ views: HarnessView[]; isServing: boolean }> {
  const served = await askServe<HarnessView[]>(socket, "POST", "/v1/up", { file: path });
  if (served) return { views: served, isServing: true };
  const store = Store.open(state);
  store.projects.add(path);
  return { views: harnessViews(harnesses, store, Date.now()), isServing: false };
}

/** `typed` is a project's name or folder, so that one can be taken down even after its folder has gone. */
export async function unregisterProject(
  locations: Locations,
  typed: string | undefined,
): Promise<{ project: Project; harnesses: string[] }> {
  const status = await serveStatus(locations);
  const store = Store.peek(locations.state);
  const { settings } = loadMain(locations);
  const projects = (status?.projects ?? store.projects.paths()).map((path) => loadProject(path, settings));
  const project = pickProject(typed, projects, locations);

  const served = await askServe<string[]>(locations.socket, "POST", "/v1/down", { file: project.path });
  if (!served) store.projects.remove(project.path);
  return { project, harnesses: served ?? project.harnesses.map((harness) => harness.name) };
}

function pickProject(typed: string | undefined, projects: Project[], locations: Locations): Project {
  const folder = canonical(typed ?? ".");
  const at = (path: string | undefined): Project | undefined => projects.find((each) => each.path === path);
  const project =
    projects.find((each) => each.name === typed) ??
    at(join(folder, CONFIG_NAME)) ??
    at(typed === undefined ? findProjectFile(folder, locations) : folder);
  if (project) return project;
  const known = projects.map((each) => `${each.name} (${abbreviateHome(dirname(each.path))})`).join(", ");
  const missing = typed === undefined ? "this folder is in no project that is up" : `no project "${typed}" is up`;
  throw new UsageError(`${missing}. ${known ? `These are: ${known}` : "None is"}`);
}
