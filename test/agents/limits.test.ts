/** Limits that only some CLIs can meet. Those that all can are in situations.ts. */
import { expect, test } from "bun:test";
import { subscriptionLimit } from "./mock/anthropic.ts";
import { ANSWER, adding, refuse, say } from "./mock/script.ts";
import { CONFIG, openHarness } from "./support/harness.ts";

const DAY = 86_400_000;
const RESET = Math.round((Date.now() + 3 * DAY) / 1000) * 1000;
const job = { prompt: "Tidy up.", schedule: "@daily" };
const SUBSCRIBER = { unset_env: ["ANTHROPIC_API_KEY"], env: { CLAUDE_CODE_OAUTH_TOKEN: "dummy-token" } };

const error = (status, type, message) => refuse({ status, body: { type: "error", error: { type, message } } });
const heldUntil = async (box, name = "job") => Date.parse((await box.json("describe", name)).held_until);

/** A hold may end a little after the limit does. */
function expectHoldUntil(held, reset) {
  expect(held).toBeWithin(reset, reset + 10 * 60_000);
}

test.concurrent.each([
  ["seven_day_opus", "scheduled"],
  ["seven_day", "held"],
])("at claude's %s limit, the job is held until the reset, and one on haiku is %s", async (claim, state) => {
  await using box = await openHarness({ clis: ["claude"], script: refuse("rate", subscriptionLimit(claim, RESET)) });
  const table = (name, model) => `[harness.${name}]
harness = "claude-code"
model = "${model}"
prompt = "Tidy up."
schedule = "@daily"
unset_env = ["ANTHROPIC_API_KEY"]
env = { CLAUDE_CODE_OAUTH_TOKEN = "dummy-token" }
`;
  box.write({ [CONFIG]: table("job", "claude-opus-5") + table("small", "haiku") });

  expect(await box.json("run", "job")).toMatchObject({ reason: "usage_limit" });
  expectHoldUntil(await heldUntil(box), RESET);
  expect(await box.json("describe", "small")).toMatchObject({ state });
});

test.concurrent("claude that goes on with paid extra usage succeeds, and nothing is held", async () => {
  const headers = subscriptionLimit("seven_day", RESET, { "anthropic-ratelimit-unified-overage-status": "allowed" });
  await using box = await openHarness({ clis: ["claude"], script: adding({ headers }, say(ANSWER)) });
  box.configure("claude", { ...job, ...SUBSCRIBER });

  expect(await box.json("run", "job")).toMatchObject({ outcome: "success", answer: ANSWER });
  expect((await box.harness("logs", "job", "--raw")).stdout).toContain('"isUsingOverage":true');
  expect(await box.json("describe", "job")).toMatchObject({ state: "scheduled" });
});

test.concurrent("claude whose subscription may not be used needs a login", async () => {
  const script = error(403, "permission_error", "OAuth authentication is currently not allowed for this organization.");
  await using box = await openHarness({ clis: ["claude"], script });
  box.configure("claude", { ...job, ...SUBSCRIBER });

  expect(await box.json("run", "job")).toMatchObject({ reason: "needs_login" });
});

test.concurrent("gemini whose key has expired needs a login", async () => {
  const body = {
    error: { code: 400, status: "INVALID_ARGUMENT", message: "API key expired. Please renew the API key." },
  };
  await using box = await openHarness({ clis: ["gemini"], script: refuse({ status: 400, body }) });
  box.configure("gemini", job);

  expect(await box.json("run", "job")).toMatchObject({ reason: "needs_login" });
});

test.concurrent("claude at an API spending limit is held until the day that the API names", async () => {
  const day = new Date(RESET).toISOString().slice(0, 10);
  const notice = `You have reached your specified API usage limits. You will regain access on ${day} at 00:00 UTC.`;
  await using box = await openHarness({ clis: ["claude"], script: error(400, "invalid_request_error", notice) });
  box.configure("claude", job);

  expect(await box.json("run", "job")).toMatchObject({ reason: "usage_limit" });
  expectHoldUntil(await heldUntil(box), Date.parse(day));
});

test.concurrent.each(["codex", "gemini"])(
  "%s that is told to come back in three days is held that long",
  async (cli) => {
    await using box = await openHarness({ clis: [cli], script: refuse("rate", { "retry-after": "259200" }) });
    box.configure(cli, job);

    const { reason, started_at } = await box.json("run", "job");

    expect(reason).toBe("usage_limit");
    expectHoldUntil(await heldUntil(box), Date.parse(started_at) + 3 * DAY);
  },
);

test.concurrent("opencode is left to sleep off a limit by the minute", async () => {
  const body = { error: { type: "tokens", message: "Rate limit reached on tokens per min (TPM)." } };
  const replies = [refuse({ status: 429, body }, { "retry-after": "25" })];
  await using box = await openHarness({ clis: ["opencode"], script: (heard) => (replies.pop() ?? say(ANSWER))(heard) });
  box.configure("opencode", job);

  expect(await box.json("run", "job")).toMatchObject({ outcome: "success", answer: ANSWER });
});
