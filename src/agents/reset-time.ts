import { parseSchedule } from "../schedule/parse.ts";
import { DAY, MINUTE, parseDuration } from "../text/duration.ts";

const LEAD = "(?:resets?|try again|retry|regain access)";
const AMOUNT = String.raw`(\d+(?:\.\d+)?) ?(ms|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])`;
const WEEKDAY = "(?<weekday>mon|tue|wed|thu|fri|sat|sun)[a-z]*,?";
const DATE = String.raw`(?<month>[a-z]{3})[a-z]* (?<day>\d{1,2})(?:st|nd|rd|th)?,?(?: (?<year>\d{4}),?)?`;
const CLOCK = String.raw`(?<hour>\d{1,2})(?=:| ?[ap]m)(?::(?<minute>\d\d))?(?: ?(?<half>[ap]m))?`;
const ZONE = String.raw`\((?<zone>[\w/+-]+)\)|(?<utc>UTC|GMT)\b`;

/** `try again in 2 hours 5 minutes` */
const WAIT = new RegExp(`${LEAD} (?:in|after) ~?((?:${AMOUNT},? ?(?:and )?)+)`, "i");
/** `resets at 2026-03-08T09:00:00Z`, `regain access on 2027-01-01 at 00:00 UTC` */
const TIMESTAMP = new RegExp(
  String.raw`${LEAD}(?:_?at[\\"': ]+|(?: at| on| after)? )(\d{4}-\d\d-\d\d)(?:T| at | )(\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|UTC|GMT|[+-]\d\d:?\d\d)`,
  "i",
);
/** `"resets_at":1798720000`, `"X-RateLimit-Reset":"1798720000000"`, `limit reached|1798720000`. JSON may be quoted in JSON. */
const EPOCH = /(?:resets?(?:_?at)?[\\"': ]+|limit reached\|)(\d{10})(?:\d{3})?\b/i;
/** `"resets_in_seconds":3600`, `"retryDelay":"30s"` */
const SECONDS =
  /(?:resets_in_seconds|retry_?after(?:_?seconds)?|retry_?delay)[\\"': ]+(\d+(?:\.\d+)?)(?:s\b|\b(?!\.\d))/i;
/** `resets 2pm (Asia/Shanghai)`, `resets Mon 9am`, `try again at Mar 8th, 2026 3:04 PM` */
const CLOCK_TIME = new RegExp(
  `${LEAD}(?: at| on)?(?: ${WEEKDAY})?(?: ${DATE})?(?: at)? ${CLOCK}(?: (?:${ZONE}))?`,
  "i",
);

/** When a limit notice says that the limit lifts. A time of day with no zone is in `timezone`, or else local. */
export function statedReset(notice: string, now: number, timezone: string | null = null): number | undefined {
  return instantIn(notice) ?? waitIn(notice, now) ?? clockTimeIn(notice, now, timezone);
}

function instantIn(notice: string): number | undefined {
  const epoch = EPOCH.exec(notice)?.[1];
  if (epoch) return Number(epoch) * 1000;
  const [, date, time, zone] = TIMESTAMP.exec(notice) ?? [];
  return Date.parse(`${date}T${time}${zone?.replace(/UTC|GMT/i, "Z")}`) || undefined;
}

function waitIn(notice: string, now: number): number | undefined {
  const seconds = Number(SECONDS.exec(notice)?.[1]);
  if (seconds) return now + seconds * 1000;
  const parts = WAIT.exec(notice)?.[1]?.toLowerCase().matchAll(new RegExp(AMOUNT, "g")) ?? [];
  const wait = parseDuration(
    [...parts].map(([, amount, unit = ""]) => `${amount}${unit === "ms" ? unit : unit[0]}`).join(""),
  );
  return wait ? now + wait : undefined;
}

/** The stated fields make a cron pattern, whose next slot is the time meant. */
function clockTimeIn(notice: string, now: number, timezone: string | null): number | undefined {
  const stated = CLOCK_TIME.exec(notice)?.groups;
  if (!stated) return undefined;
  const { year, month = "*", day = "*", minute = "0", half, zone = stated.utc ?? timezone } = stated;
  const weekday = stated.day ? "*" : (stated.weekday ?? "*");
  const hour = half ? (Number(stated.hour) % 12) + (/p/i.test(half) ? 12 : 0) : stated.hour;
  // A notice that names the minute just gone must not be read as tomorrow's, nor yesterday's date as next year's.
  const recently = now - (stated.month ? 30 * DAY : 5 * MINUTE);
  const from = year ? Date.parse(`${month} ${day} ${year} UTC`) - 2 * DAY : recently;
  try {
    const schedule = parseSchedule({ expression: `${minute} ${hour} ${day} ${month} ${weekday}`, timezone: zone });
    return schedule.next(from, from) ?? undefined;
  } catch {
    return undefined;
  }
}
