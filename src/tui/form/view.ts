/** How the form looks. */
import type { Remark } from "../../config/edit/harness.ts";
import type { Harness } from "../../config/model.ts";
import { isError } from "../../config/problem.ts";
import { parseSchedule, scheduleInWords } from "../../schedule/parse.ts";
import { splitZone } from "../../schedule/zone.ts";
import { oneLine } from "../../text/plain.ts";
import { localTime, localWeekday, relativeTime } from "../../text/time.ts";
import { padTo, truncate, widthOf } from "../../text/width.ts";
import { nextOpenSlot, timesIn } from "../../view/next-run.ts";
import { inheritedInWords, inheritedLine } from "../../view/preset-wording.ts";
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
  const unset = truncate(row.unset, room - "‹  ›".length);
  const summary = (): string =>
    field.summary?.() ?? truncate(withStandIns(field.text().slice(0, 1000)).trim().replaceAll("\n", " ↵ "), room);
  const value = isFocused ? field.render(room, unset) : [summary() || paint("dim", unset)];
  const label = padTo(isFocused ? paint("bold", paint("cyan", `› ${name}`)) : `  ${name}`, margin);
  return [...value, ...notes(room)].map((line, index) => (index === 0 ? label : " ".repeat(margin)) + line);
}

/** An empty field leaves its key out, so a preset's value holds in place of the default. */
export function withInherited(row: Row, inherited: Harness["inherited"]): Row {
  const origin = row.kind === "key" && inherited[row.name];
  return origin ? { ...row, unset: inheritedInWords(origin) } : row;
}

/** What is inherited and has no field: a variable or a parameter goes under its table's row, and the rest under `extends`. */
export function inheritedLines(row: Row, rows: Row[], inherited: Harness["inherited"], width: number): string[] {
  if (row.kind !== "new variable" && row.name !== "extends") return [];
  const hasRow = (name: string): boolean => rows.some((each) => each.name === name);
  const rowFor = (key: string): string => [key.replace(/\..*/s, "")].find(hasRow) ?? "extends";
  return Object.entries(inherited)
    .filter(([key]) => !hasRow(key) && rowFor(key) === row.name)
    .map((entry) => paint("dim", truncate(inheritedLine(entry), width)));
}

export function remarkLines(remarks: Remark[], width: number): string[] {
  return remarks.flatMap((remark) => {
    const [tone, mark] = isError(remark) ? (["red", "✗"] as const) : (["yellow", "!"] as const);
    const text = oneLine([remark.message, remark.remedy].filter(Boolean).join(". "));
    return wrap(text, width - 2).map((line, index) => paint(tone, `${index === 0 ? mark : " "} ${line}`));
  });
}

/** `serveZone` is the zone of a running serve, where that is not this process's own. It holds wherever no other is named. */
export function firingLines(harness: Harness | undefined, now: number, serveZone: string | undefined): string[] {
  if (harness?.mode !== "oneshot" || !harness.schedule) return [];
  const { schedule, operatingHours: hours } = harness;
  const zoned = (text: string): string => (serveZone && !splitZone(text).zone ? `TZ=${serveZone} ${text}` : text);
  const spec = schedule.timezone === null ? { ...schedule, expression: zoned(schedule.expression) } : schedule;
  const slots = parseSchedule(spec);
  const next = (after: number): number | null => nextOpenSlot(slots, hours && zoned(hours), after, now);
  const times = timesIn({ from: now, count: FIRINGS }, next).map(
    (time) => `${localWeekday(time)} ${localTime(time)}  ${relativeTime(time, now)}`,
  );
  return [paint("green", scheduleInWords(spec)), ...times.map((line) => paint("dim", line))];
}
