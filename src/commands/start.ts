import { UserError } from "../text/errors.ts";
import type { HarnessView } from "../view/harness-view.ts";
import { NOT_RUNNING, tellHarness } from "./client/control.ts";
import { pick } from "./client/names.ts";
import { isServed, survey } from "./client/survey.ts";
import { say } from "./print/output.ts";
import { finishWithStates } from "./print/run-result.ts";
import { type AllOption, type Context, type Kit, nameOrAll } from "./program/verb.ts";

export function declare({ verb, act }: Kit): void {
  const starting = (action: "start" | "restart", description: string, all: string): void => {
    verb(action, description, "assistant", "--all")
      .argument("[name]", "a harness")
      .option("--all", all)
      .action(act((context, name, options) => start(context, action, name, options)));
  };
  starting("start", "start a resident, or trigger a one-shot", "every resident");
  starting("restart", "stop a harness and start it again", "every resident that is not stopped");
}

/**
 * Has serve start or restart one harness. With no name it takes every resident, and no one-shot, since firing them all
 * at once would cost money. A restart of all leaves stopped residents stopped.
 */
async function start(
  { locations, json }: Context,
  action: "start" | "restart",
  name: string | undefined,
  options: AllOption,
): Promise<number> {
  const target = nameOrAll(name, options);
  const found = await survey(locations);
  const isAmongAll = (view: HarnessView): boolean =>
    view.mode === "resident" &&
    view.error === null &&
    isServed(found, view) &&
    (action === "start" || view.state !== "stopped");
  const chosen =
    target === undefined ? found.harnesses.filter(isAmongAll) : [pick(target, found.harnesses, found.project?.name)];
  if (!found.status) throw new UserError(NOT_RUNNING);
  const views = await Promise.all(chosen.map((view) => tellHarness(locations.socket, view.name, action)));
  if (views.length === 0) say(`There are no residents to ${action}.`);
  return finishWithStates(views, json);
}
