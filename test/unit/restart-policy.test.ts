import { expect, test } from "bun:test";
import { LiveConfig } from "../../src/config/live-config.ts";
import { afterExit, NO_STREAK } from "../../src/residents/policy.ts";
import { Server } from "../../src/serve/server.ts";
import { Store } from "../../src/store/store.ts";
import { MINUTE, SECOND } from "../../src/text/duration.ts";
import { realHost } from "../../src/worker/host.ts";
import { resident } from "../support/residents.ts";
import { scenario } from "../support/sandbox.ts";
import { until } from "../support/wait.ts";

/** What follows each of these lives: a delay in seconds, or a final state. */
function sequels(lives, policy = {}) {
  let streak = NO_STREAK;
  return lives.map((life) => {
    const next = afterExit({ restart: "always", restartDelayMs: 0, ...policy }, streak, life);
    streak = next.streak;
    return next.state === "restarting" ? next.delayMs / SECOND : next.state;
  });
}

const crash = { failed: true, lastedMs: SECOND };
const finish = { failed: false, lastedMs: SECOND };
const times = (count, life) => Array(count).fill(life);

test("clean exits back off from 1 s to 30 s and are never given up on", () => {
  expect(sequels(times(8, finish))).toEqual([1, 2, 4, 8, 16, 30, 30, 30]);
});

test("a life of five minutes starts the count and the backoff again", () => {
  const lives = [...times(5, crash), { failed: true, lastedMs: 5 * MINUTE }, ...times(5, crash)];
  expect(sequels(lives)).toEqual([1, 2, 4, 8, 16, 1, 2, 4, 8, 16, "failed"]);
});

test("restart_delay is the least wait, even above the longest backoff", () => {
  expect(sequels(times(5, crash), { restartDelayMs: 5 * SECOND })).toEqual([5, 5, 5, 8, 16]);
  expect(sequels([crash], { restartDelayMs: MINUTE })).toEqual([60]);
});

scenario(
  "serve gives up on a resident that always fails after 40 s, alerts once, and tells when it has recovered",
  async (box) => {
    // In this process, so that the clock can be moved. The resident inherits nothing of its environment.
    const keys = `enabled = true\nexecutable = "/bin/sh"\nunset_env = ${JSON.stringify(Object.keys(process.env))}
env = { HOME = "${box.home}", PATH = "${box.env.PATH}" }`;
    const config = box.config(resident("flaky", "read -r _; exit 1", keys));
    const locations = { config, isDefault: false, isExplicit: true, state: box.state, socket: "" };
    let now = Date.now();
    const alerts = [];
    const server = new Server({
      locations,
      store: Store.open(box.state),
      config: new LiveConfig(locations, () => [], false),
      host: { ...realHost(box.state), now: () => now },
      keepRuns: false,
      emit: (event) => event.type === "alert" && alerts.push(event.alert),
    });
    box.onDispose(() => server.stop() ?? server.stopped);
    server.start(now, () => {});
    const [flaky] = server.config.catalog.harnesses;
    const view = () => server.views()[0];
    const pass = (ms) => {
      now += ms;
      server.tick();
    };

    let lives = 0;
    for (; view().state !== "failed" && lives < 10; lives++) {
      await until("it runs", () => view().state === "running");
      pass(40 * SECOND);
      server.residents.keeperOf(flaky).display.type("\n");
      await until("it has ended", () => view().state !== "running");
      pass(30 * SECOND);
    }
    expect(lives).toBe(6);
    expect(alerts.map((alert) => alert.summary)).toEqual([
      "flaky exited with status 1 after 40s; gave up after 5 failed restarts",
    ]);

    await server.residents.command("start", flaky);
    pass(5 * MINUTE);
    expect(alerts.map((alert) => alert.event)).toEqual(["failed", "recovered"]);
    expect(view()).toMatchObject({ state: "running", consecutive_failures: 0 });
  },
);
