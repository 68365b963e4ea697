import { expect, test } from "bun:test";
import { exposition } from "../../src/serve/metrics/exposition.ts";
import { listen } from "../support/listener.ts";
import { end } from "../support/night.ts";
import { optionalProgram } from "../support/programs.ts";
import { scenario, streamFixture } from "../support/sandbox.ts";
import { storedRuns } from "../support/store.ts";
import { harnesses } from "../support/toml.ts";
import { until } from "../support/wait.ts";
import { freePort } from "../support/webhooks.ts";

const PROMTOOL = optionalProgram("promtool");

function promtoolOn(text) {
  const { exitCode, stdout, stderr } = Bun.spawnSync([PROMTOOL, "check", "metrics"], {
    stdin: Buffer.from(text),
    env: {},
  });
  return { exitCode, said: `${stdout}${stderr}` };
}

const fromSocket = async (box) => (await fetch("http://localhost/metrics", { unix: `${box.state}/serve.sock` })).text();

/** By its name and labels as they are written, each sample's value. */
const samplesIn = (text) =>
  Object.fromEntries([...text.matchAll(/^(\w.*) (\S+)$/gm)].map(([, series, value]) => [series, Number(value)]));

scenario("the metrics tell what happened, in any process, and outlast a restart and the history", async (box) => {
  box.replay("claude", "claude-success");
  box.script("codex", `cat '${streamFixture("codex-quota")}'; exit 1`);
  box.config(
    `[runner.fleet]\nimage = "agents"\n${harnesses({
      good: { harness: "claude-code", prompt: "go" },
      limited: { harness: "codex", prompt: "go" },
      follower: { command: ["true"], after: "good" },
      slow: { command: ["sleep", "60"] },
      tick: { command: ["true"], schedule: "@every 1s" },
    })}`,
  );
  await box.run(["pause", "follower"]);
  const [good] = await Promise.all([box.json(["run", "good"]), box.run(["run", "limited"])]);
  const first = await box.serve();
  for (let times = 0; times < 3; times++) await box.api("POST", "/v1/harnesses/slow/trigger");
  await box.untilRun("tick", (run) => run.outcome === "success");
  await box.run(["pause", "tick"]);
  await until("only slow runs", async () => (await box.api("GET", "/v1/status")).body.running === 1);

  const text = await fromSocket(box);
  const before = samplesIn(text);
  const slots = storedRuns(box)
    .filter((run) => run.trigger === "schedule" && run.started_at)
    .map((run) => ({ ms: run.started_at - run.due_at }));
  expect(good.cost_usd).toBeGreaterThan(0);
  expect(before).toMatchObject({
    'harness_runs_total{harness="good",outcome="success"}': 1,
    'harness_runs_total{harness="good",outcome="failed"}': 0,
    'harness_runs_total{harness="limited",outcome="failed"}': 1,
    'harness_runs_total{harness="slow",outcome="skipped"}': 2,
    'harness_runs_running{harness="slow"}': 1,
    'harness_runs_queued{harness="follower"}': 1,
    'harness_paused{harness="follower"}': 1,
    'harness_held{harness="limited"}': 1,
    'harness_held{harness="good"}': 0,
    'harness_cost_usd_total{harness="good"}': good.cost_usd,
    'harness_cost_today_usd{harness="good"}': good.cost_usd,
    'harness_pool_places{pool="fleet"}': 10,
    'harness_pool_places_taken{pool="local"}': 1,
    'harness_slot_start_delay_seconds_bucket{le="1"}': slots.filter(({ ms }) => ms <= 1000).length,
    'harness_slot_start_delay_seconds_bucket{le="+Inf"}': slots.length,
    harness_slot_start_delay_seconds_sum: slots.reduce((sum, { ms }) => sum + ms, 0) / 1000,
  });
  const lastSuccess = (name) => `harness_last_success_timestamp_seconds{harness="${name}"}`;
  expect(before[lastSuccess("good")]).toBeCloseTo(Date.parse(good.ended_at) / 1000, -0.5);
  expect(before[lastSuccess("limited")]).toBeUndefined();
  if (PROMTOOL) expect(promtoolOn(text)).toEqual({ exitCode: 0, said: "" });

  await end(first);
  box.config(box.read(box.configPath).replace("sandbox = false", 'sandbox = false\nhistory = "1s"'));
  await box.serve();
  await until("it is forgotten", () => storedRuns(box).every((run) => run.harness !== "good"));
  const ofGood = (samples) => Object.entries(samples).filter(([series]) => series.includes('"good"'));
  expect(ofGood(samplesIn(await fromSocket(box)))).toEqual(ofGood(before));
});

scenario("the port wants its token, serves nothing else, and follows the config", async (box) => {
  const port = freePort();
  const configure = (address) =>
    box.config(
      `[server]\nmetrics_listen = "${address}"\nmetrics_token_file = "~/token"\n${harnesses({ job: { command: ["true"] } })}`,
    );
  const get = (token, path = "/metrics", method = "GET") =>
    fetch(`http://127.0.0.1:${port}${path}`, {
      method,
      keepalive: false,
      headers: token ? { authorization: `Bearer ${token}` } : {},
    });
  const statusOf = async (...request) => (await get(...request)).status;
  const reload = () => box.api("POST", "/v1/reload");
  box.write("token", "first\n", 0o600);
  configure(`127.0.0.1:${port}`);
  const serve = await box.serve();
  await until("it listens", () => serve.stdout.includes(`listening for metrics on http://127.0.0.1:${port}`));

  const answer = await get("first");
  expect(answer.headers.get("content-type")).toBe("text/plain; version=0.0.4; charset=utf-8");
  expect(await answer.text()).toBe(await fromSocket(box));
  const refused = [[], ["firs"], ["first1"], ["first", "/v1/status"], ["first", "/metrics", "POST"]];
  expect(await Promise.all(refused.map((request) => statusOf(...request)))).toEqual([401, 401, 401, 404, 405]);

  box.write("token", "second");
  await reload();
  expect([await statusOf("first"), await statusOf("second")]).toEqual([401, 200]);
  box.write("token", "");
  expect((await reload()).body.ok).toBe(false);
  expect(await statusOf()).toBe(401);

  box.write("token", "second");
  const taken = new URL(listen(box).url).host;
  configure(taken);
  await reload();
  await until("it says why", () => serve.stdout.includes(`cannot listen for metrics on ${taken}: another program`));
  configure("off");
  await reload();
  await until("the port is closed", () =>
    get("second").then(
      () => false,
      () => true,
    ),
  );
});

test("a label's value stays one value, whatever is in it", () => {
  const samples = [{ labels: { harness: 'a"} 1\nb\\é' }, value: 2 }];
  const text = exposition([{ name: "harness_held", type: "gauge", help: "Held.", samples }]);
  expect(text).toEndWith('\nharness_held{harness="a\\"} 1\\nb\\\\é"} 2\n');
  if (!PROMTOOL) return;
  expect(promtoolOn(text)).toEqual({ exitCode: 0, said: "" });
  expect(promtoolOn(text.replace('\\"', '"')).exitCode).not.toBe(0);
});
