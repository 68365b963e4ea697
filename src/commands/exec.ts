import { isError } from "../config/problem.ts";
import { blockedNote } from "../sandbox/wrapper/policy.ts";
import { execConfined } from "./client/exec.ts";
import { pick } from "./client/names.ts";
import { openWorkspace } from "./client/workspace.ts";
import { warn } from "./print/output.ts";
import { refuseOnErrors, requireConfig } from "./print/problems.ts";
import type { Context } from "./program/context.ts";

export async function exec({ locations }: Context, name: string, command: string[]): Promise<number> {
  const workspace = openWorkspace(locations);
  const { catalog, project } = workspace;
  requireConfig(locations, catalog);
  refuseOnErrors(catalog.main.problems);
  const harness = pick(name, catalog.harnesses, project?.name);
  refuseOnErrors(catalog.problems.filter((problem) => isError(problem) && problem.harness === harness.name));
  const { exitCode, blocked } = await execConfined(workspace, harness, command);
  if (blocked.length > 0) warn(blockedNote(blocked));
  return exitCode;
}
