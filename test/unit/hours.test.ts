import { expect, test } from "bun:test";
import fc from "fast-check";
import { isOpen, nextChange, parseHours } from "../../src/schedule/hours.ts";
import { DAY, MINUTE } from "../../src/text/duration.ts";
import { UsageError } from "../../src/text/errors.ts";
import { rfc3339 } from "../../src/text/time.ts";

const SEEDED = { seed: 12 };
const NAMES = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const STEP = 30 * MINUTE;

function changes(text, from, count) {
  let time = Date.parse(from);
  return Array.from({ length: count }, () => {
    time = nextChange(text, time);
    return `${isOpen(text, time) ? "opens" : "closes"} ${rfc3339(time).slice(5, 16)}`;
  });
}

test("a window's end is outside it, and one that wraps belongs to the day on which it starts", () => {
  expect(changes("TZ=UTC Mon-Fri 09:00-13:00; Sat,Sun 22:00-02:00", "2026-01-02T09:00Z", 6)).toEqual([
    ...["closes 01-02T13:00", "opens 01-03T22:00", "closes 01-04T02:00"],
    ...["opens 01-04T22:00", "closes 01-05T02:00", "opens 01-05T09:00"],
  ]);
});

test("an hour that is skipped does not count, and one that repeats counts twice", () => {
  expect(changes("TZ=America/New_York 02:00-02:30", "2026-03-07T12:00Z", 1)).toEqual(["opens 03-09T06:00"]);
  expect(changes("TZ=America/New_York 01:00-01:30", "2026-11-01T00:00Z", 4)).toEqual([
    ...["opens 11-01T05:00", "closes 11-01T05:30", "opens 11-01T06:00", "closes 11-01T06:30"],
  ]);
});

test.each(["00:00-24:00", "Mon-Sun 06:00-18:00; 18:00-06:00;", " monday - SUN  0:00 - 24:00 "])(
  "%j never closes",
  (text) => {
    expect([isOpen(text, 0), nextChange(text, 0)]).toEqual([true, Infinity]);
  },
);

test.each([
  ["Mon-Fri", "is not a window"],
  ["Mon 9-17", "9 is not a time"],
  ["09:00–17:00", "is not a window"],
  ["09:00-12:00, 13:00-17:00", "is not a window"],
  ["24:00-02:00", "24:00 is not a time"],
  ["Mo 09:00-17:00", '"Mo" is not a day'],
  ["Mon,,Tue 09:00-17:00", '"" is not a day'],
  ["Mon-Tue-Wed 09:00-17:00", "is not a day"],
  ["TZ=Mars/Olympus 09:00-17:00", "not a known time zone"],
  ["TZ=UTC ;", "it has no window"],
])("%j is refused", (text, words) => expect(() => parseHours(text)).toThrow(words));

/** Each a few days before its clocks change: by an hour, by half of one, at midnight, and by a whole day. */
const PLACES = [
  ["America/New_York", "2026-03-05"],
  ["Europe/Berlin", "2026-10-22"],
  ["Australia/Lord_Howe", "2026-04-01"],
  ["America/Santiago", "2026-09-03"],
  ["Pacific/Apia", "2011-12-27"],
];

/** What the zone's clocks show at each half hour of three weeks, as Intl has it. */
const CLOCKS = PLACES.map(([timeZone, day]) => {
  const format = new Intl.DateTimeFormat("en-GB", { timeZone, weekday: "short", hour: "2-digit", minute: "2-digit" });
  return Array.from({ length: (21 * DAY) / STEP }, (_, index) => {
    const time = Date.parse(day) + index * STEP;
    const [weekday, clock] = format.format(time).split(/,? /);
    return { time, weekday, clock };
  });
});

/** The oracle compares what a clock shows with the text's own words, and does no arithmetic on times. */
function isInside({ ranges, from, to }, { weekday, clock }) {
  const twoWeeks = [...NAMES, ...NAMES];
  const days = ranges.flatMap(([first, last]) =>
    twoWeeks.slice(NAMES.indexOf(first), twoWeeks.indexOf(last, NAMES.indexOf(first)) + 1),
  );
  const has = (day) => ranges.length === 0 || days.includes(day);
  if (from < to) return has(weekday) && from <= clock && clock < to;
  return (has(weekday) && clock >= from) || (has(NAMES.at(NAMES.indexOf(weekday) - 1)) && clock < to);
}

test("any windows agree with the clock on the wall, across changes of offset", () => {
  const halfHour = fc.oneof(fc.nat(7), fc.nat(47)).map((n) => `${`${n >> 1}`.padStart(2, "0")}:${n % 2 ? "30" : "00"}`);
  const day = fc.constantFrom(...NAMES);
  const window = fc
    .record({
      ranges: fc.array(fc.tuple(day, day), { maxLength: 2 }),
      from: halfHour,
      to: fc.oneof(halfHour, fc.constant("24:00")),
    })
    .filter(({ from, to }) => from !== to);
  const spell = ({ ranges, from, to }) => `${ranges.map(([a, b]) => (a === b ? a : `${a}-${b}`))} ${from}-${to}`;
  const windowLists = fc.array(window, { minLength: 1, maxLength: 3 });

  fc.assert(
    fc.property(fc.nat(PLACES.length - 1), windowLists, fc.nat(STEP - 1), (place, windows, lateBy) => {
      const text = `TZ=${PLACES[place][0]} ${windows.map(spell).join("; ")}`;
      const truth = CLOCKS[place].map((shown) => ({ ...shown, open: windows.some((each) => isInside(each, shown)) }));
      // Backwards, so that no answer comes from the one before.
      for (let index = (6 * DAY) / STEP; index >= 0; index -= 7) {
        const { time, open } = truth[index];
        const change = truth.find((later) => later.time > time && later.open !== open)?.time ?? Infinity;
        expect([isOpen(text, time + lateBy), nextChange(text, time + lateBy)]).toEqual([open, change]);
      }
    }),
    { ...SEEDED, numRuns: 150 },
  );
});

test("any other text is read, or refused with a reason", () => {
  const piece = fc.constantFrom(
    "TZ=UTC ",
    "Mon",
    "fri",
    "09:00",
    "24:00",
    "7:5",
    "-",
    ",",
    ";",
    " ",
    "\n",
    ":",
    "é",
    "09:00-17:00",
  );
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 8 }), (pieces) => {
      try {
        parseHours(pieces.join(""));
      } catch (error) {
        return error instanceof UsageError;
      }
      return nextChange(pieces.join(""), 0) > 0;
    }),
    { ...SEEDED, numRuns: 1000 },
  );
});
