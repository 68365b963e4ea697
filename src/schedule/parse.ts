import { cached } from "../text/cache.ts";
import { formatDuration, parseDuration, SECOND } from "../text/duration.ts";
import { messageOf, UsageError } from "../text/errors.ts";
import { didYouMean } from "../text/suggest.ts";
import { cronSchedule } from "./cron.ts";
import { withoutUnitSteps } from "./day-fields.ts";
import type { Schedule, ScheduleSpec } from "./schedule.ts";
import { isTimezone, splitZone } from "./zone.ts";

const NICKNAMES = ["@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually"];
const parsed = new Map<string, Schedule>();

function split(spec: ScheduleSpec): { pattern: string; zone: string | undefined } {
  const { zone: prefix, rest: pattern } = splitZone(spec.expression);
  if (prefix !== undefined && spec.timezone !== null && prefix !== spec.timezone) {
    throw new UsageError(`it names the zone ${prefix}, but timezone is ${spec.timezone}`);
  }
  return { pattern, zone: prefix ?? spec.timezone ?? undefined };
}

/** Equal for two specs that differ only in spacing or in where the zone is written. */
export function signatureOf(spec: ScheduleSpec): string {
  const { pattern, zone } = split(spec);
  return zone === undefined ? pattern : `TZ=${zone} ${pattern}`;
}

/** Throws a `UsageError` that says what is wrong with the expression. */
export function parseSchedule(spec: ScheduleSpec): Schedule {
  return cached(parsed, signatureOf(spec), () => build(spec));
}

/** `Mon 09:00`, with the zone when it is not the local one. */
export function scheduleInWords(spec: ScheduleSpec): string {
  const { pattern, zone } = split(spec);
  const words = parseSchedule(spec).words();
  return zone && !pattern.startsWith("@every") ? `${words} ${zone}` : words;
}

function build(spec: ScheduleSpec): Schedule {
  const { pattern, zone } = split(spec);
  if (zone !== undefined && !isTimezone(zone)) throw new UsageError(`"${zone}" is not a known time zone`);
  if (pattern.startsWith("@every")) {
    const period = parseDuration(pattern.slice("@every".length));
    if (period === undefined || period < SECOND) throw new UsageError("@every takes a duration of 1s or more");
    return intervalSchedule(period);
  }
  // croner would take a date as "once, then".
  if (pattern.includes(":") || !/^@\w+$|^\S+( \S+){4,5}$/.test(pattern)) {
    throw new UsageError("a cron expression has five fields, or six with seconds first");
  }
  if (pattern === "@reboot") throw new UsageError("@reboot is not a time; enabled = true runs once when serve starts");
  if (pattern.startsWith("@") && !NICKNAMES.includes(pattern.toLowerCase())) {
    throw new UsageError(`there is no ${pattern}. ${didYouMean(pattern, NICKNAMES) ?? ""}`.trim());
  }

  const schedule = cronSchedule(withoutUnitSteps(pattern), zone);
  let first: number | null;
  try {
    first = schedule.next(Date.now(), 0);
  } catch (error) {
    throw new UsageError(messageOf(error).replace(/^Cron\w*: (.)/, (_, initial: string) => initial.toLowerCase()));
  }
  if (first === null) throw new UsageError("it can never fire");
  return schedule;
}

/** `@every`: a slot each `period` after the anchor. */
function intervalSchedule(period: number): Schedule {
  const passed = (time: number, anchor: number): number => Math.max(0, Math.floor((time - anchor) / period));
  const next = (after: number, anchor: number): number => anchor + (passed(after, anchor) + 1) * period;
  return {
    next,
    between(after, until, anchor) {
      const count = passed(until, anchor) - passed(after, anchor);
      const first = next(after, anchor);
      return count > 0 ? { count, first, last: first + (count - 1) * period } : null;
    },
    words: () => `every ${period % 1000 ? `${period / 1000}s` : formatDuration(period, 4)}`,
  };
}
