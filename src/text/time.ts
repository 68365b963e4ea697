import { formatDuration, SECOND } from "./duration.ts";

const pad = (value: number): string => String(value).padStart(2, "0");

/** RFC 3339 in UTC, the form of every time in JSON. */
export function rfc3339(time: number): string;
export function rfc3339(time: number | null): string | null;
export function rfc3339(time: number | null): string | null {
  return time === null ? null : new Date(time).toISOString().replace(".000Z", "Z");
}

/** `2026-03-08`, in the local zone. */
export function localDay(time: number): string {
  const date = new Date(time);
  return `${date.getFullYear()}-${pad(date.getMonth() + 1)}-${pad(date.getDate())}`;
}

/** `09:30:00`, in the local zone. */
export function localClock(time: number): string {
  const date = new Date(time);
  return [date.getHours(), date.getMinutes(), date.getSeconds()].map(pad).join(":");
}

/** `Sun`, in the local zone. */
export function localWeekday(time: number): string {
  return new Date(time).toDateString().slice(0, 3);
}

/** `Sun 09:30`, for a time within the coming week. */
export const localWeekTime = (time: number): string => `${localWeekday(time)} ${localClock(time).slice(0, -3)}`;

export function localTime(time: number): string {
  return `${localDay(time)} ${localClock(time)}`;
}

/** `in 2d`, `5m ago` or `now`. */
export function relativeTime(time: number, now: number): string {
  const gap = Math.abs(time - now);
  if (gap < SECOND) return "now";
  return time > now ? `in ${formatDuration(gap, 1)}` : `${formatDuration(gap, 1)} ago`;
}

/** `2026-03-08 05:00:00 (in 2h)`, of an RFC 3339 time. */
export const timeAndDistance = (time: string, now = Date.now()): string =>
  `${localTime(Date.parse(time))} (${relativeTime(Date.parse(time), now)})`;
