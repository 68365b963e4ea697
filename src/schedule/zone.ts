import { CronDate } from "croner";
import { SECOND } from "../text/duration.ts";

const known = new Set<string>();

export function isTimezone(name: string): boolean {
  try {
    if (!known.has(name)) new Intl.DateTimeFormat("en", { timeZone: name });
    known.add(name);
    return true;
  } catch {
    return false;
  }
}

/** How far the zone's clocks are ahead of UTC at that time, in milliseconds. No zone is the local one. */
export function offsetAt(time: number, zone: string | undefined): number {
  const { year, month, day, hour, minute, second } = new CronDate(new Date(time), zone);
  return Date.UTC(year, month, day, hour, minute, second) - Math.floor(time / SECOND) * SECOND;
}

/** Takes a leading `TZ=Zone` or `CRON_TZ=Zone` off the text, and evens out the spacing of the rest. */
export function splitZone(text: string): { zone: string | undefined; rest: string } {
  const [, zone, rest = ""] = /^(?:(?:CRON_)?TZ=(\S*) ?)?(.*)$/.exec(text.trim().replace(/\s+/g, " ")) ?? [];
  return { zone, rest };
}
