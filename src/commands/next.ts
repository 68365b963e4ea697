import type { Locations } from "../config/locations.ts";
import { dayFieldDoubt } from "../schedule/day-fields.ts";
import { parseSchedule } from "../schedule/parse.ts";
import { localZone, localZoneFault } from "../schedule/zone.ts";
import { messageOf, UsageError } from "../text/errors.ts";
import { oneLine } from "../text/plain.ts";
import { localTime, localWeekday, relativeTime, rfc3339 } from "../text/time.ts";
import { nextFiring, type Range, timesIn } from "../view/next-run.ts";
import { serveStatus } from "./client/control.ts";
import { pick } from "./client/names.ts";
import { openWorkspace, type Workspace } from "./client/workspace.ts";
import { paint, print, printJson, say } from "./print/output.ts";
import { refuseOnErrors, requireConfig } from "./print/problems.ts";
import { time, wholeNumber } from "./program/option-values.ts";
import { type Context, EXIT, type Kit } from "./program/verb.ts";

interface NextOptions {
  schedule?: string;
  from?: number;
  count: number;
}

export function declare({ verb, act }: Kit): void {
  verb("next", "preview when schedules fire", "nightly -n 10", '--schedule "0 9 * * 1-5"')
    .argument("[name]", "a harness")
    .option("--schedule <expression>", "try an expression instead")
    .option("--from <time>", "start from this time instead of now", time)
    .option("-n, --count <count>", "how many", wholeNumber(1, 100_000), 5)
    .action(act(next));
}

async function next({ locations, json }: Context, name: string | undefined, options: NextOptions): Promise<number> {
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
  else print(firings.map((firing) => firingLine(firing, now, zone)));
  return EXIT.ok;
}

function validWorkspace(locations: Locations): Workspace {
  const workspace = openWorkspace(locations);
  requireConfig(locations, workspace.catalog);
  refuseOnErrors([...workspace.catalog.main.problems, ...(workspace.project?.problems ?? [])]);
  return workspace;
}

function firingLine({ harness, isPaused, time }: Firing, now: number, zone: string | undefined): string {
  const when = `${localWeekday(time)} ${localTime(time)}${zone ? ` ${zone}` : ""}  ${paint("dim", relativeTime(time, now).padEnd(10))}`;
  return `${when}${harness ?? ""}${isPaused ? " (paused)" : ""}`.trimEnd();
}

interface Firing {
  /** Null for an expression that is only being tried. */
  harness: string | null;
  isPaused: boolean;
  time: number;
}

/**
 * serve's zone decides when a schedule fires, so this process takes it up. Returns its name when it differs from the
 * shell's. A serve that does not answer leaves the shell's.
 */
async function adoptZoneOfServe(locations: Locations): Promise<string | undefined> {
  const zone = (await serveStatus(locations).catch(() => undefined))?.timezone;
  if (zone === undefined || zone === localZone()) return undefined;
  process.env.TZ = zone;
  return zone;
}

function firingsOfExpression(expression: string, range: Range): Firing[] {
  try {
    const schedule = parseSchedule({ expression, timezone: null });
    const times = timesIn(range, (after) => schedule.next(after, range.from));
    return times.map((time) => ({ harness: null, isPaused: false, time }));
  } catch (error) {
    throw new UsageError(`"${expression}" is not a valid schedule: ${messageOf(error)}`);
  }
}

/** The firings of one harness or, with no name, of all together, in order of time. */
function firingsOfHarnesses(workspace: Workspace, name: string | undefined, range: Range, now: number): Firing[] {
  const { catalog, project, store } = workspace;
  const chosen = name === undefined ? catalog.harnesses : [pick(name, catalog.harnesses, project?.name)];
  const firings = chosen.flatMap((harness): Firing[] => {
    if (harness.mode !== "oneshot" || !harness.schedule) {
      if (name === undefined) return [];
      throw new UsageError(`"${name}" has no schedule`);
    }
    const schedule = parseSchedule(harness.schedule);
    const isPaused = Boolean(store.standings.get(harness.name).paused);
    // `nextFiring` leaves out the slots that serve has dealt with, which is wrong for a look at the past.
    const times = timesIn(range, (after) =>
      range.from < now ? schedule.next(after, range.from) : nextFiring(harness, store, after, range.from),
    );
    return times.map((time) => ({ harness: harness.name, isPaused, time }));
  });
  return firings.sort((a, b) => a.time - b.time).slice(0, range.count);
}
