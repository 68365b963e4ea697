/** The real CLIs on a subscription's login, outside the sandbox. */
import { describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { DAY, HOUR, MINUTE } from "../../src/text/duration.ts";
import { subscriptionLimit } from "./mock/anthropic.ts";
import { ANSWER, refuse, say, shell, steps } from "./mock/script.ts";
import { openHarness } from "./support/harness.ts";
import { SUBSCRIPTIONS } from "./support/subscriptions.ts";

const RESET = Math.round((Date.now() + 3 * DAY) / 1000) * 1000;
const CHATGPT_LIMIT = {
  status: 429,
  body: {
    error: { type: "usage_limit_reached", message: "The usage limit has been reached", resets_at: RESET / 1000 },
  },
};

/** Its access token has run out, so it has to refresh the login first. */
async function open(cli, script) {
  const box = await openHarness({ clis: [cli], loginEndsAt: Date.now() - HOUR, script });
  const { model } = SUBSCRIPTIONS[cli];
  box.configure(cli, { prompt: "Work.", auto_accept: true, sandbox: false, schedule: "@daily", model });
  return box;
}

describe.each(["claude", "codex"])("%s", (cli) => {
  test("works, counts its tokens, and counts only the new ones for a reply", async () => {
    await using box = await open(cli, steps(shell("touch made"), say(ANSWER)));

    const run = await box.json("run", "job");

    expect(run).toMatchObject({ outcome: "success", answer: ANSWER, tokens: { input: 200, output: 40 } });
    expect(existsSync(box.path("work/made"))).toBe(true);
    expect(await box.json("reply", "1", "Once more.")).toMatchObject({
      session_id: run.session_id,
      tokens: { input: 100, output: 20 },
    });
    expect(box.account).toMatchObject({ refreshes: 1, reuses: 0 });
  });
});

test.each([
  ["claude", refuse("rate", subscriptionLimit("seven_day", RESET))],
  ["codex", refuse(CHATGPT_LIMIT)],
  ["pi", refuse(CHATGPT_LIMIT)],
])("%s at its weekly limit is held until the reset", async (cli, script) => {
  await using box = await open(cli, script);

  expect(await box.json("run", "job")).toMatchObject({ reason: "usage_limit" });
  expect(Date.parse((await box.json("describe", "job")).held_until)).toBeWithin(RESET - MINUTE, RESET + 10 * MINUTE);
});

test.each(Object.keys(SUBSCRIPTIONS))("%s with a dead login fails as needs_login, on a desktop too", async (cli) => {
  await using box = await open(cli, say(ANSWER));
  box.account.refresh = "another-token";
  box.env.DISPLAY = ":0";

  expect(await box.json("run", "job")).toMatchObject({ reason: "needs_login" });
});
