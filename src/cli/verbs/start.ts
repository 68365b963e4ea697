import { harnessRoute, NOT_RUNNING, tellServe } from "../../client/control.ts";
import { pick } from "../../client/names.ts";
import { survey } from "../../client/survey.ts";
import { UserError } from "../../text/errors.ts";
import type { HarnessView } from "../../view/harness-view.ts";
import type { Context } from "../context.ts";
import { say } from "../output.ts";
import { finishWithStates } from "../state-line.ts";
import { type AllOption, targetOf } from "../targets.ts";

/** `--all` means residents only, since firing every one-shot at once would cost money. It restarts none that is stopped. */
export async function start(
  { locations, json }: Context,
  action: "start" | "restart",
  name: string | undefined,
  options: AllOption,
): Promise<number> {
  const target = targetOf(name, options);
  const { status, harnesses, project } = await survey(locations);
  const isServed = (view: HarnessView): boolean =>
    project?.served !== false || !view.name.startsWith(`${project.name}/`);
  const chosen =
    target === undefined
      ? harnesses.filter(
          (view) =>
            view.mode === "resident" &&
            view.error === null &&
            isServed(view) &&
            (action === "start" || view.state !== "stopped"),
        )
      : [pick(target, harnesses, project?.name)];
  if (!status) throw new UserError(NOT_RUNNING);
  if (chosen.length === 0) say(`There are no residents to ${action}.`);
  const views = chosen.map((view) => tellServe<HarnessView>(locations.socket, `${harnessRoute(view.name)}/${action}`));
  return finishWithStates(await Promise.all(views), json);
}
