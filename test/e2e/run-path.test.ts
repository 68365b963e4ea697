import { expect } from "bun:test";
import { readdirSync, statSync } from "node:fs";
import { HARNESS } from "../support/programs.ts";
import { scenario, streamFixture } from "../support/sandbox.ts";
import { harnesses, job } from "../support/toml.ts";
import { isAlive, until } from "../support/wait.ts";

const SUCCEED = `cat '${streamFixture("claude-success")}'`;
/** Runs until the test writes the file `go`. */
const GATED = ["sh", "-c", "echo $$ >pid.$HARNESS_RUN_ID; until [ -e go ]; do sleep 0.05; done"];

scenario("an agent that prints nothing and exits 0 has failed, while a command has not", async (box) => {
  box.script("claude", "");
  box.config(job({ prompt: "go" }) + harnesses({ script: { command: ["claude"] } }));

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "failed", reason: "no_answer", exit_code: 0 });
  expect(await box.json(["run", "script"])).toMatchObject({ outcome: "success" });
});

scenario("an error result fails the run in spite of exit 0, and its message is kept", async (box) => {
  box.script("claude", `echo '{"type":"result","subtype":"success","is_error":true,"result":"Overloaded"}'`);
  box.config(job({ prompt: "go" }));

  expect(await box.json(["run", "job"])).toMatchObject({
    outcome: "failed",
    reason: "agent_error",
    message: "Overloaded",
  });
});

scenario("output with no event that the adapter knows is the answer", async (box) => {
  box.script("wrapper", "echo plain words");
  box.config(job({ prompt: "go", executable: "wrapper" }));

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success", answer: "plain words", cost_usd: null });
});

scenario("an agent sees end-of-file at once, though serve's stdin is held open", async (box) => {
  box.replay("claude", "claude-success");
  box.config(job({ prompt: "go" }));
  await box.serve([], { stdin: "pipe" });

  expect(await box.json(["trigger", "job", "--wait"])).toMatchObject({ outcome: "success" });
  expect(box.calls("claude")).toMatchObject([{ stdin: "" }]);
});

scenario("an agent that ignores SIGTERM is killed after its timeout, and the next slot runs", async (box) => {
  box.script("claude", `if [ -e pid ]; then ${SUCCEED}; else trap '' TERM; echo $$ >pid; exec sleep 600; fi`);
  box.config(job({ prompt: "go", timeout: "2s", schedule: "@every 1s" }));
  await box.serve();
  const pid = await box.untilPid("pid");

  await until("the agent is gone", () => !isAlive(pid));

  expect(await box.untilRun("job", (run) => run.outcome === "timed_out")).toMatchObject({ reason: "timeout" });
  expect(await box.untilRun("job", (run) => run.outcome === "success")).toMatchObject({ trigger: "schedule" });
});

scenario("an agent that lingers after a good result is ended, and has succeeded at its cost", async (box) => {
  box.script("claude", `echo $$ >pid; ${SUCCEED}; exec sleep 600`);
  box.config(job({ prompt: "go" }));

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success", cost_usd: 0.0004 });
  expect(isAlive(box.read("pid"))).toBe(false);
});

scenario("a run ends with its process, and so does what it left holding stdout", async (box) => {
  box.script("claude", `sleep 600 & echo $! >pid; ${SUCCEED}`);
  box.config(job({ prompt: "go" }));

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success" });
  expect(isAlive(box.read("pid"))).toBe(false);
});

scenario(
  "a timeout ends the agent's children, in its group or not, and run exits 124",
  async (box) => {
    box.script("claude", "sleep 600 & echo $! >child; setsid sleep 600 & echo $! >escaped; wait");
    box.config(job({ prompt: "go", timeout: "2s" }));

    expect(await box.run(["run", "job"])).toMatchObject({ code: 124 });
    expect(["child", "escaped"].map((file) => isAlive(box.read(file)))).toEqual([false, false]);
  },
  { skip: !Bun.which("setsid") },
);

scenario("a missing agent, interpreter or workdir is named for what it is, and serve lives on", async (box) => {
  box.write("bin/codex", "#!/usr/bin/env no-such-node\n", 0o755);
  box.config(
    harnesses({
      agent: { harness: "claude-code", prompt: "go" },
      interpreter: { harness: "codex", prompt: "go" },
      workdir: { command: ["true"], workdir: "~/gone" },
    }),
  );
  await box.serve();

  const runs = await Promise.all(
    ["agent", "interpreter", "workdir"].map((name) => box.json(["trigger", name, "--wait"])),
  );

  // Deno puts a folder of its own in front.
  const { path } = (await box.api("GET", "/v1/status")).body;
  expect(path).toEndWith(box.env.PATH);
  expect(runs).toMatchObject(
    [
      `"claude" was not found on PATH (${path})`,
      `${box.bin}/codex needs the interpreter "no-such-node", which was not found on PATH (${path})`,
      `workdir does not exist or is not a folder: ${box.path("gone")}`,
    ].map((message) => ({ outcome: "failed", reason: "spawn", message })),
  );
  expect(await box.run(["daemon", "status"])).toMatchObject({ code: 0 });
});

scenario("the child's environment is the inherited one less unset_env, then env_file, then env", async (box) => {
  box.stub("tool", "");
  box.write("work/a.env", "FILE=a\nLATER=a\nTABLE=a\n");
  box.write("work/b.env", "LATER=b\n");
  const env_file = ["~/work/a.env", "~/work/missing.env", "~/work/b.env"];
  box.config(job({ command: ["tool"], workdir: "~/work", env_file, env: { TABLE: "env" }, unset_env: ["GONE"] }));

  const { code, stderr } = await box.run(["run", "job"], { env: { KEPT: "shell", FILE: "shell", GONE: "shell" } });

  expect([code, stderr]).toEqual([0, expect.stringContaining("env_file does not exist")]);
  const [{ env }] = box.calls("tool");
  expect(env).toMatchObject({ KEPT: "shell", FILE: "a", LATER: "b", TABLE: "env", PWD: box.path("work") });
  expect(env).toMatchObject({ HARNESS_NAME: "job", HARNESS_RUN_ID: "1", HARNESS_RUN_TRIGGER: "manual" });
  expect(env).not.toHaveProperty("GONE");
});

scenario("by default a run is skipped while another process runs the harness, and exits 75", async (box) => {
  box.config(job({ command: GATED }));
  const first = box.start(["run", "job"]);
  await box.untilPid("pid.1");

  expect(await box.run(["run", "job"])).toMatchObject({ code: 75 });
  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "skipped", reason: "overlap", count: 2 });

  box.write("go", "");
  expect(await first.done).toMatchObject({ code: 0 });
});

scenario("on_overlap = queue holds one run, which starts when the last has ended", async (box) => {
  box.config(job({ command: GATED, on_overlap: "queue" }));
  await box.serve();
  const outcomes = [];
  while (outcomes.length < 3) outcomes.push((await box.api("POST", "/v1/harnesses/job/trigger")).body.outcome);
  expect(outcomes).toEqual(["running", "queued", "skipped"]);

  box.write("go", "");

  const second = await box.untilRun("job", (run) => run.id === 2 && run.outcome === "success");
  const first = await box.untilRun("job", (run) => run.id === 1);
  expect(Date.parse(second.started_at)).toBeGreaterThanOrEqual(Date.parse(first.ended_at));
});

scenario("on_overlap = replace ends the last run before the new one starts", async (box) => {
  box.config(job({ command: GATED, on_overlap: "replace" }));
  const first = box.start(["run", "job", "--json"]);
  const pid = await box.untilPid("pid.1");

  box.start(["run", "job"]);
  await box.untilPid("pid.2");

  expect(isAlive(pid)).toBe(false);
  expect(await first.done).toMatchObject({ code: 130 });
  expect(JSON.parse(first.stdout)).toMatchObject({ outcome: "cancelled", reason: "replaced" });
});

scenario("a run whose watcher and agent were both killed does not block the next", async (box) => {
  box.config(job({ command: GATED }));
  const first = box.start(["run", "job"]);
  await box.untilPid("pid.1");
  const { pid } = await box.json(["describe", "job"]);
  first.kill("SIGKILL");
  await first.done;
  process.kill(-pid, "SIGKILL");
  await until("the agent is gone", () => !isAlive(pid));
  box.write("go", "");

  await box.run(["run", "job"]);

  expect(await box.json(["runs"])).toMatchObject([{ outcome: "success" }, { outcome: "interrupted", reason: "lost" }]);
});

scenario("keep_runs bounds the folders, and the records stay", async (box) => {
  box.config(job({ command: ["echo", "run {run_id}"], keep_runs: 2 }));

  for (let count = 0; count < 3; count++) await box.run(["run", "job"]);

  expect(readdirSync(`${box.state}/runs`).sort()).toEqual(["2", "3"]);
  expect((await box.json(["runs"])).map((run) => run.answer)).toEqual(["run 3", "run 2", "run 1"]);
  expect((await box.run(["logs", "job", "--run", "1"])).stderr).toContain("no longer kept");
});

scenario("state is private whatever the umask, and the agent keeps the user's umask", async (box) => {
  box.config(job({ command: ["sh", "-c", "umask"], prompt: "go" }));
  await box.serve([], { program: ["sh", "-c", 'umask 000; exec "$@"', "sh", ...HARNESS] });

  expect(await box.json(["trigger", "job", "--wait"])).toMatchObject({ answer: "0000" });

  const entries = ["", ...readdirSync(box.state, { recursive: true })];
  const isPrivate = (stats) => (stats.mode & 0o777) === (stats.isDirectory() ? 0o700 : 0o600);
  expect(entries).toEqual(expect.arrayContaining(["serve.sock", "runs/1/prompt.md"]));
  expect(entries.filter((entry) => !isPrivate(statSync(`${box.state}/${entry}`)))).toEqual([]);
});
