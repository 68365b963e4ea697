import { parseSchedule } from "../schedule/parse.ts";
import { DAY, MINUTE, parseDuration } from "../text/duration.ts";

const CLOCK_TIME =
  /(?:resets?|try again)(?: at| on)? (?:(?<month>[a-z]{3})[a-z]* (?<day>\d{1,2})(?:st|nd|rd|th)?,?(?: (?<year>\d{4}),?)?(?: at)? )?(?<hour>\d{1,2})(?=:| ?[ap]m)(?::(?<minute>\d\d))? ?(?<half>[ap]m)?(?: \((?<zone>[\w/+-]+)\))?/i;
const WAIT = /(?:resets?|try again|retry) (?:in|after) ~?((?:[\d.]+ ?[dhms][a-z]*,? ?(?:and )?)+)/i;

/** When a limit notice says that the limit lifts. A time of day with no zone is local, as the CLI printed it. */
export function statedReset(notice: string, now: number): number | undefined {
  const epoch = /limit reached\|(\d{10})\b/.exec(notice)?.[1];
  if (epoch) return Number(epoch) * 1000;

  const wait = WAIT.exec(notice)?.[1]?.matchAll(/([\d.]+) ?(ms|[dhms])/gi);
  const waitMs = wait && parseDuration([...wait].map(([, amount, unit]) => `${amount}${unit?.toLowerCase()}`).join(""));
  if (waitMs) return now + waitMs;

  const stated = CLOCK_TIME.exec(notice)?.groups;
  if (!stated) return undefined;
  const { year, month = "*", day = "*", minute = "0", half, zone = null } = stated;
  const hour = half ? (Number(stated.hour) % 12) + (/p/i.test(half) ? 12 : 0) : stated.hour;
  // A notice that names the minute just gone must not be read as tomorrow's, nor yesterday's date as next year's.
  const recently = now - (stated.month ? 30 * DAY : 5 * MINUTE);
  const from = year ? Date.parse(`${month} ${day} ${year} UTC`) - 2 * DAY : recently;
  try {
    const schedule = parseSchedule({ expression: `${minute} ${hour} ${day} ${month} *`, timezone: zone });
    return schedule.next(from, from) ?? undefined;
  } catch {
    return undefined;
  }
}
