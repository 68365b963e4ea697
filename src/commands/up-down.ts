import { oneLine } from "../text/plain.ts";
import { projectToRegister, registerProject, unregisterProject } from "./client/projects.ts";
import { NOT_SERVING } from "./print/caveats.ts";
import { harnessTable } from "./print/harness-table.ts";
import { print, printJson, say, warn } from "./print/output.ts";
import { refuseOnErrors, sayProblems } from "./print/problems.ts";
import { exitCodeOf } from "./print/state-line.ts";
import { type Context, EXIT } from "./program/context.ts";

export async function up({ locations, json }: Context): Promise<number> {
  const project = projectToRegister(locations);
  refuseOnErrors(project.problems);
  sayProblems(project.problems);

  const { views, isServing } = await registerProject(locations, project);
  if (json) printJson(views);
  else print(harnessTable(views, Date.now()));
  say(`The project "${oneLine(project.name)}" is registered until \`harness down\`.`);
  if (!isServing) warn(NOT_SERVING);
  return exitCodeOf(views);
}

export async function down({ locations, json }: Context, typed: string | undefined): Promise<number> {
  const { project, harnesses } = await unregisterProject(locations, typed);
  if (json) printJson({ project: project.name, file: project.path, harnesses });
  else print(`The project "${oneLine(project.name)}" is down. Its history is kept.`);
  return EXIT.ok;
}
