import { expect, test } from "bun:test";
import { faultOf } from "../../src/agents/faults.ts";
import { statedReset } from "../../src/agents/reset-time.ts";
import { rfc3339 } from "../../src/text/time.ts";

test.each([
  ["You've hit your limit · resets 2pm (Asia/Shanghai)", "usage_limit"],
  ["You’ve hit your usage limit. Upgrade to Pro", "usage_limit"],
  ["Credit balance is too low", "usage_limit"],
  ["retry error: too many requests: You exceeded your current quota..", "usage_limit"],
  ["[API Error: Resource has been exhausted.]", "usage_limit"],
  ["429 slow down", "usage_limit"],
  ["Invalid API key · Fix external API key", "needs_login"],
  ["unexpected status 401 Unauthorized", "needs_login"],
  ["OAuth token has expired. Please run /login", "needs_login"],
  ["Incomplete response returned, reason: max_output_tokens", "truncated"],
  ["Overloaded", "agent_error"],
  ["SyntaxError at line 429", "agent_error"],
  ["request 14012 failed", "agent_error"],
  ["prompt exceeds the model's context limit", "agent_error"],
])("the error “%s” is %s", (message, fault) => {
  expect(faultOf(message)).toBe(fault);
});

test("an HTTP status outweighs the wording", () => {
  expect(faultOf("rate limit", 401)).toBe("needs_login");
  expect([402, 429, 500].map((status) => faultOf("no", status))).toEqual(["usage_limit", "usage_limit", "agent_error"]);
});

// A Wednesday.
const NOW = Date.parse("2026-12-30T10:02:00Z");

test.each([
  ["Claude AI usage limit reached|1798675200", "2026-12-31T00:00:00Z"],
  ["resets at 2026-12-30T18:00:00+01:00", "2026-12-30T17:00:00Z"],
  ["Please try again in 1.5s.", "2026-12-30T10:02:01.500Z"],
  ["Please try again in 250ms.", "2026-12-30T10:02:00.250Z"],
  ["try again in 1 day, 2 hours and 3 minutes", "2026-12-31T12:05:00Z"],
  ["Your quota will reset after 2h10m5s.", "2026-12-30T12:12:05Z"],
  ["resets 2pm (Asia/Shanghai)", "2026-12-31T06:00:00Z"],
  ["resets 12am (UTC)", "2026-12-31T00:00:00Z"],
  ["resets 12:30pm (UTC)", "2026-12-30T12:30:00Z"],
  ["resets at 17:45 UTC", "2026-12-30T17:45:00Z"],
  ["resets Mon 9am (America/New_York)", "2027-01-04T14:00:00Z"],
  ["resets Jan 2, 9am (Europe/Paris)", "2027-01-02T08:00:00Z"],
  ["resets Fri, Jan 8 at 9am (UTC)", "2027-01-08T09:00:00Z"],
])("“%s” lifts at %s", (notice, time) => {
  expect(rfc3339(statedReset(notice, NOW))).toBe(time);
});

test("a time with no zone is local", () => {
  expect(statedReset("try again at Jan 1st, 2030 12:00 AM.", NOW)).toBe(new Date(2030, 0, 1).getTime());
});

test("a time that has only just gone is not taken for tomorrow's, nor yesterday for next year", () => {
  expect(rfc3339(statedReset("resets 10am (UTC)", NOW))).toBe("2026-12-30T10:00:00Z");
  expect(rfc3339(statedReset("resets Dec 29, 10am (UTC)", NOW))).toBe("2026-12-29T10:00:00Z");
});

test.each(["try again later", "try again in 2 months", "resets 25:00", "resets 2pm (Mars/Olympus)", "retry 3 times"])(
  "“%s” states no time",
  (notice) => {
    expect(statedReset(notice, NOW)).toBeUndefined();
  },
);
