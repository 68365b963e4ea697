import { expect, spyOn, test } from "bun:test";
import { alertOf } from "../../src/alerts/alert.ts";
import { FORMATTERS } from "../../src/alerts/formats.ts";
import { MOST_WAITING, Outbox } from "../../src/alerts/outbox.ts";
import { afterFailure, backoffLeft } from "../../src/alerts/retry.ts";
import { loadMain } from "../../src/config/read/load.ts";
import { Alerts } from "../../src/store/alerts.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../src/text/duration.ts";
import { until } from "../support/wait.ts";

const alert = (event = "failed") => alertOf(event, { harness: "job", summary: "it failed", next: "nothing" }, 0);

test.each(["&", "`", "語", "🔑"])("every format keeps a long text of %s within its receiver's limit", (character) => {
  const { slack, discord, telegram, ntfy } = FORMATTERS;
  const body = (format) => format({ ...alert(), text: character.repeat(5000) }, new URL("http://localhost")).body;

  expect(JSON.parse(body(slack)).text.length).toBeLessThanOrEqual(4000);
  expect(JSON.parse(body(discord)).content.length).toBeLessThanOrEqual(2000);
  expect(JSON.parse(body(discord)).content.split("```")).toHaveLength(3);
  expect(JSON.parse(body(telegram)).text.length).toBeLessThanOrEqual(4096);
  expect(Buffer.byteLength(body(ntfy))).toBeLessThan(4096);
});

test("retries start within ten seconds, slow down to five minutes, and end after a day", () => {
  const waits = [];
  let failed = afterFailure({ raisedAt: 0, failed: null }, { reason: "down" }, 0);
  for (; failed.retryAt !== null; failed = afterFailure({ raisedAt: 0, failed }, { reason: "down" }, failed.retryAt))
    waits.push(backoffLeft(failed, failed.at));

  expect(waits.slice(0, 3)).toEqual([2 * SECOND, 4 * SECOND, 8 * SECOND]);
  expect(Math.max(...waits)).toBe(5 * MINUTE);
  expect(failed.at).toBeWithin(DAY, DAY + 5 * MINUTE);
});

test("neither a long sleep nor a clock that is set back costs an alert its retries", () => {
  const failed = afterFailure({ raisedAt: 0, failed: null }, { reason: "down" }, 3 * DAY);

  expect(backoffLeft(failed, 3 * DAY)).toBe(2 * SECOND);
  expect(backoffLeft(failed, 3 * DAY - HOUR)).toBe(0);
});

/** An outbox whose one route is `deliver`. `told` is what it logs. */
function outboxWith(deliver) {
  const alerts = Alerts.inMemory();
  const told = [];
  const host = { owner: "me", now: () => 0, isAbsent: () => false, deliver };
  const outbox = new Outbox({ alerts, host, notify: () => ({}), emit: ({ message }) => told.push(message) });
  const send = (event) => {
    alerts.post("me", "url", JSON.stringify(alert(event)), null);
    outbox.send();
  };
  return { alerts, outbox, told, send };
}

test("an alert whose arrival the store cannot take for a while is not sent again", async () => {
  const sent = [];
  const { alerts, outbox, send } = outboxWith(async ({ event }) => void sent.push(event));
  const write = spyOn(alerts, "markDelivered").mockImplementation(() => {
    throw new Error("database or disk is full");
  });

  send("failed");
  await until("the write has failed", () => write.mock.calls.length > 0);
  outbox.send();
  send("recovered");
  write.mockRestore();

  await until("no alert waits", () => alerts.outbox().length === 0);
  expect(sent).toEqual(["failed", "recovered"]);
});

test("a route that is full gives up a success before a failure, and says so", () => {
  const { told, send } = outboxWith(() => new Promise(() => {}));

  for (let index = 0; index < MOST_WAITING + 2; index++) send(index === 5 ? "success" : "failed");

  expect(told).toEqual(
    ["success", "failed"].map((event) => `the ${event} alert was given up: more than 1000 alerts were waiting`),
  );
});

test.each([
  ["https://hooks.slack.com/services/T0/B0/hunter2", "json", "url's receiver wants the slack format, not json"],
  ["https://discord.com/api/webhooks/1/hunter2", "slack", "url's receiver wants the discord format, not slack"],
  ["https://ntfy.sh/hunter2", "json", "url's receiver wants the ntfy format, not json"],
  ["https://api.telegram.org/bot1:hunter2/sendMessage", "json", "url's receiver wants the telegram format, not json"],
  ["https://api.telegram.org/bot1:hunter2/sendMessage", "telegram", "url names no Telegram chat"],
  ["https://example.org/hunter2/${TOKEN}", "json", "url uses ${TOKEN}, which has no value"],
  ["https://discord.com/api/webhooks/1/hunter2/slack", "slack", undefined],
  ["https://ntfy.example.org/hunter2", "ntfy", undefined],
])("loading %s as %s says: %s", (url, format, message) => {
  const config = "/nowhere/harness.toml";
  const drafts = new Map([[config, `[notify]\nurl = "${url}"\nformat = "${format}"\n`]]);

  const { problems } = loadMain({ config, isDefault: false, isExplicit: true }, drafts);

  expect(problems.map((problem) => problem.message)).toEqual(message ? [message] : []);
  expect(JSON.stringify(problems)).not.toContain("hunter2");
});
