/** When a harness runs by the clock: `schedule`, `timezone` and `operating_hours`. */

import { dayFieldDoubt } from "../../schedule/day-fields.ts";
import { parseHours } from "../../schedule/hours.ts";
import { parseSchedule } from "../../schedule/parse.ts";
import type { ScheduleSpec } from "../../schedule/schedule.ts";
import { isTimezone, localZoneFault, splitZone } from "../../schedule/zone.ts";
import { messageOf } from "../../text/errors.ts";
import type { Place, Report } from "../problem.ts";
import type { HarnessFields } from "./context.ts";

const START_WITH_ZONE = "Start it with an IANA time zone, as in TZ=Asia/Tokyo.";

export function readSchedule({ values, at }: HarnessFields, report: Report): ScheduleSpec | null {
  const { schedule: expression, timezone = null } = values;
  if (timezone !== null && !isTimezone(timezone)) {
    report.error(at("timezone"), `"${timezone}" is not a known time zone`, 'Use an IANA name such as "Europe/Paris".');
    return null;
  }
  return expression === undefined ? null : checkSchedule("schedule", { expression, timezone }, at("schedule"), report);
}

/** Null when it is wrong. */
export function checkSchedule(
  key: "schedule" | "digest",
  spec: ScheduleSpec,
  place: Place,
  report: Report,
): ScheduleSpec | null {
  const { expression, timezone } = spec;
  try {
    parseSchedule(spec);
  } catch (error) {
    const remedy = 'Examples: "0 9 * * 1-5" (minute, hour, day, month, weekday), "@daily", "@every 30m".';
    report.error(place, `${key} is not valid: ${messageOf(error)}`, remedy);
    return null;
  }
  const doubt = dayFieldDoubt(expression);
  if (doubt) report.warning(place, doubt.message, doubt.remedy);
  const remedy = key === "schedule" ? 'Set timezone to an IANA name such as "Asia/Tokyo".' : START_WITH_ZONE;
  if (timezone === null && !expression.includes("@every")) checkLocalZone(expression, remedy, place, report);
  return spec;
}

/** Null when it is absent or wrong. Hours that name no zone get the harness's `timezone` put in front. */
export function readHours({ values, at }: HarnessFields, report: Report): string | null {
  const { operating_hours: written, timezone } = values;
  if (written === undefined) return null;
  const place = at("operating_hours");
  const takesZone = timezone !== undefined && isTimezone(timezone) && splitZone(written).zone === undefined;
  const text = takesZone ? `TZ=${timezone} ${written}` : written;
  try {
    parseHours(text);
  } catch (error) {
    const example = "TZ=Europe/Paris Mon-Fri 09:00-13:00; Sat,Sun 22:00-02:00";
    const remedy = `Example: "${example}". The zone and the days are optional.`;
    report.error(place, `operating_hours is not valid: ${messageOf(error)}`, remedy);
    return null;
  }
  checkLocalZone(text, START_WITH_ZONE, place, report);
  return text;
}

function checkLocalZone(text: string, remedy: string, place: Place, report: Report): void {
  const fault = localZoneFault();
  if (fault && splitZone(text).zone === undefined) report.warning(place, fault, remedy);
}
