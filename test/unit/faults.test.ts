import { expect, test } from "bun:test";
import { MODEL_IN_USE } from "../../src/agents/adapter.ts";
import { errorEvent, faultOf, retryAfter, retrySometime } from "../../src/agents/faults.ts";
import { statedReset } from "../../src/agents/reset-time.ts";
import { rfc3339 } from "../../src/text/time.ts";

test.each([
  ["You've hit your limit · resets 2pm (Asia/Shanghai)", "usage_limit"],
  ["You’ve hit your usage limit. Upgrade to Pro", "usage_limit"],
  ["Credit balance is too low", "usage_limit"],
  ["retry error: too many requests: You exceeded your current quota..", "usage_limit"],
  ["[API Error: Resource has been exhausted.]", "usage_limit"],
  ["429 slow down", "usage_limit"],
  ["agent processing failed: monthly limit exhausted", "usage_limit"],
  ['Rejected: {"error":{"code":429,"message":"Later, please."}}', "usage_limit"],
  ['Rejected: {\\"statusCode\\": 402}', "usage_limit"],
  ['400 {"error":{"code":"billing_hard_limit_reached"}}', "usage_limit"],
  ['401 {"error":{"code":"insufficient_quota"}}', "usage_limit"],
  ["could not refresh the token: 401", "needs_login"],
  ["Request failed with status code 401", "needs_login"],
  ['{"error":{"code":"refresh_token_reused","message":"See the rate limits page."}}', "needs_login"],
  ["prompt is too long: 429 tokens > 400 maximum", "agent_error"],
  ["prompt is too long: 512,000 tokens", "agent_error"],
  ["TypeError: x is undefined at /app/main.js:401:12", "agent_error"],
  ["messages.429.content: must not be empty", "agent_error"],
  ["You've hit your monthly spend limit · raise it at claude.ai/settings/usage", "usage_limit"],
  ["You've reached your Fable limit for this week. Switch models?", "usage_limit"],
  ["Your org is out of usage · add funds to continue", "usage_limit"],
  ["Your organization's usage credit cap is reached for this period.", "usage_limit"],
  ["Your seat type doesn't include extra usage.", "usage_limit"],
  ["Your usage allocation has been disabled by your admin", "usage_limit"],
  ["Your workspace is out of credits. Add credits to continue.", "usage_limit"],
  ["You hit your spend cap set in your workspace.", "usage_limit"],
  ["Quota exceeded. Check your plan and billing details.", "usage_limit"],
  ["Your project has exceeded its monthly spending cap.", "usage_limit"],
  ["You've run out of your included AI credits for the month.", "usage_limit"],
  ["Monthly Google AI Ultra allowance reached", "usage_limit"],
  ['402: {"message":"Top up."}', "usage_limit"],
  ["[API Error: 402 Top up.]", "usage_limit"],
  ["[API Error: API key expired. Please renew the API key.]", "needs_login"],
  ["Your access token could not be refreshed.", "needs_login"],
  ["To use Codex with your ChatGPT plan, upgrade to Plus", "needs_login"],
  ["OAuth token revoked", "needs_login"],
  ["AWS credentials expired or invalid", "needs_login"],
  ["This organization has been disabled.", "needs_login"],
  ["Qwen OAuth free tier has been discontinued as of 2026-04-15.", "needs_login"],
  ["Authentication failed with provider (HTTP 401).", "needs_login"],
  ["Invalid API key · Fix external API key", "needs_login"],
  ["unexpected status 401 Unauthorized", "needs_login"],
  ["OAuth token has expired. Please run /login", "needs_login"],
  ["Incomplete response returned, reason: max_output_tokens", "truncated"],
  ["Overloaded", "outage"],
  ["API Error: 529 Come back later.", "outage"],
  ["unexpected status 503 Service Unavailable: rate limit service is down", "outage"],
  ['503: {"type":"server_error","message":"Come back later."}', "outage"],
  ["failed to start agent processing stream: service unavailable: Come back later..", "outage"],
  ["We’re currently experiencing high demand, which may cause temporary errors.", "outage"],
  ["SyntaxError at line 503", "agent_error"],
  ["5000 tokens is too many", "agent_error"],
  ["Selected model is at capacity. Please try a different model.", "outage"],
  ["Codex ran out of room in the model's context window.", "agent_error"],
  ["You've reached the maximum number of images you can view", "agent_error"],
  ["You have reached your context limit", "agent_error"],
  ["JavaScript heap out of memory", "agent_error"],
  ["SyntaxError at line 429", "agent_error"],
  ["request 14012 failed", "agent_error"],
  ["prompt exceeds the model's context limit", "agent_error"],
])("the error “%s” is %s", (message, fault) => {
  expect(faultOf(message)).toBe(fault);
});

test("an HTTP status outweighs the wording", () => {
  expect(faultOf("rate limit", 401)).toBe("needs_login");
  expect([402, 429, 500].map((status) => faultOf("no", status))).toEqual(["usage_limit", "usage_limit", "outage"]);
  expect([faultOf("rate limit", 503), faultOf("overloaded", 400)]).toEqual(["outage", "agent_error"]);
  expect(errorEvent("busy", 529, "usage_limit").fault).toBe("outage");
});

test.each([
  ["You have exhausted your daily quota on this model.", MODEL_IN_USE],
  ["You’ve hit your usage limit for GPT-5 Spark. Switch to another model now, or try again later.", MODEL_IN_USE],
  ["Quota exceeded for metric: requests, limit: 50, model: gemini-3-pro", MODEL_IN_USE],
  ["You’ve hit your usage limit.", undefined],
  ["Invalid API key for this model", undefined],
])("“%s” limits the model %j", (message, model) => {
  expect(errorEvent(message).model).toBe(model);
});

test("a CLI is left to sleep for a minute, but not for an hour", () => {
  const error = errorEvent("Slow down.", 429);

  expect(retryAfter(60_000, error).type).toBe("notice");
  expect(retryAfter(3_600_000, error, 5)).toMatchObject({ type: "sleep", error: { resetsAt: 3_600_005 } });
});

test.each([
  ["Rate limit exceeded.", 20],
  ["Rate limit reached on tokens per min (TPM).", 80],
  ["You exceeded your current quota. Please retry in 40s.", 60],
  ["Usage limit reached. It will reset in 3 days.", 1],
  ["Overloaded", 90],
])("a CLI that does not say how long it sleeps on “%s” gets %d s", (message, seconds) => {
  expect(retrySometime(errorEvent(message), Date.UTC(2026, 2, 4)).patienceMs).toBe(seconds * 1000);
});

// A Wednesday.
const NOW = Date.parse("2026-12-30T10:02:00Z");

test.each([
  ["Claude AI usage limit reached|1798675200", "2026-12-31T00:00:00Z"],
  ["resets at 2026-12-30T18:00:00+01:00", "2026-12-30T17:00:00Z"],
  ["You will regain access on 2027-01-01 at 00:00 UTC.", "2027-01-01T00:00:00Z"],
  ["The quota will reset at 2027-01-01 08:00:00 +0800", "2027-01-01T00:00:00Z"],
  ["Please wait for your limit to reset in 3 hours 4 minutes", "2026-12-30T13:06:00Z"],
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
  ['429 {"error":{"type":"usage_limit_reached","resets_at":1798848000}}', "2027-01-02T00:00:00Z"],
  ['{\\"X-RateLimit-Reset\\":\\"1798848000000\\"}', "2027-01-02T00:00:00Z"],
  ['{"resets_at": "2027-01-02T00:00:00Z"}', "2027-01-02T00:00:00Z"],
  ['{"resets_in_seconds":3600}', "2026-12-30T11:02:00Z"],
  ['{"retryDelay": "120s"}', "2026-12-30T10:04:00Z"],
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
