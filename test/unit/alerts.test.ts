import { expect, test } from "bun:test";
import { alertOf } from "../../src/alerts/alert.ts";
import { discord } from "../../src/alerts/formats/discord.ts";
import { ntfy } from "../../src/alerts/formats/ntfy.ts";
import { slack } from "../../src/alerts/formats/slack.ts";
import { telegram } from "../../src/alerts/formats/telegram.ts";
import { afterFailure, backoffLeft } from "../../src/alerts/retry.ts";
import { MOST_WAITING, RouteQueue } from "../../src/alerts/route-queue.ts";
import { loadMain } from "../../src/config/read/load.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../src/text/duration.ts";

const alert = (event = "failed") => alertOf(event, { harness: "job", summary: "it failed", next: "nothing" }, 0);

test.each(["&", "`", "語", "🔑"])("every format keeps a long text of %s within its receiver's limit", (character) => {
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

test("a route that is full gives up a success before a failure, and says so", () => {
  const told = [];
  const emit = ({ message }) => told.push(message);
  const queue = new RouteQueue({ now: () => 0, deliver: () => new Promise(() => {}), emit });

  for (let index = 0; index < MOST_WAITING + 2; index++)
    queue.add({ alert: alert(index === 5 ? "success" : "failed"), raisedAt: 0, failed: null });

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
