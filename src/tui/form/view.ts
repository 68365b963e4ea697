/** How the form looks. */
import type { Remark } from "../../config/edit/harness.ts";
import type { Harness } from "../../config/model.ts";
import { isError } from "../../config/problem.ts";
import { parseSchedule, scheduleInWords } from "../../schedule/parse.ts";
import type { ScheduleSpec } from "../../schedule/schedule.ts";
import { oneLine } from "../../text/plain.ts";
import { localTime, localWeekday, relativeTime } from "../../text/time.ts";
import { padTo, truncate, widthOf } from "../../text/width.ts";
import { paint, wrap } from "../layout.ts";
import { withStandIns } from "../stand-ins.ts";
import { isChanged, type Row } from "./rows.ts";

const LABEL_WIDTH = 23;
const FIRINGS = 3;

/** A row's lines: its value, and below that what is wrong with it. */
export function rowLines(row: Row, isFocused: boolean, notes: (width: number) => string[], width: number): string[] {
  const { field } = row;
  const name = `${truncate(oneLine(row.label), Math.floor(width / 2))}${isChanged(row) ? " *" : ""}`;
  const margin = Math.max(LABEL_WIDTH, widthOf(name) + 3);
  const room = Math.max(8, width - margin - 1);
  const summary = (): string =>
    field.summary?.() ?? truncate(withStandIns(field.text().slice(0, 1000)).trim().replaceAll("\n", " ↵ "), room);
  const value = isFocused ? field.render(room) : [summary() || paint("dim", row.unset)];
  const label = padTo(isFocused ? paint("bold", paint("cyan", `› ${name}`)) : `  ${name}`, margin);
  return [...value, ...notes(room)].map((line, index) => (index === 0 ? label : " ".repeat(margin)) + line);
}

export function remarkLines(remarks: Remark[], width: number): string[] {
  return remarks.flatMap((remark) => {
    const [tone, mark] = isError(remark) ? (["red", "✗"] as const) : (["yellow", "!"] as const);
    const text = oneLine([remark.message, remark.remedy].filter(Boolean).join(". "));
    return wrap(text, width - 2).map((line, index) => paint(tone, `${index === 0 ? mark : " "} ${line}`));
  });
}

export function firingLines(harness: Harness | undefined, now: number): string[] {
  const spec = harness?.mode === "oneshot" ? harness.schedule : null;
  if (!spec) return [];
  const times = firingsOf(spec, now).map(
    (time) => `${localWeekday(time)} ${localTime(time)}  ${relativeTime(time, now)}`,
  );
  return [paint("green", scheduleInWords(spec)), ...times.map((line) => paint("dim", line))];
}

function firingsOf(spec: ScheduleSpec, now: number): number[] {
  const schedule = parseSchedule(spec);
  const times: number[] = [];
  for (let time = schedule.next(now, now); time !== null && times.length < FIRINGS; time = schedule.next(time, now))
    times.push(time);
  return times;
}
