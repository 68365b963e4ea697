/** When schedules will fire. */
import type { Locations } from "../../config/locations.ts";
import { parseSchedule } from "../../schedule/parse.ts";
import { localZone } from "../../schedule/zone.ts";
import { messageOf, UsageError } from "../../text/errors.ts";
import { nextFiring } from "../../view/next-run.ts";
import { serveStatus } from "./daemon.ts";
import { pick } from "./names.ts";
import type { Workspace } from "./workspace.ts";

export interface Firing {
  /** Null for an expression that is only being tried. */
  harness: string | null;
  isPaused: boolean;
  time: number;
}

/** The first `count` firings after the time `from`. */
export interface Range {
  from: number;
  count: number;
}

/** RFC 3339 has four digits for the year. */
const END_OF_TIME = Date.UTC(10_000, 0);

/**
 * serve's zone decides when a schedule fires, so this process takes it up. Returns its name when it differs from the
 * shell's. A serve that does not answer, or is too old to say, leaves the shell's.
 */
export async function adoptZoneOfServe(locations: Locations): Promise<string | undefined> {
  const zone = (await serveStatus(locations).catch(() => undefined))?.timezone;
  if (zone === undefined || zone === localZone()) return undefined;
  process.env.TZ = zone;
  return zone;
}

export function firingsOfExpression(expression: string, range: Range): Firing[] {
  try {
    const schedule = parseSchedule({ expression, timezone: null });
    const times = timesIn(range, (after) => schedule.next(after, range.from));
    return times.map((time) => ({ harness: null, isPaused: false, time }));
  } catch (error) {
    throw new UsageError(`"${expression}" is not a valid schedule: ${messageOf(error)}`);
  }
}

/** Those of one harness or, with no name, of all together, in order of time. */
export function firingsOfHarnesses(
  workspace: Workspace,
  name: string | undefined,
  range: Range,
  now: number,
): Firing[] {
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

function timesIn({ from, count }: Range, next: (after: number) => number | null): number[] {
  const times = [];
  for (let time = next(from); time !== null && time < END_OF_TIME && times.length < count; time = next(time))
    times.push(time);
  return times;
}
