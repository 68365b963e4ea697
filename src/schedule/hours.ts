/** `operating_hours`: weekly windows such as `TZ=Europe/Paris Mon-Fri 09:00-13:00; Sat,Sun 22:00-02:00`. */
import { cached } from "../text/cache.ts";
import { DAY, HOUR, MINUTE, WEEK } from "../text/duration.ts";
import { UsageError } from "../text/errors.ts";
import { isTimezone, offsetAt, splitZone } from "./zone.ts";

const DAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const A_MONDAY = Date.UTC(1970, 0, 5);

/** In milliseconds of the wall clock since Monday began. A window of Sunday night ends after the week does. */
interface Window {
  start: number;
  end: number;
}

interface Hours {
  zone: string | undefined;
  windows: Window[];
  /** The stretch of time that was last asked about. serve asks at every tick, and the answer seldom changes. */
  latest?: Stretch;
}

interface Stretch {
  isOpen: boolean;
  from: number;
  until: number;
}

/** Whether the wall clock shows a time inside a window. So an hour that daylight saving repeats counts both times. */
export const isOpen = (text: string, now: number): boolean => stretchAt(parseHours(text), now).isOpen;

/** The first time after `now` at which `isOpen` gives the other answer; Infinity when the windows fill the week. */
export const nextChange = (text: string, now: number): number => stretchAt(parseHours(text), now).until;

const parsed = new Map<string, Hours>();

/** Throws a `UsageError` that says what is wrong with the text. */
export const parseHours = (text: string): Hours => cached(parsed, text, build);

function build(text: string): Hours {
  const { zone, rest } = splitZone(text);
  if (zone !== undefined && !isTimezone(zone)) throw new UsageError(`"${zone}" is not a known time zone`);
  const parts = rest.split(";").filter((part) => part.trim() !== "");
  if (parts.length === 0) throw new UsageError("it has no window");
  return { zone, windows: parts.flatMap((part) => windowsIn(part.trim().replace(/ ?([,-]) ?/g, "$1"))) };
}

function windowsIn(part: string): Window[] {
  const [, days = "Mon-Sun", from, to] = /^(?:(\S+) )?([\d:]+)-([\d:]+)$/.exec(part) ?? [];
  if (!from || !to) throw new UsageError(`"${part}" is not a window such as "Mon-Fri 09:00-17:00"`);
  const [start, end] = [timeOfDay(from), to === "24:00" ? DAY : timeOfDay(to)];
  if (start === end) throw new UsageError(`${from}-${to} ends as it starts; a whole day is 00:00-24:00`);
  return days
    .split(",")
    .flatMap(daysIn)
    .map((day) => ({ start: day * DAY + start, end: day * DAY + end + (end < start ? DAY : 0) }));
}

function timeOfDay(text: string): number {
  const [, hour, minute] = /^([01]?\d|2[0-3]):([0-5]\d)$/.exec(text) ?? [];
  if (!hour) throw new UsageError(`${text} is not a time from 00:00 to 23:59`);
  return Number(hour) * HOUR + Number(minute) * MINUTE;
}

/** A range may wrap, as `Fri-Mon` does. */
function daysIn(range: string): number[] {
  const ends = range.toLowerCase().split("-");
  const [first = -1, last = first] = ends.map((name) => DAYS.findIndex((day) => name[2] && day.startsWith(name)));
  if (first < 0 || last < 0 || ends.length > 2)
    throw new UsageError(`"${range}" is not a day such as Mon, or a range such as Mon-Fri`);
  return Array.from({ length: modulo(last - first, 7) + 1 }, (_, index) => (first + index) % 7);
}

const modulo = (value: number, cycle: number): number => ((value % cycle) + cycle) % cycle;

function stretchAt(hours: Hours, now: number): Stretch {
  if (!hours.latest || now < hours.latest.from || now >= hours.latest.until) hours.latest = measure(hours, now);
  return hours.latest;
}

function measure({ zone, windows }: Hours, now: number): Stretch {
  const covers = (wall: number): boolean => windows.some(({ start, end }) => modulo(wall - start, WEEK) < end - start);
  const wallAt = (time: number): number => time + offsetAt(time, zone) - A_MONDAY;
  const isOpen = covers(wallAt(now));
  const edges = windows.map(({ start, end }) => (isOpen ? end : start)).filter((edge) => covers(edge) !== isOpen);
  if (edges.length === 0) return { isOpen, from: now, until: Infinity };

  // The answer changes at a window's edge, or when the clocks jump over one.
  let until = now;
  for (let wall = wallAt(now); covers(wall) === isOpen; wall = wallAt(until)) {
    const wait = edges.reduce((least, edge) => Math.min(least, modulo(edge - wall, WEEK)), WEEK);
    until = firstJump(until, until + wait, zone);
  }
  return { isOpen, from: now, until };
}

/** When the zone's offset changes in (`from`, `to`], or `to` if it does not. */
function firstJump(from: number, to: number, zone: string | undefined): number {
  const offset = offsetAt(from, zone);
  if (offsetAt(to, zone) === offset) return to;
  let [before, after] = [from, to];
  while (after - before > 1) {
    const middle = Math.floor((before + after) / 2);
    if (offsetAt(middle, zone) === offset) before = middle;
    else after = middle;
  }
  return after;
}
