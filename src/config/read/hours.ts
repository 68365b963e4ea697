import { parseHours } from "../../schedule/hours.ts";
import { isTimezone, splitZone } from "../../schedule/zone.ts";
import { messageOf } from "../../text/errors.ts";
import type { Report } from "../problem.ts";
import type { HarnessFields } from "./one-shot.ts";

/** Null when it is absent or wrong. Hours that name no zone get the harness's `timezone` put in front. */
export function readHours({ values, at }: HarnessFields, report: Report): string | null {
  const { operating_hours: written, timezone } = values;
  if (written === undefined) return null;
  const takesZone = timezone !== undefined && isTimezone(timezone) && splitZone(written).zone === undefined;
  const text = takesZone ? `TZ=${timezone} ${written}` : written;
  try {
    parseHours(text);
    return text;
  } catch (error) {
    const remedy =
      'Example: "TZ=Europe/Paris Mon-Fri 09:00-13:00; Sat,Sun 22:00-02:00". The zone and the days are optional.';
    report.error(at("operating_hours"), `operating_hours is not valid: ${messageOf(error)}`, remedy);
    return null;
  }
}
