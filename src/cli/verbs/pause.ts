import { pick } from "../../client/names.ts";
import { openWorkspace } from "../../client/workspace.ts";
import type { OneShot } from "../../config/model.ts";
import { pause as pauseOne, resume as resumeOne } from "../../queue/pause.ts";
import { Store } from "../../store/store.ts";
import { UsageError } from "../../text/errors.ts";
import { harnessViews } from "../../view/harness-view.ts";
import { type Context, EXIT } from "../context.ts";
import { print, printJson } from "../output.ts";
import { refuseOnErrors } from "../problems.ts";
import { type AllOption, targetOf } from "../targets.ts";

export function pause(context: Context, name: string | undefined, options: AllOption): number {
  return forEach(context, targetOf(name, options), (store, harness) => {
    pauseOne(store, harness, Date.now());
    return store.runs.activeOf(harness.name).some((run) => run.outcome === "running")
      ? "paused; the run under way goes on"
      : "paused";
  });
}

export function resume(context: Context, name: string | undefined, options: AllOption): number {
  return forEach(context, targetOf(name, options), (store, harness) => {
    const lifted = resumeOne(store, harness, Date.now());
    return lifted === "pause" ? "resumed" : lifted === "hold" ? "its account's hold is lifted" : "was not paused";
  });
}

/** Both work on the store alone, so they need no serve, and hold for one that starts later. */
function forEach(
  { locations, json }: Context,
  name: string | undefined,
  act: (store: Store, harness: OneShot) => string,
): number {
  const { catalog, project } = openWorkspace(locations);
  // A file that cannot be read at all hides its harnesses, and "all" would then be a lie.
  if (name === undefined || catalog.harnesses.length === 0)
    refuseOnErrors(catalog.problems.filter((problem) => problem.harness === null));
  const chosen = name === undefined ? catalog.harnesses : [pick(name, catalog.harnesses, project?.name)];
  const oneShots = chosen.filter((harness) => harness.mode === "oneshot");
  if (name !== undefined && oneShots.length === 0)
    throw new UsageError(`"${name}" is a resident. Use \`harness stop\` and \`harness start\``);

  const store = Store.open(locations.state);
  const lines = store.transaction(() => oneShots.map((harness) => `${harness.name}: ${act(store, harness)}`));
  if (json) printJson(harnessViews(oneShots, store, Date.now()));
  else print(lines);
  return EXIT.ok;
}
