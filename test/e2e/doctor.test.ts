import { expect } from "bun:test";
import { chmodSync } from "node:fs";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";

const JOB = '[harness.job]\nharness = "claude-code"\nprompt = "go"\n';

/** The findings on a topic, as `status: message → remedy`. */
async function findings(box, topic, args = [], options = {}) {
  const { checks } = await box.json(["doctor", ...args], options);
  const onTopic = checks.filter((check) => check.topic === topic);
  return onTopic.map(({ status, message, remedy }) => `${status}: ${message} → ${remedy}`).join("\n");
}

scenario("a sound set-up passes, with each agent's version, and no other program is started", async (box) => {
  box.stub("claude", "echo '2.1.0 (Claude Code)'");
  box.stub("deploy", "");
  box.config(`${JOB}${JOB.replace("job", "twin")}[harness.deploy]\ncommand = ["deploy"]\n`);
  await box.serve();

  const { code, stdout, stderr } = await box.run(["doctor"]);

  expect(stdout).toContain("claude (for job, twin) is ~/bin/claude, 2.1.0 (Claude Code)");
  expect([code, stderr.trim()]).toEqual([0, "0 errors, 0 warnings"]);
  expect(box.calls("claude").map((call) => call.argv)).toEqual([["--version"]]);
  expect(box.calls("deploy")).toEqual([]);
});

scenario("every fault is told at once, each with a remedy, and the exit code is 1", async (box) => {
  box.write("bin/codex", "#!/usr/bin/env absent\n", 0o755);
  box.script("gemini", "echo cannot load >&2; exit 3");
  box.config(`${JOB}workdir = "gone"\ncheck = ["./verify"]
[harness.b]\nharness = "codex"\nprompt = "go"
[harness.c]\nharness = "gemini"\nprompt = "go"
[harness.d]\nharness = "claude-code"\nprompt_file = "absent.md"\n`);

  const { code, stdout } = await box.run(["doctor", "--json"]);

  const { ok, checks } = JSON.parse(stdout);
  expect([code, ok]).toEqual([1, false]);
  const faults = checks.filter((check) => check.status !== "ok");
  expect(faults.map((check) => check.message)).toEqual(
    [
      "absent.md",
      "serve is not running",
      "claude (for job) is not on PATH",
      "./verify (for job) is not an executable file",
      'needs the interpreter "absent"',
      "--version failed: cannot load",
      "gone (for job) is not a folder",
    ].map(expect.stringContaining),
  );
  expect(faults.filter((check) => !check.remedy)).toEqual([]);
});

scenario("a script that cannot start gets the remedy for its own fault", async (box) => {
  box.write("bin/dos", "#!/bin/sh\r\ntrue\r\n", 0o755);
  box.write("bin/orphan", "#!/usr/bin/env absent\n", 0o755);
  box.write("bin/plain", "#!/bin/sh\n", 0o644);
  box.config('[harness.job]\ncommand = ["dos"]\nprecondition = ["orphan"]\ncheck = ["~/bin/plain"]\n');

  expect((await findings(box, "program")).split("\n")).toEqual(
    [/CRLF.* → Convert its line ends/, /→ Install the interpreter/, /→ Run `chmod \+x ~\/bin\/plain`/].map((each) =>
      expect.stringMatching(each),
    ),
  );
});

scenario("with no config, doctor points at init and leaves nothing behind", async (box) => {
  expect(await findings(box, "config")).toMatch(/^error: .* does not exist → `harness init`/);
  expect(box.has(".local")).toBe(false);
});

scenario("an agent that serve's PATH lacks, or has another copy of, is reported", async (box) => {
  box.write("mine/claude", "#!/bin/sh\necho 2.0\n", 0o755);
  box.config(JOB);
  await box.serve();
  const env = { PATH: `${box.path("mine")}:${box.env.PATH}` };
  expect(await findings(box, "program", [], { env })).toMatch(/^error: .* but not on serve's/);

  box.script("claude", "echo 1.0");
  expect(await findings(box, "program", [], { env })).toMatch(
    /^warning: .*~\/bin\/claude, 1.0; this shell runs ~\/mine/,
  );
});

scenario("a serve of another version is reported", async (box) => {
  box.config(JOB);
  const status = { pid: 1, version: "0.0.1", path: "", projects: [], problems: [], store_error: null };
  const older = Bun.serve({ unix: box.path("old.sock"), fetch: () => Response.json(status) });
  box.onDispose(() => older.stop(true));

  expect(await findings(box, "serve", ["--socket", "old.sock"])).toMatch(
    /^warning: serve is version 0.0.1.*--keep-runs/,
  );
});

scenario("open secret files and billing variables are named, and their values never", async (box) => {
  box.script("opencode", 'echo "bad key $OPENAI_API_KEY"; exit 1');
  const keys = box.write("my keys.env", "OPENAI_API_KEY=sk-from-the-file\n");
  box.config(`${JOB}[harness.b]\nharness = "opencode"\nprompt = "go"\nenv_file = "~/my keys.env"\n`);
  const env = { ANTHROPIC_API_KEY: "sk-from-the-shell" };

  const { stdout } = await box.run(["doctor"], { env });

  expect(stdout).toContain(`chmod 600 '${keys}'`);
  expect(stdout).toContain("claude-code (for job) inherits ANTHROPIC_API_KEY from this shell");
  expect(stdout).toContain("bad key ***");
  expect(stdout).not.toContain("sk-from");
  chmodSync(keys, 0o600);
  expect(await findings(box, "secrets")).toStartWith("ok");
  expect(await findings(box, "account")).toMatch(
    /^ok: .*claude auth login.*\nok: .*gets OPENAI_API_KEY from the config/,
  );
});

scenario("a forge's token in a config that others can read is reported", async (box) => {
  box.config(`${JOB}[forge."github.com"]\ntoken = "dummy-token"\n`);
  chmodSync(box.configPath, 0o644);

  expect(await findings(box, "secrets")).toMatch(/^warning: .*harness.toml may hold secrets/);
});

scenario("claude's refusal to auto-accept is reported to root, and to nobody else", async (box) => {
  box.config(`${JOB}auto_accept = true\n[harness.b]\nharness = "codex"\nprompt = "go"\nauto_accept = true\n`);
  const expected = process.getuid() === 0 ? /^error: claude-code \(for job\) refuses auto_accept as root[^\n]*$/ : /^$/;
  expect(await findings(box, "root")).toMatch(expected);
});

scenario("holds, pauses and a lost login are reported", async (box) => {
  box.replay("claude", "claude-quota", 1);
  box.replay("codex", "codex-401", 1);
  box.config(`${JOB}[harness."my job"]\nharness = "codex"\nprompt = "go"\nschedule = "@daily"\n`);
  for (const args of [
    ["run", "job"],
    ["run", "my job"],
    ["pause", "my job"],
  ])
    await box.run(args);

  const { stdout } = await box.run(["doctor"]);

  expect(stdout).toMatch(/job is held by a usage limit until .*\n.*harness resume job/);
  expect(stdout).toMatch(/my job is paused.*\n.*harness resume 'my job'/);
  expect(stdout).toMatch(/found codex logged out\n.*codex login/);
});

scenario("a test alert goes out only with --notify, and a notifier that fails is an error", async (box) => {
  box.config(JOB);
  expect(await findings(box, "notify", ["--notify"])).toStartWith("error: there is no [notify]");

  box.script("page", "cat >>~/paged");
  box.config(`${JOB}[notify]\ncommand = ["page"]\n`);
  expect(await findings(box, "notify")).toStartWith("ok");
  expect(box.has("paged")).toBe(false);
  expect(await findings(box, "notify", ["--notify"])).toStartWith("ok: a test alert was sent");
  expect(JSON.parse(box.read("paged"))).toMatchObject({ reason: "test", text: expect.stringContaining("test alert") });

  box.script("page", "exit 7");
  expect(await findings(box, "notify", ["--notify"])).toMatch(/^error: .*status 7/);
});

scenario("a worktree with no repository, no commit or no base is an error", async (box) => {
  const repo = new Repository(box);
  box.write("plain/file", "");
  Bun.spawnSync(["git", "init", "-q", box.path("empty")], { env: box.env });
  const job = (name, workdir, more = "") =>
    `[harness.${name}]\ncommand = ["true"]\nworktree = true\nworkdir = "${workdir}"\n${more}\n`;
  const jobs = [job("a", "~/plain"), job("b", "~/empty"), job("c", repo.path, 'worktree_base = "origin/main"')];
  box.config([...jobs, job("sound", repo.path)].join(""));

  const errors = (await findings(box, "workdir")).split("\n").filter((line) => line.startsWith("error"));

  const causes = [
    "a, a worktree needs a git repository",
    "b, ~/empty has no commit yet",
    "no branch or remote for origin/main",
  ];
  expect(errors).toEqual(causes.map(expect.stringContaining));
});
