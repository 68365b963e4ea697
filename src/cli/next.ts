import { pick } from "../client/names.ts";
import { openWorkspace } from "../client/workspace.ts";
import { parseSchedule } from "../schedule/parse.ts";
import { messageOf, UsageError } from "../text/errors.ts";
import { localTime, relativeTime, rfc3339 } from "../text/time.ts";
import { nextFiring } from "../view/harness-view.ts";
import { type Context, EXIT } from "./context.ts";
import { paint, print, printJson, say } from "./output.ts";
import { refuseOnErrors } from "./problems.ts";

export interface NextOptions {
  schedule?: string;
  from?: number;
  count: number;
}

interface Timeline {
  name: string;
  next(after: number): number | null;
}

export function next(context: Context, name: string | undefined, options: NextOptions): number {
  const { schedule, from = Date.now(), count } = options;
  if (name !== undefined && schedule !== undefined)
    throw new UsageError("give a harness's name or --schedule, not both");
  const timelines = schedule === undefined ? timelinesOf(context, name, from) : [expressionTimeline(schedule, from)];

  const firings = timelines
    .flatMap(({ name, next }) => {
      const own = [];
      for (let time = next(from); time !== null && own.length < count; time = next(time)) own.push({ name, time });
      return own;
    })
    .sort((a, b) => a.time - b.time)
    .slice(0, count);

  const line = ({ name, time }: (typeof firings)[number]): string => {
    const weekday = new Date(time).toDateString().slice(0, 3);
    return `${weekday} ${localTime(time)}  ${paint("dim", relativeTime(time, Date.now()).padEnd(8))}${name}`.trimEnd();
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

function timelinesOf({ locations }: Context, name: string | undefined, from: number): Timeline[] {
  const { catalog, project, store } = openWorkspace(locations);
  refuseOnErrors([...catalog.main.problems, ...(project?.problems ?? [])]);
  const chosen = name === undefined ? catalog.harnesses : [pick(name, catalog.harnesses, project?.name)];
  const scheduled = chosen.filter((harness) => harness.mode === "oneshot").filter((harness) => harness.schedule);
  if (name !== undefined && scheduled.length === 0) throw new UsageError(`"${name}" has no schedule`);
  return scheduled.map((harness) => ({ name: harness.name, next: (after) => nextFiring(harness, store, after, from) }));
}
