import { expect } from "bun:test";
import { rmSync, statSync } from "node:fs";
import { alerts, atGate, claude, end, GATE, notify, prints, result, shell, untilAlert } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { scenario, streamFixture } from "../support/sandbox.ts";
import { until } from "../support/wait.ts";

const [TOKEN, KEY] = ['tok-zq9w"7xkv-w5jq8zvk', "key-93zq17wv-k0j65xq8"];
const ENV = `env = { TOKEN = '${TOKEN}', SHORT = "yes" }\nenv_file = "~/.secrets"`;
/** Any telling part of either. None is hexadecimal, so none can turn up in a digest or a tag by chance. */
const LEAK = /zq9w|7xkv|w5jq8zvk|93zq17wv|k0j65xq8/;

function configure(box, toml) {
  box.write(".secrets", `KEY=${KEY}\n`, 0o600);
  box.config(toml);
}

/** Looks at what each reading verb prints, at the alerts, and at every file of the store but the raw logs. */
async function expectNoLeak(box) {
  const verbs = [
    ["list"],
    ["describe", "job"],
    ["runs"],
    ["logs", "job"],
    ["digest"],
    ["validate"],
    ["run", "job", "--dry-run"],
  ];
  for (const args of verbs.flatMap((verb) => [verb, [...verb, "--json"]])) {
    const { stdout, stderr } = await box.run(args);
    expect(`${args}: ${stdout}${stderr}`).not.toMatch(LEAK);
  }
  expectNoLeakOnDisk(box);
}

function expectNoLeakOnDisk(box) {
  expect(JSON.stringify(alerts(box))).not.toMatch(LEAK);
  const files = [...new Bun.Glob("**").scanSync(box.state)].filter((file) => !/\.std(out|err)$/.test(file));
  expect(files.filter((file) => LEAK.test(box.read(`${box.state}/${file}`)))).toEqual([]);
}

scenario("values that an agent and its check echo are masked everywhere but in the private raw log", async (box) => {
  const both = `${TOKEN} and ${KEY}`;
  const tool = {
    type: "assistant",
    message: { content: [{ type: "tool_use", name: "Bash", input: { header: both } }] },
  };
  box.script("claude", `echo "$KEY" >&2\n${prints(tool, result(`yes, ${both}`, { session_id: KEY }))}`);
  configure(
    box,
    notify() +
      claude("job", ENV, "enabled = true", "quiet = false", `check = ["sh", "-c", 'echo "$TOKEN" >&2; false']`),
  );

  const serve = await box.serve();
  await untilAlert(box, "failed");

  expect(await box.untilRun("job")).toMatchObject({
    answer: "yes, *** and ***",
    message: "check exited with status 1: ***",
  });
  expect(serve.stdout).not.toMatch(LEAK);
  await expectNoLeak(box);
  expect((await box.run(["logs", "job", "--raw"])).stdout).toContain(KEY);
  expect(statSync(`${box.state}/runs/1/agent.stdout`).mode & 0o777).toBe(0o600);
});

scenario("an inherited secret that is echoed is masked in the answer, the alert and the commit", async (box) => {
  const repository = new Repository(box);
  box.script("claude", `touch work\n${prints(result(`It is ${KEY}.`))}`);
  box.config(notify('events = ["success"]') + claude("job", 'workdir = "~/repo"', "worktree = true"));

  const run = await box.json(["run", "job"], { env: { AWS_SECRET_ACCESS_KEY: KEY } });

  expect(run.answer).toBe("It is ***.");
  expect((await untilAlert(box, "success")).answer).toBe("It is ***.");
  expect(repository.git("log", "-1", "--format=%B", run.branch)).toBe("It is ***.\n\njob: run 1");
  await expectNoLeak(box);
});

scenario("a dry run masks a value that is also in the argv", async (box) => {
  configure(box, claude("job", ENV, `extra_args = ["--key=${KEY}"]`));

  expect((await box.json(["run", "job", "--dry-run"])).argv).toContain("--key=***");
});

scenario("plain values stay in answers, listings and dry runs", async (box) => {
  const env = `env = { TZ = "Asia/Shanghai", NODE_ENV = "production", LC_ALL = "en_US.UTF-8", STAGE = "staging-eu", KEY = "${KEY}" }`;
  const words = "Asia/Shanghai production en_US.UTF-8 staging-eu";
  box.config(`[harness.job]\ncommand = ["echo", "${words} ${KEY}"]\n${env}\nplain_env = ["STAGE"]\n`);

  expect((await box.json(["run", "job"])).answer).toBe(`${words} ***`);
  expect((await box.json(["list"]))[0].command).toEqual(["echo", `${words} ***`]);
  expect((await box.json(["run", "job", "--dry-run"])).argv.at(-1)).toBe(`${words} ***`);
});

scenario("an escaped secret, and one that starts with another, reach no alert and no store", async (box) => {
  box.write("body", String.raw`{"a":"4f9a\u00267c21\/x","b":"{\"c\":\"4f9a\\u00267c21/x-e5d8b306\"}"}`);
  const env = 'env = { SHORT = "4f9a&7c21/x", LONG = "4f9a&7c21/x-e5d8b306" }';
  box.config(notify() + shell("job", "cat body; false", env));

  await box.run(["run", "job"]);

  expect(alerts(box)).toMatchObject([{ answer: String.raw`{"a":"***","b":"{\"c\":\"***\"}"}` }]);
  expectNoLeakOnDisk(box);
});

scenario("an adopted run is not withheld when only a plain value or an inherited secret has changed", async (box) => {
  const job = (stage) =>
    shell("job", `${GATE}; echo "$NODE_ENV $KEY"`, `env = { NODE_ENV = "${stage}", KEY = "${KEY}" }`);
  box.config(job("production"));
  const run = box.start(["run", "job"], { env: { SHELL_TOKEN: "of-one-terminal" } });
  await atGate(box);
  await end(run, "SIGKILL");
  box.config(job("development"));
  box.write("go", "");

  await box.serve();

  expect(await box.untilRun("job")).toMatchObject({ outcome: "success", answer: "production ***" });
});

scenario(
  "on_success is handed the answer with only its secrets masked, and the record has every value masked",
  async (box) => {
    box.write(".secrets", "ANY=from-a-file\nFOLDER=/usr/share/of-mine\n");
    box.write(
      ".claude/.credentials.json",
      JSON.stringify({ claudeAiOauth: { accessToken: "dummy-of-a-login", subscriptionType: "enterprise" } }),
    );
    const secrets = "from-a-file named-secret inherited-secret url-password dummy-of-a-login";
    box.stub("claude", prints(result(`${secrets} production-eu /usr/share/of-mine public-half enterprise`)));
    const env = 'env = { TARGET = "production-eu", DB_PASS = "named-secret", PUBLIC_KEY = "public-half" }';
    const publish = `on_success = ["sh", "-c", 'cat "$HARNESS_ANSWER_FILE" >published']`;
    box.config(claude("job", env, 'env_file = "~/.secrets"', 'plain_env = ["PUBLIC_KEY"]', publish));

    const inherited = { FORGE_TOKEN: "inherited-secret", DATABASE: "postgres://app:url-password@db/app" };
    const { answer } = await box.json(["run", "job"], { env: inherited });

    expect(box.read("published")).toBe("*** *** *** *** *** production-eu /usr/share/of-mine public-half enterprise");
    expect(answer).toBe("*** *** *** *** *** *** *** public-half enterprise");
  },
);

/** Leaves `job` at its gate with no serve, rotates its key, and has a new serve see it to its end. */
async function rotateAtGate(box, agent, ...lines) {
  box.stub("claude", `${agent}\n${prints(result(`it is ${KEY}`))}`);
  configure(box, claude("job", ENV, `on_success = ["sh", "-c", 'cat "$HARNESS_ANSWER_FILE" >published']`, ...lines));
  const serve = await box.serve();
  await box.run(["trigger", "job"]);
  await atGate(box);
  await box.run(["daemon", "stop", "--keep-runs"]);
  await serve.done;
  box.write(".secrets", "KEY=another-long-value\n");
  await box.serve();
  box.write("go", "");
  return box.untilRun("job");
}

scenario("a run whose token is rotated while no serve watches its agent fails, and publishes nothing", async (box) => {
  const run = await rotateAtGate(box, GATE);

  expect(run).toMatchObject({ outcome: "failed", reason: "no_answer", message: expect.stringContaining("withheld") });
  expect(box.has("published")).toBe(false);
  expectNoLeakOnDisk(box);
});

scenario("an answer that was masked before its token was rotated is still published", async (box) => {
  const run = await rotateAtGate(box, "", `check = ["sh", "-c", "${GATE}"]`);

  expect([run.outcome, box.read("published")]).toEqual(["success", "it is ***"]);
});

const filler = (bytes) => `head -c ${bytes} /dev/zero | tr '\\0' x`;

/** Shell that waits until the run's file of that name has this text. */
const untilIn = (file, text) => `until grep -q ${text} "$STATE/runs/1/${file}" 2>/dev/null; do sleep 0.05; done`;
/** Shell that waits until Harness has read all that was printed, which ends in this text. */
const untilRead = (text) => `${untilIn("agent.stdout", text)}; echo marker >&2; ${untilIn("activity.jsonl", "marker")}`;

async function expectMasked(box, run) {
  const { code, stdout } = await run.done;
  expect(code).toBe(0);
  expect(stdout).toContain("***");
  expect(stdout).not.toMatch(LEAK);
  expectNoLeakOnDisk(box);
}

for (const [where, script] of [
  ["two writes", `printf %s "\${KEY%-*}"; ${untilRead("key-")}; echo "-\${KEY##*-}"`],
  ["colour codes", `printf 'key-93zq\\033[31m17wv-k0j6\\033[m5xq8\\n'`],
  ["the cut in a long answer", `${filler(7985)}; printf %s "$KEY"; ${filler(9000)}; printf %s "$KEY"; ${filler(7985)}`],
  ["the cuts in a huge line", `${filler(4080)}; printf %s "$KEY"; ${filler(17e6)}; printf %s "$KEY"; ${filler(4080)}`],
]) {
  scenario(`a secret that straddles ${where} is masked`, async (box) => {
    configure(box, shell("job", script, ENV));

    await expectMasked(box, box.start(["run", "job"], { env: { STATE: box.state } }));
  });
}

scenario("a secret that straddles the cut of max_log_mb is masked", async (box) => {
  // Of a line too long to carry over, an eighth of the room is kept: 106,496 bytes.
  const [before, after] = [2e6, 106_480];
  const script = `${GATE}; ${filler(before)}; printf %s "$KEY"; ${filler(after)}; ${untilIn("agent.stdout", "dropped")}`;
  configure(box, `[daemon]\nmax_log_mb = 1\n${shell("job", script, ENV)}`);
  const run = box.start(["run", "job"], { env: { STATE: box.state } });
  await atGate(box);

  // Frozen, so that the cut comes only once the whole line is there.
  run.kill("SIGSTOP");
  box.write("go", "");
  const log = `${box.state}/runs/1/agent.stdout`;
  await until("the line is written", () => statSync(log).size === before + KEY.length + after);
  run.kill("SIGCONT");

  await expectMasked(box, run);
});

scenario("a secret that is streamed in parts is masked", async (box) => {
  const part = (content) => ({ type: "message", role: "assistant", delta: true, content });
  box.script("gemini", prints(part("it is key-93zq"), part("17wv-k0j65xq8."), { type: "result", status: "success" }));
  configure(box, `[harness.job]\nharness = "gemini"\nprompt = "go"\n${ENV}\n`);

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success", answer: "it is ***." });
});

for (const [change, make] of [
  ["the config is broken", (box) => box.config("[harness.job")],
  ["its env_file is gone", (box) => rmSync(box.path(".secrets"))],
  ["a value has been changed", (box) => box.write(".secrets", "KEY=another-long-value\n")],
]) {
  scenario(`an adopted run fails with its output withheld when ${change}`, async (box) => {
    configure(box, shell("job", `${GATE}; echo "$TOKEN $KEY"`, ENV));
    const run = box.start(["run", "job"]);
    await atGate(box);
    await end(run, "SIGKILL");
    make(box);
    box.write("go", "");

    await box.serve(["--keep-going"]);

    expect(await box.untilRun("job")).toMatchObject({
      outcome: "failed",
      reason: "no_answer",
      answer: expect.stringContaining("withheld"),
    });
    expectNoLeakOnDisk(box);
  });
}

scenario("an agent that finished is not blamed when its answer is withheld", async (box) => {
  box.script("claude", `${GATE}; cat '${streamFixture("claude-success")}'`);
  configure(box, `[harness.job]\nharness = "claude"\nprompt = "go"\n${ENV}\n`);
  const run = box.start(["run", "job"]);
  await atGate(box);
  await end(run, "SIGKILL");
  rmSync(box.path(".secrets"));
  box.write("go", "");

  await box.serve(["--keep-going"]);

  const message = expect.stringMatching(/^its answer is withheld/);
  expect(await box.untilRun("job")).toMatchObject({ outcome: "failed", reason: "no_answer", message });
});

for (const [fault, lines] of [
  ["a syntax error on its line", `env = { TOKEN = '${TOKEN}' KEY = "${KEY}" }`],
  ["an unquoted value in its table", `[harness.job.env]\nKEY = ${KEY}`],
  ["a value of the wrong type", `env = { KEY = ["${KEY}"] }`],
  ["a misspelt key", `evn = { KEY = "${KEY}" }`],
]) {
  scenario(`a config that is broken by ${fault} does not show env`, async (box) => {
    configure(box, notify() + shell("job", "true"));
    const serve = await box.serve();

    box.config(notify() + shell("job", "true", lines));
    await untilAlert(box, "config_error");

    for (const args of [["validate"], ["list"], ["list", "--json"], ["reload"]]) {
      const { stdout, stderr } = await box.run(args);
      expect(stdout + stderr).not.toMatch(LEAK);
    }
    expect(serve.stdout).not.toMatch(LEAK);
    expectNoLeakOnDisk(box);
  });
}

scenario("a login's token is masked though it was refreshed during the run", async (box) => {
  const login = (accessToken) => JSON.stringify({ claudeAiOauth: { accessToken } });
  box.write(".claude/.credentials.json", login("token-at-the-start"));
  box.write("refreshed", login("token-after-refresh"));
  const says = (text) => prints({ type: "assistant", message: { content: [{ type: "text", text }] } });
  const answer = prints(result("token-at-the-start token-after-refresh"));
  box.stub("claude", `${says("working")}; ${GATE}; cp refreshed .claude/.credentials.json; ${answer}`);
  box.config(claude("job"));
  const run = box.start(["run", "job"]);
  await until("it has printed", () => `${run.stdout}${run.stderr}`.includes("working"));
  box.write("go", "");
  await run.done;

  expect(await box.json(["runs"])).toMatchObject([{ answer: "*** ***" }]);
});
