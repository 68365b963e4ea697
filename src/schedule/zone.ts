import { CronDate } from "croner";
import { cached } from "../text/cache.ts";
import { SECOND } from "../text/duration.ts";
import { ifPossible } from "../text/errors.ts";

const isKnown = new Map<string, boolean>();

export const isTimezone = (timeZone: string): boolean =>
  cached(isKnown, timeZone, () => Boolean(ifPossible(() => new Intl.DateTimeFormat("en", { timeZone }))));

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

/** The IANA name of the zone that local time is taken in. `Intl` pages in a megabyte, but older Denos have no `Temporal`. */
export const localZone = (): string =>
  typeof Bun === "undefined" ? (Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC") : Temporal.Now.timeZoneId();

const faults = new Map<string, string | undefined>();
const MEANS_UTC_OR_A_FILE = /^:?(\/|$|(Etc\/)?(UTC|UCT|GMT|Zulu|Universal|Greenwich)([+-]?0+)?$)/i;

/** The runtime takes a `TZ` that it cannot read, such as the POSIX rule `JST-9`, for UTC, and says nothing. */
export function localZoneFault(): string | undefined {
  const { TZ = "" } = process.env;
  if (!faults.has(TZ)) {
    const isUnread = !MEANS_UTC_OR_A_FILE.test(TZ) && new Date().getTimezoneOffset() === 0 && localZone() === "UTC";
    faults.set(TZ, isUnread ? `TZ=${TZ} is not an IANA time zone, so local time is taken to be UTC` : undefined);
  }
  return faults.get(TZ);
}
