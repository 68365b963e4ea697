import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { dueSlots } from "../../src/schedule/due.ts";
import { parseSchedule, scheduleInWords, signatureOf } from "../../src/schedule/parse.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../src/text/duration.ts";
import { rfc3339 } from "../../src/text/time.ts";

const scheduleOf = (expression, timezone = "UTC") => parseSchedule({ expression, timezone });

/** Every slot in (from, until], one step at a time. */
function step(schedule, from, until, anchor = from) {
  const slots = [];
  for (let at = schedule.next(from, anchor); at <= until; at = schedule.next(at, anchor)) {
    if (at <= (slots.at(-1) ?? from)) throw new Error(`${rfc3339(at)} is not later than the time before it`);
    slots.push(at);
  }
  return slots;
}

function firings(expression, timezone, from, count) {
  const times = [Date.parse(from)];
  while (times.length <= count) times.push(scheduleOf(expression, timezone).next(times.at(-1), times[0]));
  return times.slice(1).map((time) => rfc3339(time));
}

describe("expressions", () => {
  // 2026-06-01 is a Monday.
  test.each([
    ["0 9 * * 1", "06-01T09:00:00", "06-08T09:00:00"],
    ["15 0 9 * * *", "06-01T09:00:15", "06-02T09:00:15"],
    ["0 0 * jul TUE", "07-07T00:00:00", "07-14T00:00:00"],
    ["0 0 ? * 7", "06-07T00:00:00", "06-14T00:00:00"],
    ["5/15 * * * *", "06-01T00:05:00", "06-01T00:20:00"],
    ["0 0 3 * 5", "06-03T00:00:00", "06-05T00:00:00"],
    ["@hourly", "06-01T01:00:00", "06-01T02:00:00"],
    ["@weekly", "06-07T00:00:00", "06-14T00:00:00"],
    ["@every 1h30m", "06-01T01:30:00", "06-01T03:00:00"],
    ["CRON_TZ=Asia/Kolkata 0 9 * * *", "06-01T03:30:00", "06-02T03:30:00"],
    ["TZ=Asia/Tokyo @daily", "06-01T15:00:00", "06-02T15:00:00"],
  ])("%s fires at %s, then %s", (expression, ...times) => {
    const zone = expression.includes("TZ=") ? null : "UTC";
    expect(firings(expression, zone, "2026-06-01T00:00Z", 2)).toEqual(times.map((time) => `2026-${time}Z`));
  });

  test.each([
    ["0 0 30 2 *", "can never fire"],
    ["60 * * * *", "minute: 60"],
    ["* * * *", "five fields"],
    ["0 0 0 1 1 * 2030", "five fields"],
    ["2030-01-01T00:00:00", "five fields"],
    ["@every 500ms", "1s or more"],
    ["@dayly", 'Did you mean "@daily"?'],
    ["@reboot", "enabled = true"],
    ["TZ=Mars/Olympus @daily", "not a known time zone"],
  ])("%s is refused", (expression, cause) => {
    expect(() => scheduleOf(expression, null)).toThrow(cause);
  });

  test("a zone prefix that contradicts the timezone key is refused", () => {
    expect(() => scheduleOf("TZ=Asia/Tokyo @daily", "Europe/Paris")).toThrow("timezone is Europe/Paris");
  });

  test("spacing, and where the zone is written, do not make another schedule", () => {
    expect(signatureOf({ expression: " CRON_TZ=Asia/Tokyo  0  9 * * 1", timezone: null })).toBe(
      signatureOf({ expression: "0 9 * * 1", timezone: "Asia/Tokyo" }),
    );
  });

  test.each([
    ["0 9 * * 1", "Mon 09:00"],
    ["30 8,17 * * mon-fri", "Mon-Fri 08:30,17:30"],
    ["0 3 * * *", "daily 03:00"],
    ["0 3 * * 0-7", "daily 03:00"],
    ["*/30 * * * *", "every 30m"],
    ["@every 90m", "every 1h30m"],
    ["TZ=Asia/Tokyo 0 9 1 * *", "day 1 09:00 Asia/Tokyo"],
  ])("%s reads as %s", (expression, words) => {
    expect(scheduleInWords({ expression, timezone: null })).toBe(words);
  });

  test("two restricted day fields read as alternatives", () => {
    expect(scheduleInWords({ expression: "0 9 1 * 5", timezone: null })).toMatch(/\bor\b/);
  });
});

describe("daylight saving in New York", () => {
  const inNewYork = (expression, from, count) => firings(expression, "America/New_York", from, count);

  test("a fixed time that repeats runs once", () => {
    expect(inNewYork("30 1 * * *", "2026-11-01T00:00Z", 2)).toEqual(["2026-11-01T05:30:00Z", "2026-11-02T06:30:00Z"]);
    expect(inNewYork("30 1 * * *", "2026-11-01T06:10Z", 1)).toEqual(["2026-11-02T06:30:00Z"]);
  });

  test("a fixed time that is skipped runs once, right after the jump", () => {
    expect(inNewYork("30 2 * * *", "2026-03-08T00:00Z", 2)).toEqual(["2026-03-08T07:00:00Z", "2026-03-09T06:30:00Z"]);
  });

  test.each(["2026-03-08T05:00Z", "2026-11-01T04:00Z"])("every minute stays every minute from %s", (from) => {
    const start = Date.parse(from);
    const minutes = Array.from({ length: 240 }, (_, index) => start + (index + 1) * MINUTE);
    expect(step(scheduleOf("* * * * *", "America/New_York"), start, start + 4 * HOUR)).toEqual(minutes);
  });
});

describe("for any pattern, around a change of offset", () => {
  const SEEDED = { seed: 20260308, numRuns: 300 };
  const CHANGES = [
    ["America/New_York", "2026-03-08T07:00Z"],
    ["America/New_York", "2026-11-01T06:00Z"],
    ["Europe/London", "2026-10-25T01:00Z"],
    // Shifts by half an hour.
    ["Australia/Lord_Howe", "2026-04-04T15:00Z"],
    ["Australia/Lord_Howe", "2026-10-03T15:30Z"],
    // Half an hour and three quarters off the hour.
    ["America/St_Johns", "2026-03-08T05:30Z"],
    ["America/St_Johns", "2026-11-01T04:30Z"],
    ["Pacific/Chatham", "2026-04-04T14:00Z"],
    ["Pacific/Chatham", "2026-09-26T14:00Z"],
    // Shifts at midnight.
    ["America/Santiago", "2026-04-05T03:00Z"],
    ["America/Santiago", "2026-09-06T04:00Z"],
    // Shifts by two hours.
    ["Antarctica/Troll", "2026-10-25T01:00Z"],
    ["Asia/Kolkata", "2026-06-01T00:00Z"],
  ];
  const minutes = fc.constantFrom("0", "30", "45", "0,30", "*/20", "5/15", "10-12");
  const hours = fc.constantFrom("*", "*/2", "0", "1", "2", "3", "23", "1-3", "0,2");
  const pattern = fc.tuple(fc.constantFrom("", "", "0,30 "), minutes, hours).map(([s, m, h]) => `${s}${m} ${h} * * *`);
  const window = fc
    .tuple(fc.constantFrom(...CHANGES), fc.nat(4 * HOUR), fc.nat(4 * HOUR))
    .map(([[zone, change], before, after]) => ({
      zone,
      from: Date.parse(change) - before,
      until: Date.parse(change) + after,
    }));
  const holds = (...parts) => fc.assert(fc.property(...parts), SEEDED);

  test("next is later than now, and the same slot whenever it is asked for", () => {
    holds(pattern, window, (expression, { zone, from, until }) => {
      const slots = step(scheduleOf(expression, zone), from, until);
      const following = scheduleOf(expression, zone).next(slots.at(-1) ?? from, 0);
      // Backwards, so that no answer can come from the one before.
      for (let now = until; now > from; now -= 17 * MINUTE) {
        expect(scheduleOf(expression, zone).next(now, 0)).toBe(slots.find((slot) => slot > now) ?? following);
      }
    });
  });

  test("between counts what stepping finds", () => {
    holds(pattern, window, (expression, { zone, from, until }) => {
      const slots = step(scheduleOf(expression, zone), from, until);
      expect(scheduleOf(expression, zone).between(from, until, 0)).toEqual(
        slots.length > 0 ? { count: slots.length, first: slots[0], last: slots.at(-1) } : null,
      );
    });
  });

  test("a daily time fires once on each day, never twice and never not", () => {
    holds(fc.nat(59), fc.constantFrom(23, 0, 1, 2, 3), fc.constantFrom(...CHANGES), (minute, hour, [zone, change]) => {
      const at = Date.parse(change);
      const slots = step(scheduleOf(`${minute} ${hour} * * *`, zone), at - 2 * DAY, at + 2 * DAY);
      const gaps = slots.slice(1).map((slot, index) => slot - slots[index]);
      expect(gaps.filter((gap) => Math.abs(gap - DAY) > 2 * HOUR)).toEqual([]);
    });
  });

  test("each slot is accounted for once, however the clock stalls or is set back", () => {
    const expressions = fc.oneof(pattern, fc.constantFrom("@every 7m", "@every 45s"));
    const looks = fc.array(fc.nat(8 * HOUR), { maxLength: 8 });
    holds(expressions, window, looks, fc.boolean(), (expression, { zone, from, until }, offsets, catchUp) => {
      const schedule = scheduleOf(expression, zone);
      const position = { anchor: from, decided: from };
      let accounted = 0;
      for (const now of [...offsets.map((offset) => Math.min(from + offset, until)), until]) {
        const due = dueSlots(schedule, position, now, catchUp);
        for (const part of [due?.missed, due?.overtaken, due?.run].filter(Boolean)) {
          expect(part.first).toBeGreaterThan(position.decided);
          accounted += part.count;
          position.decided = part.last;
        }
      }
      expect(accounted).toBe(step(schedule, from, until).length);
    });
  });
});

describe("due slots", () => {
  const hourly = scheduleOf("@hourly");
  const position = { anchor: 0, decided: 0 };

  test("a slot runs until it is a minute late, and is missed after that", () => {
    expect(dueSlots(hourly, position, HOUR - 1, false)).toBeNull();
    expect(dueSlots(hourly, position, HOUR + MINUTE, false)).toMatchObject({ missed: null, run: { count: 1 } });
    expect(dueSlots(hourly, position, HOUR + MINUTE + 1, false)).toMatchObject({ missed: { count: 1 }, run: null });
  });

  test("with catch_up, late slots make one run", () => {
    expect(dueSlots(hourly, position, 3 * DAY, true)).toMatchObject({
      missed: null,
      run: { count: 72, catchUp: true },
    });
  });

  test("a week of slots a second apart is counted exactly", () => {
    expect(scheduleOf("* * * * * *").between(0, 7 * DAY, 0).count).toBe((7 * DAY) / SECOND);
  });
});

test("a step of one restricts no day field, and a plus asks for both", () => {
  const days = (expression) =>
    step(scheduleOf(expression), Date.UTC(2026, 0, 1), Date.UTC(2026, 0, 14)).map((slot) =>
      new Date(slot).getUTCDate(),
    );
  expect(["0 0 */1 * 1", "0 0 9 * */1", "0 0 1-7 * +0"].map(days)).toEqual([[5, 12], [9], [4]]);
});
