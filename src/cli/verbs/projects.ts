import { dirname, join } from "node:path";
import { askServe } from "../../client/control.ts";
import { Catalog } from "../../config/catalog.ts";
import { CONFIG_NAME, findProjectFile } from "../../config/locations.ts";
import type { Project } from "../../config/model.ts";
import { loadMain, loadProject } from "../../config/read/load.ts";
import { abbreviateHome, canonical } from "../../platform/paths.ts";
import type { ServeStatus } from "../../serve/protocol.ts";
import { Store } from "../../store/store.ts";
import { UsageError } from "../../text/errors.ts";
import { oneLine } from "../../text/plain.ts";
import { type HarnessView, harnessViews } from "../../view/harness-view.ts";
import { NOT_SERVING } from "../caveats.ts";
import { type Context, EXIT } from "../context.ts";
import { harnessTable } from "../harness-table.ts";
import { print, printJson, say, warn } from "../output.ts";
import { refuseOnErrors, sayProblems } from "../problems.ts";
import { exitCodeOf } from "../state-line.ts";

export async function up({ locations, json }: Context): Promise<number> {
  const file = findProjectFile(process.cwd(), locations);
  if (!file)
    throw new UsageError(
      `there is no project here: no ${CONFIG_NAME} of yours in this folder or above it, beside the main config`,
    );
  const main = loadMain(locations);
  const others = Store.peek(locations.state)
    .projects.paths()
    .filter((path) => path !== file);
  const { projects } = new Catalog(
    main,
    [...others, file].map((path) => loadProject(path, main.settings)),
  );
  const { name = "", harnesses = [], problems = [] } = projects.at(-1) ?? {};
  refuseOnErrors(problems);
  sayProblems(problems);

  const served = await askServe<HarnessView[]>(locations.socket, "POST", "/v1/up", { file });
  const registerAlone = (): HarnessView[] => {
    const store = Store.open(locations.state);
    store.projects.add(file);
    return harnessViews(harnesses, store, Date.now());
  };
  const views = served ?? registerAlone();
  if (json) printJson(views);
  else print(harnessTable(views, Date.now()));
  say(`The project "${oneLine(name)}" is registered until \`harness down\`.`);
  if (!served) warn(NOT_SERVING);
  return exitCodeOf(views);
}

/** `typed` is a project's name or folder, by which one can be taken down even after its folder has gone. */
export async function down({ locations, json }: Context, typed: string | undefined): Promise<number> {
  const status = await askServe<ServeStatus>(locations.socket, "GET", "/v1/status");
  const store = Store.peek(locations.state);
  const { settings } = loadMain(locations);
  const projects = (status?.projects ?? store.projects.paths()).map((path) => loadProject(path, settings));
  const folder = canonical(typed ?? ".");
  const at = (path: string | undefined): Project | undefined => projects.find((each) => each.path === path);
  const project =
    projects.find((each) => each.name === typed) ??
    at(join(folder, CONFIG_NAME)) ??
    at(typed === undefined ? findProjectFile(folder, locations) : folder);
  if (!project) {
    const known = projects.map((each) => `${each.name} (${abbreviateHome(dirname(each.path))})`).join(", ");
    const missing = typed === undefined ? "this folder is in no project that is up" : `no project "${typed}" is up`;
    throw new UsageError(`${missing}. ${known ? `These are: ${known}` : "None is"}`);
  }

  const served = await askServe<string[]>(locations.socket, "POST", "/v1/down", { file: project.path });
  if (!served) store.projects.remove(project.path);
  const harnesses = served ?? project.harnesses.map((harness) => harness.name);
  if (json) printJson({ project: project.name, file: project.path, harnesses });
  else print(`The project "${oneLine(project.name)}" is down. Its history is kept.`);
  return EXIT.ok;
}
