import { expect, test } from "bun:test";
import { parseMoment } from "../../src/schedule/moment.ts";
import { localTime } from "../../src/text/time.ts";

const FRIDAY_NOON = new Date(2026, 0, 30, 12).getTime();

test.each([
  ["13:00", "2026-01-30 13:00:00"],
  ["3:05:09", "2026-01-31 03:05:09"],
  ["11pm", "2026-01-30 23:00:00"],
  ["11:30 PM", "2026-01-30 23:30:00"],
  ["12am", "2026-01-31 00:00:00"],
  ["12pm", "2026-01-31 12:00:00"],
  ["today 9am", "2026-01-30 09:00:00"],
  ["tomorrow 13:00", "2026-01-31 13:00:00"],
  ["friday 18:00", "2026-01-30 18:00:00"],
  ["Friday at 9am", "2026-02-06 09:00:00"],
  ["mon  6pm", "2026-02-02 18:00:00"],
  ["in 90m", "2026-01-30 13:30:00"],
])("at noon on a Friday, %s is %s", (text, expected) => {
  expect(localTime(parseMoment(text, FRIDAY_NOON))).toBe(expected);
});

test.each(["11", "13pm", "0am", "24:00", "9:60", "friday", "someday 18:00", "in", ""])("%p is no time", (text) => {
  expect(parseMoment(text, FRIDAY_NOON)).toBeUndefined();
});
