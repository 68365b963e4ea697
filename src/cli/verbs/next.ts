import { pick } from "../../client/names.ts";
import { openWorkspace } from "../../client/workspace.ts";
import { parseSchedule } from "../../schedule/parse.ts";
import { messageOf, UsageError } from "../../text/errors.ts";
import { localTime, localWeekday, relativeTime, rfc3339 } from "../../text/time.ts";
import { nextFiring } from "../../view/harness-view.ts";
import { type Context, EXIT } from "../context.ts";
import { paint, print, printJson, say } from "../output.ts";
import { refuseOnErrors } from "../problems.ts";
import { requireConfig } from "../require-config.ts";

export interface NextOptions {
  schedule?: string;
  from?: number;
  count: number;
}

/** RFC 3339 has four digits for the year. */
const END_OF_TIME = Date.UTC(10_000, 0);

interface Timeline {
  name: string;
  next(after: number): number | null;
}

export function next(context: Context, name: string | undefined, options: NextOptions): number {
  const now = Date.now();
  const { schedule, from = now, count } = options;
  if (name !== undefined && schedule !== undefined)
    throw new UsageError("give a harness's name or --schedule, not both");
  const timelines =
    schedule === undefined ? timelinesOf(context, name, from, now) : [expressionTimeline(schedule, from)];

  const firings = timelines
    .flatMap(({ name, next }) => {
      const own = [];
      for (let time = next(from); time !== null && time < END_OF_TIME && own.length < count; time = next(time))
        own.push({ name, time });
      return own;
    })
    .sort((a, b) => a.time - b.time)
    .slice(0, count);

  const line = ({ name, time }: (typeof firings)[number]): string => {
    const weekday = localWeekday(time);
    return `${weekday} ${localTime(time)}  ${paint("dim", relativeTime(time, now).padEnd(10))}${name}`.trimEnd();
  };
  if (context.json) printJson(firings.map(({ time }) => rfc3339(time)));
  else if (firings.length === 0) say("Nothing is scheduled.");
  else print(firings.map(line));
  return EXIT.ok;
}

function expressionTimeline(expression: string, from: number): Timeline {
  try {
    const schedule = parseSchedule({ expression, timezone: null });
    return { name: "", next: (after) => schedule.next(after, from) };
  } catch (error) {
    throw new UsageError(`"${expression}" is not a valid schedule: ${messageOf(error)}`);
  }
}

function timelinesOf({ locations }: Context, name: string | undefined, from: number, now: number): Timeline[] {
  const { catalog, project, store } = openWorkspace(locations);
  requireConfig(locations, catalog);
  refuseOnErrors([...catalog.main.problems, ...(project?.problems ?? [])]);
  const chosen = name === undefined ? catalog.harnesses : [pick(name, catalog.harnesses, project?.name)];
  const timelines = chosen.flatMap((harness): Timeline[] => {
    if (harness.mode !== "oneshot" || !harness.schedule) return [];
    const schedule = parseSchedule(harness.schedule);
    const paused = store.standings.get(harness.name).paused ? " (paused)" : "";
    // What serve has already decided would hide the slots of a time gone by.
    const next = (after: number): number | null =>
      from < now ? schedule.next(after, from) : nextFiring(harness, store, after, from);
    return [{ name: harness.name + paused, next }];
  });
  if (name !== undefined && timelines.length === 0) throw new UsageError(`"${name}" has no schedule`);
  return timelines;
}
