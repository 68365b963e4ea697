/** A time to come as people say it, on the local clock: `03:00`, `11pm`, `tomorrow 9:30am`, `friday 18:00`, `in 2h`. */
import { parseDuration } from "../text/duration.ts";

/** In the order of `Date.getDay`. */
const WEEKDAYS = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];
const DAY_AND_CLOCK = /^(?:([a-z]{3,}) (?:at )?)?(\d\d?)(?::([0-5]\d)(?::([0-5]\d))?)? ?(am|pm)?$/;

/** Without a day, or with a weekday, it is the next time that the clock shows this. */
export function parseMoment(text: string, now: number): number | undefined {
  const words = text.trim().toLowerCase().replace(/\s+/g, " ");
  const wait = words.startsWith("in ") ? parseDuration(words.slice(3)) : undefined;
  if (wait !== undefined) return now + wait;

  const [, day, written, minutes, seconds, half] = DAY_AND_CLOCK.exec(words) ?? [];
  // A bare `11` could be morning or night.
  const isHour = half ? Number(written) >= 1 && Number(written) <= 12 : minutes !== undefined && Number(written) <= 23;
  if (!isHour) return undefined;
  const hour = half ? (Number(written) % 12) + (half === "pm" ? 12 : 0) : Number(written);
  const onDay = (daysAhead: number): number => {
    const today = new Date(now);
    const date = [today.getFullYear(), today.getMonth(), today.getDate() + daysAhead] as const;
    return new Date(...date, hour, Number(minutes ?? 0), Number(seconds ?? 0)).getTime();
  };
  if (day === "today") return onDay(0);
  if (day === "tomorrow") return onDay(1);
  const isOnDay = (time: number): boolean => WEEKDAYS[new Date(time).getDay()]?.startsWith(day ?? "") ?? false;
  return [0, 1, 2, 3, 4, 5, 6, 7].map(onDay).find((time) => time > now && isOnDay(time));
}
