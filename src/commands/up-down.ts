import { dirname, join } from "node:path";
import { Catalog } from "../config/catalog.ts";
import { CONFIG_NAME, findProjectFile, type Locations } from "../config/locations.ts";
import type { Project } from "../config/model.ts";
import { loadMain, loadProject } from "../config/read/load.ts";
import { loadServed, textOnDisk } from "../config/served.ts";
import { abbreviateHome, canonical } from "../platform/paths.ts";
import { Store } from "../store/store.ts";
import { UsageError } from "../text/errors.ts";
import { oneLine } from "../text/plain.ts";
import { type HarnessView, harnessViews } from "../view/harness-view.ts";
import { askServe, serveStatus } from "./client/control.ts";
import { harnessTable } from "./print/harness-table.ts";
import { print, printJson, say, warn } from "./print/output.ts";
import { NOT_SERVING, refuseOnErrors, sayProblems } from "./print/problems.ts";
import { exitCodeForStates } from "./print/run-result.ts";
import { type Context, EXIT, type Kit } from "./program/verb.ts";

export function declare({ verb, act }: Kit): void {
  verb("up", "have serve run this folder's project", "").action(act(up));

  verb("down", "stop a project's harnesses, and take it from serve", "", "my-app")
    .argument("[project]", "its name or folder; this folder's when left out")
    .action(act(down));
}

async function up({ locations, json }: Context): Promise<number> {
  const project = projectToRegister(locations);
  refuseOnErrors(project.problems);
  sayProblems(project.problems);

  let views = await askServe<HarnessView[]>(locations.socket, "POST", "/v1/up", { file: project.path });
  const isServing = views !== undefined;
  if (!views) {
    const store = Store.open(locations.state);
    store.projects.add(project.path, textOnDisk(project.path));
    views = harnessViews(project.harnesses, { store, settings: loadMain(locations).settings, now: Date.now() });
  }
  if (json) printJson(views);
  else print(harnessTable(views, Date.now()));
  say(`The project "${oneLine(project.name)}" is registered until \`harness down\`.`);
  if (!isServing) warn(NOT_SERVING);
  return exitCodeForStates(views);
}

/** `typed` is a project's name or folder, so that one can be taken down even after its folder has gone. */
async function down({ locations, json }: Context, typed: string | undefined): Promise<number> {
  const status = await serveStatus(locations);
  const store = Store.peek(locations.state);
  const { settings } = loadMain(locations);
  const projects = (status?.projects ?? store.projects.paths()).map((path) =>
    loadServed(path, store.projects.texts(path).get(path) ?? null, settings),
  );
  const project = pickProject(typed, projects, locations);

  const served = await askServe<string[]>(locations.socket, "POST", "/v1/down", { file: project.path });
  if (!served) store.projects.remove(project.path);
  const harnesses = served ?? project.harnesses.map((harness) => harness.name);
  if (json) printJson({ project: project.name, file: project.path, harnesses });
  else print(`The project "${oneLine(project.name)}" is down. Its history is kept.`);
  return EXIT.ok;
}

/** The project that the current folder is in. It is loaded after the registered ones, so a name that is taken is its error. */
function projectToRegister(locations: Locations): Project {
  const file = findProjectFile(process.cwd(), locations);
  if (!file)
    throw new UsageError(
      `there is no project here: no ${CONFIG_NAME} of yours in this folder or above it, beside the main config`,
    );
  const main = loadMain(locations);
  const others = [...Store.peek(locations.state).projects.texts()].filter(([path]) => path !== file);
  const loaded = [
    ...others.map(([path, text]) => loadServed(path, text, main.settings)),
    loadProject(file, main.settings),
  ];
  return new Catalog(main, loaded).projects.at(-1) as Project;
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
