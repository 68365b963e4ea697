import { type Firing, firingsOfExpression, firingsOfHarnesses } from "../../client/next.ts";
import { openWorkspace, type Workspace } from "../../client/workspace.ts";
import type { Locations } from "../../config/locations.ts";
import { UsageError } from "../../text/errors.ts";
import { localTime, localWeekday, relativeTime, rfc3339 } from "../../text/time.ts";
import { type Context, EXIT } from "../context.ts";
import { paint, print, printJson, say } from "../output.ts";
import { refuseOnErrors, requireConfig } from "../problems.ts";

interface NextOptions {
  schedule?: string;
  from?: number;
  count: number;
}

export function next({ locations, json }: Context, name: string | undefined, options: NextOptions): number {
  const now = Date.now();
  const { schedule, from = now, count } = options;
  if (name !== undefined && schedule !== undefined)
    throw new UsageError("give a harness's name or --schedule, not both");
  const firings =
    schedule === undefined
      ? firingsOfHarnesses(validWorkspace(locations), name, { from, count }, now)
      : firingsOfExpression(schedule, { from, count });

  if (json) printJson(firings.map(({ time }) => rfc3339(time)));
  else if (firings.length === 0) say("Nothing is scheduled.");
  else print(firings.map((firing) => lineOf(firing, now)));
  return EXIT.ok;
}

function validWorkspace(locations: Locations): Workspace {
  const workspace = openWorkspace(locations);
  requireConfig(locations, workspace.catalog);
  refuseOnErrors([...workspace.catalog.main.problems, ...(workspace.project?.problems ?? [])]);
  return workspace;
}

function lineOf({ harness, isPaused, time }: Firing, now: number): string {
  const when = `${localWeekday(time)} ${localTime(time)}  ${paint("dim", relativeTime(time, now).padEnd(10))}`;
  return `${when}${harness ?? ""}${isPaused ? " (paused)" : ""}`.trimEnd();
}
