import type { Locations } from "../../config/locations.ts";
import { UserError } from "../../text/errors.ts";
import type { HarnessView } from "../../view/harness-view.ts";
import { NOT_RUNNING } from "./control.ts";
import { pick } from "./names.ts";
import { isServed, tellResident } from "./operate.ts";
import { survey } from "./survey.ts";

/**
 * Has serve start or restart one harness, and returns how it then stands. With no name it takes every resident, and no
 * one-shot, since firing them all at once would cost money. A restart of all leaves stopped residents stopped.
 */
export async function startHarnesses(
  locations: Locations,
  action: "start" | "restart",
  name: string | undefined,
): Promise<HarnessView[]> {
  const found = await survey(locations);
  const isAmongAll = (view: HarnessView): boolean =>
    view.mode === "resident" &&
    view.error === null &&
    isServed(found, view) &&
    (action === "start" || view.state !== "stopped");
  const chosen =
    name === undefined ? found.harnesses.filter(isAmongAll) : [pick(name, found.harnesses, found.project?.name)];
  if (!found.status) throw new UserError(NOT_RUNNING);
  return Promise.all(chosen.map((view) => tellResident({ locations }, view, action)));
}
