import { UsageError } from "../text/errors.ts";
import { pick } from "./client/names.ts";
import { changePauses, type PauseChange } from "./client/pause.ts";
import { openWorkspace } from "./client/workspace.ts";
import { print, printJson } from "./print/output.ts";
import { refuseOnErrors } from "./print/problems.ts";
import { type AllOption, type Context, EXIT, targetOf } from "./program/context.ts";

const WORDS: Record<PauseChange["change"], string> = {
  paused: "paused",
  resumed: "resumed",
  "lifted hold": "its account's hold is lifted",
  none: "was not paused",
};

export function pause(context: Context, name: string | undefined, options: AllOption): number {
  return change(context, targetOf(name, options), "pause");
}

export function resume(context: Context, name: string | undefined, options: AllOption): number {
  return change(context, targetOf(name, options), "resume");
}

function change({ locations, json }: Context, name: string | undefined, action: "pause" | "resume"): number {
  const workspace = openWorkspace(locations);
  const { catalog, project } = workspace;
  // A file that cannot be read at all hides its harnesses, and "all" would then be a lie.
  if (name === undefined || catalog.harnesses.length === 0)
    refuseOnErrors(catalog.problems.filter((problem) => problem.harness === null));
  const chosen = name === undefined ? catalog.harnesses : [pick(name, catalog.harnesses, project?.name)];
  const oneShots = chosen.filter((harness) => harness.mode === "oneshot");
  if (name !== undefined && oneShots.length === 0)
    throw new UsageError(`"${name}" is a resident. Use \`harness stop\` and \`harness start\``);

  const changes = changePauses(workspace, oneShots, action);
  const line = ({ view, change }: PauseChange): string =>
    `${view.name}: ${WORDS[change]}${change === "paused" && view.state === "running" ? "; the run under way goes on" : ""}`;
  if (json) printJson(changes.map(({ view }) => view));
  else print(changes.map(line));
  return EXIT.ok;
}
