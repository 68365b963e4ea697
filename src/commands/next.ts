import type { Locations } from "../config/locations.ts";
import { dayFieldDoubt } from "../schedule/day-fields.ts";
import { localZoneFault } from "../schedule/zone.ts";
import { UsageError } from "../text/errors.ts";
import { oneLine } from "../text/plain.ts";
import { localTime, localWeekday, relativeTime, rfc3339 } from "../text/time.ts";
import { adoptZoneOfServe, type Firing, firingsOfExpression, firingsOfHarnesses } from "./client/next.ts";
import { openWorkspace, type Workspace } from "./client/workspace.ts";
import { paint, print, printJson, say } from "./print/output.ts";
import { refuseOnErrors, requireConfig } from "./print/problems.ts";
import { type Context, EXIT } from "./program/context.ts";

interface NextOptions {
  schedule?: string;
  from?: number;
  count: number;
}

export async function next(
  { locations, json }: Context,
  name: string | undefined,
  options: NextOptions,
): Promise<number> {
  const now = Date.now();
  const { schedule, from = now, count } = options;
  if (name !== undefined && schedule !== undefined)
    throw new UsageError("give a harness's name or --schedule, not both");
  const zone = schedule === undefined ? await adoptZoneOfServe(locations) : undefined;
  const firings =
    schedule === undefined
      ? firingsOfHarnesses(validWorkspace(locations), name, { from, count }, now)
      : firingsOfExpression(schedule, { from, count });

  const [fault, doubt] = [localZoneFault(), schedule && dayFieldDoubt(schedule)];
  if (fault) say(`warning: ${oneLine(fault)}. Set timezone, or start the schedule with TZ=Zone.`);
  if (doubt) say(`warning: ${doubt.message}. ${oneLine(doubt.remedy)}`);
  if (json) printJson(firings.map(({ time }) => rfc3339(time)));
  else if (firings.length === 0) say("Nothing is scheduled.");
  else print(firings.map((firing) => lineOf(firing, now, zone)));
  return EXIT.ok;
}

function validWorkspace(locations: Locations): Workspace {
  const workspace = openWorkspace(locations);
  requireConfig(locations, workspace.catalog);
  refuseOnErrors([...workspace.catalog.main.problems, ...(workspace.project?.problems ?? [])]);
  return workspace;
}

function lineOf({ harness, isPaused, time }: Firing, now: number, zone: string | undefined): string {
  const when = `${localWeekday(time)} ${localTime(time)}${zone ? ` ${zone}` : ""}  ${paint("dim", relativeTime(time, now).padEnd(10))}`;
  return `${when}${harness ?? ""}${isPaused ? " (paused)" : ""}`.trimEnd();
}
