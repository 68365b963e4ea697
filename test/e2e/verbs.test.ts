import { expect } from "bun:test";
import { HARNESS } from "../support/programs.ts";
import { scenario } from "../support/sandbox.ts";
import { Pane, TMUX } from "../support/tmux.ts";
import { harnesses, job } from "../support/toml.ts";
import { isAlive, until } from "../support/wait.ts";

const UTC_TIME = expect.stringMatching(/^\d{4}-\d\d-\d\dT[\d:.]+Z$/);
const codesOf = (box, ...lines) => Promise.all(lines.map(async (line) => (await box.run(line.split(" "))).code));

scenario("a run and a harness have their documented JSON", async (box) => {
  box.replay("claude", "claude-success");
  box.config(job({ prompt: "go", model: "m", description: "Weekly", schedule: "0 9 * * 1" }));

  const run = await box.json(["run", "job"]);

  expect(run).toMatchObject({
    ...{
      id: 1,
      harness: "job",
      trigger: "manual",
      outcome: "success",
      reason: null,
      message: null,
      attempt: 1,
      count: 1,
    },
    ...{ due_at: null, started_at: UTC_TIME, ended_at: UTC_TIME, duration_ms: expect.any(Number), exit_code: 0 },
    ...{ answer: "MOCK_FINAL_ANSWER", cost_usd: 0.0004, tokens: { input: 100, output: 20 }, branch: null, ticks: null },
  });
  const [listed] = await box.json(["list"]);
  expect(await box.json(["describe", "job"])).toEqual(listed);
  expect(await box.json(["runs"])).toEqual([listed.last_run]);
  expect(listed).toMatchObject({
    ...{ name: "job", adapter: "claude-code", mode: "oneshot", state: "scheduled", description: "Weekly", model: "m" },
    ...{ prompt: "go", prompt_file: null, prompt_missing: false, schedule: "0 9 * * 1", next_run: UTC_TIME },
    ...{ last_run: { id: 1 }, consecutive_failures: 0, pid: null },
  });
});

scenario("run and logs show text, tool calls and cost, and only --raw shows the stream", async (box) => {
  box.replay("claude", "claude-tool");
  box.config(job({ prompt: "go" }));

  const { stdout } = await box.run(["run", "job"]);

  expect(stdout).toMatch(/^→ Bash echo .*\n.*\nMOCK_FINAL_ANSWER\n✓ success · run 1 .*\$0\.\d+ · \d+ tokens\n$/);
  expect((await box.run(["logs", "job"])).stdout).toBe(stdout);
  expect((await box.run(["logs", "job", "--lines", "1"])).stdout).toStartWith("MOCK_FINAL_ANSWER\n");
  expect((await box.run(["logs", "job", "--raw"])).stdout).toContain('"type":"result"');
});

scenario("an agent's control sequences reach no terminal", async (box) => {
  box.config(job({ command: ["printf", "a\\033[2Jb\\033]0;title\\007c"] }));

  for (const verb of ["run", "runs", "logs"]) {
    const { stdout } = await box.run([verb, "job"]);
    expect([stdout.includes("abc"), stdout.includes("\x1b")]).toEqual([true, false]);
  }
});

scenario("a job's own row in list shows its failure and streak, and that nothing will fire", async (box) => {
  box.config(harnesses({ good: { command: ["true"] }, bad: { command: ["false"] } }));
  for (const [name, code] of [
    ["bad", 1],
    ["bad", 1],
    ["good", 0],
  ])
    expect(await box.run(["run", name])).toMatchObject({ code });

  const { stdout, stderr } = await box.run(["list"]);

  expect(stdout).toMatch(/^good .*✓.*\nbad .*✗ exit ×2\n$/m);
  expect(stderr).toContain("nothing will fire");
  expect(await box.json(["list"])).toMatchObject([
    { consecutive_failures: 0 },
    { consecutive_failures: 2, last_run: { outcome: "failed", reason: "exit", exit_code: 1 } },
  ]);
  const ids = async (...args) => (await box.json(["runs", ...args])).map((run) => run.id);
  const filters = [["bad"], ["--outcome", "success"], ["--limit", "2"], ["--since", "1h"], ["--since", "2999-01-01"]];
  expect(await Promise.all(filters.map((filter) => ids(...filter)))).toEqual([[2, 1], [3], [3, 2], [3, 2, 1], []]);
});

scenario(
  "list fits 80 columns, and keeps the end of a long path",
  async (box) => {
    const prompt_file = box.write(`${"folder/".repeat(9)}weekly.md`, "go");
    const keys = { harness: "claude-code", schedule: "0 9 * * 1", description: "Shown where there is room" };
    box.config(
      harnesses({ "weekly-digest": { ...keys, prompt_file }, 日本語: { ...keys, prompt: "長い".repeat(99) } }),
    );

    const pane = new Pane(box, ["list"], { program: ["sh", "-c", '"$@"; sleep 600', "sh", ...HARNESS] });

    expect(await pane.shows("nothing will fire")).toMatch(
      /^NAME .*LAST\nweekly-digest .*….*weekly\.md +Mon 09:00 .*\n日本語 .*… +Mon 09:00 .*\nserve is not/,
    );
    expect((await box.run(["list"])).stdout).toMatch(/^weekly-digest .*~\/folder.*Shown where there is room$/m);
  },
  { skip: !TMUX },
);

scenario("reading leaves no state behind", async (box) => {
  box.config(job({ command: ["true"], schedule: "@every 1h" }));

  expect(await codesOf(box, "list", "runs", "next", "validate", "run job --dry-run")).toEqual([0, 0, 0, 0, 0]);
  expect(box.has(box.state)).toBe(false);
});

scenario("bad usage exits 2, and what needs serve exits 1 without it", async (box) => {
  box.config(harnesses({ nightly: { command: ["true"] } }));

  expect(await box.run(["run", "nighty"])).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining('"nightly"?'),
  });
  expect(await codesOf(box, "lsit", "runs --limit 0", "next nightly", "next --from 01/02/2026")).toEqual([2, 2, 2, 2]);
  expect(await codesOf(box, "trigger nightly", "reload", "daemon status", "daemon stop")).toEqual([1, 1, 1, 1]);
});

scenario("a broken config stops what would act on it, and not what looks back", async (box) => {
  box.config(job({ command: ["echo", "hi"] }));
  await box.run(["run", "job"]);
  box.config(job({ command: ["echo", "hi"], timeout: "soon" }));

  expect(await codesOf(box, "validate", "run job", "serve")).toEqual([2, 2, 2]);
  expect(await codesOf(box, "runs job", "logs job", "stop job", "describe job")).toEqual([0, 0, 0, 0]);
  expect(await box.run(["list"])).toMatchObject({
    stdout: expect.stringMatching(/^job +broken/m),
    stderr: expect.stringContaining("timeout must be a duration"),
  });
});

scenario("stop cancels a run and Ctrl-C interrupts one, and whoever waits for it exits 130", async (box) => {
  box.config(job({ command: ["sh", "-c", "echo started; echo $$ >pid.$HARNESS_RUN_ID; exec sleep 600"] }));
  await box.serve();
  const waiting = box.start(["trigger", "job", "--wait"]);
  const pids = [await box.untilPid("pid.1")];
  const following = box.start(["logs", "job", "--follow"]);
  await until("logs shows the output so far", () => following.stdout.includes("started"));

  await box.run(["stop", "job"]);
  const here = box.start(["run", "job"]);
  pids.push(await box.untilPid("pid.2"));
  here.kill("SIGINT");

  expect(await waiting.done).toMatchObject({ code: 130, stderr: expect.stringContaining("cancelled (operator)") });
  expect(await here.done).toMatchObject({ code: 130, stderr: expect.stringContaining("interrupted (shutdown)") });
  expect((await following.done).stdout).toContain("cancelled");
  expect(pids.filter(isAlive)).toEqual([]);
});

scenario("next previews an expression in the local zone, and a harness even from a time gone by", async (box) => {
  box.config(job({ command: ["true"], schedule: "30 1 * * *", timezone: "America/New_York" }));
  await box.serve();
  const inNewYork = { env: { TZ: "America/New_York" } };

  expect(await box.json(["next", "--schedule", "30 2 * * *", "--from", "2026-03-08", "-n", "2"], inNewYork)).toEqual([
    "2026-03-08T07:00:00Z",
    "2026-03-09T06:30:00Z",
  ]);
  expect(await box.json(["next", "job", "--from", "2020-11-01T00:00Z", "-n", "2"])).toEqual([
    "2020-11-01T05:30:00Z",
    "2020-11-02T06:30:00Z",
  ]);
});

scenario("a flag beats the variable, which beats the default, and each config has its own history", async (box) => {
  const saying = (word) => job({ command: ["echo", word] });
  box.config(saying("default"));
  const variable = { env: { HARNESS_CONFIG: box.write("a.toml", saying("variable")) } };
  const flag = ["--config", box.write("b.toml", saying("flag"))];

  const runs = await Promise.all([
    box.json(["run", "job"], { env: { HARNESS_CONFIG: "" } }),
    box.json(["run", "job"], variable),
    box.json(["run", "job", ...flag], variable),
  ]);

  expect(runs).toMatchObject(["default", "variable", "flag"].map((answer) => ({ id: 1, answer })));
  expect(await box.json(["runs", "--config", box.configPath])).toMatchObject([{ answer: "default" }]);
});

scenario("a serve of another release is sent no order, and each verb says to restart it", async (box) => {
  box.config('[harness.job]\ncommand = ["true"]\n');
  const serve = await box.serve();
  const { body } = await box.api("GET", "/v1/overview");
  serve.kill("SIGTERM");
  await serve.done;
  const orders = [];
  const older = Bun.serve({
    unix: `${box.state}/serve.sock`,
    fetch({ method, url }) {
      const { pathname } = new URL(url);
      if (method === "POST") orders.push(pathname);
      return Response.json(pathname === "/v1/overview" ? body : body.status);
    },
  });
  box.onDispose(() => older.stop(true));

  for (const verb of [["list"], ["describe", "job"], ["digest"], ["trigger", "job"], ["reload"], ["use-profile", "a"]])
    expect(await box.run(verb)).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringMatching(/has to be restarted.*harness daemon stop --keep-runs/),
    });
  expect((await box.run(["doctor"])).stdout).toContain("serve is another build");
  expect(await box.json(["daemon", "status"])).toMatchObject({ serving: true, pid: serve.pid });
  expect((await box.run(["daemon", "stop", "--keep-runs"])).code).toBe(0);
  expect(orders).toEqual(["/v1/shutdown"]);
});

scenario("the help fits 40 lines, and `help all` and `help VERB` have the rest", async (box) => {
  const [short, word, all, one, wrong] = await Promise.all(
    [["--help"], ["help"], ["help", "all"], ["help", "ps"], ["help", "triger"]].map((args) => box.run(args)),
  );

  expect(short.stdout.trimEnd().split("\n").length).toBeLessThanOrEqual(40);
  expect(word).toMatchObject({ code: 0, stdout: short.stdout });
  expect([short, all].map(({ stdout }) => stdout.includes("use-profile"))).toEqual([false, true]);
  expect(one.stdout).toStartWith("Usage: harness list");
  expect(wrong).toMatchObject({ code: 2, stderr: expect.stringContaining('Did you mean "trigger"?') });
});
