import { expect } from "bun:test";
import { expectAccounted } from "../simulation/auditor.ts";
import { atGate, end, GATE, history, shell } from "../support/night.ts";
import { scenario } from "../support/sandbox.ts";
import { schedulePositions } from "../support/store.ts";
import { Pane, TMUX } from "../support/tmux.ts";
import { harnesses, job } from "../support/toml.ts";
import { isAlive, until } from "../support/wait.ts";

const SLEEPER = ["sh", "-c", "sleep 600 & echo $! >pid; wait"];

scenario("serve opens with what is armed, then tells of each run, and of activity only when not quiet", async (box) => {
  box.replay("claude", "claude-tool");
  const keys = { harness: "claude-code", prompt: "go", schedule: "0 9 * * 1" };
  box.config(harnesses({ calm: keys, chatty: { ...keys, quiet: false } }));
  const serve = await box.serve();

  await Promise.all(["calm", "chatty"].map((name) => box.run(["trigger", name, "--wait"])));
  expect(await box.run(["daemon", "stop"])).toMatchObject({ code: 0 });

  const { code, stdout } = await serve.done;
  expect(code).toBe(0);
  expect(stdout).toMatch(/^calm +scheduled +go +Mon 09:00 +(in \d+[dhms]|now)/m);
  expect(stdout).toMatch(/calm ▸ started[\s\S]*calm ✓ success.*\$0\.\d+.*MOCK_FINAL_ANSWER/);
  expect(stdout).toContain("chatty │ → Bash");
  expect(stdout).not.toContain("calm │");
});

scenario("each slot has exactly one account, however often list and reload come between", async (box) => {
  box.config(job({ command: ["true"], schedule: "* * * * * *" }));
  await box.serve();

  await until("four slots have passed", async () => {
    await Promise.all([box.api("GET", "/v1/harnesses"), box.api("POST", "/v1/reload")]);
    return (await box.api("GET", "/v1/harnesses/job/runs")).body.length >= 4;
  });
  await box.run(["daemon", "stop"]);

  const records = (await history(box)).map((run) => ({ ...run, dueAt: Date.parse(run.due_at) }));
  const [{ accountedTo }] = schedulePositions(box);
  const first = records[0].dueAt;
  expectAccounted(
    records,
    Array.from({ length: (accountedTo - first) / 1000 + 1 }, (_, index) => first + index * 1000),
  );
});

scenario("a distant slot does not fire early, nor a long timeout kill early, and no timer overflows", async (box) => {
  const farMonth = ((new Date().getUTCMonth() + 6) % 12) + 1;
  box.config(shell("job", GATE, `schedule = "0 0 1 ${farMonth} *"`, 'timeout = "30d"'));
  const serve = await box.serve();
  await box.run(["trigger", "job"]);
  await atGate(box);

  expect(await box.json(["runs"])).toMatchObject([{ trigger: "manual", outcome: "running" }]);
  box.write("go", "");
  await box.untilRun("job");

  expect(await box.json(["runs"])).toMatchObject([{ trigger: "manual", outcome: "success" }]);
  // The runtime warns of a timer that overflows, which then fires every millisecond.
  expect((await end(serve)).stderr).toBe("");
});

scenario("@every keeps its phase through a rewrite of the config and a restart, but not an edit", async (box) => {
  const every = (schedule, description) => box.config(job({ command: ["true"], schedule, description }));
  const described = (description) =>
    until(`serve has the description ${description}`, async () => {
      const { body } = await box.api("GET", "/v1/harnesses/job");
      return body.description === description && Date.parse(body.next_run);
    });
  every("@every 6h", "first");
  await box.serve();
  const phase = await described("first");

  every("@every 6h", "first");
  await box.api("POST", "/v1/reload");
  every("@every 6h", "second");
  expect(await described("second")).toBe(phase);

  await box.run(["daemon", "stop"]);
  await box.serve();
  expect(await described("second")).toBe(phase);

  every("@every 7h", "third");
  expect(await described("third")).toBeGreaterThan(phase + 3_600_000);
});

scenario("a second serve refuses, names the first one's pid, and disturbs nothing", async (box) => {
  box.config(job({ command: SLEEPER }));
  const first = await box.serve();
  await box.run(["trigger", "job"]);
  const pid = await box.untilPid("pid");

  const second = await box.run(["serve"]);

  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining(`pid ${first.pid}`) });
  expect(await box.json(["daemon", "status"])).toMatchObject({ serving: true, pid: first.pid, running: 1 });
  expect(isAlive(pid)).toBe(true);
});

for (const signal of ["SIGINT", "SIGTERM"]) {
  scenario(`${signal} interrupts serve's runs, and serve exits 0`, async (box) => {
    box.config(job({ command: SLEEPER, enabled: true }));
    const serve = await box.serve();
    const pid = await box.untilPid("pid");

    serve.kill(signal);

    expect(await serve.done).toMatchObject({ code: 0 });
    expect(isAlive(pid)).toBe(false);
    expect(await box.json(["runs"])).toMatchObject([
      { trigger: "autostart", outcome: "interrupted", reason: "shutdown" },
    ]);
  });
}

scenario(
  "closing serve's tmux pane interrupts the run, ends its children and frees the lock",
  async (box) => {
    box.config(job({ command: SLEEPER, enabled: true }));
    const pane = new Pane(box, ["serve"]);
    const child = await box.untilPid("pid");
    const { pid } = (await box.api("GET", "/v1/status")).body;

    pane.close();

    await until("serve has gone", () => !isAlive(pid));
    expect(isAlive(child)).toBe(false);
    expect(await box.json(["runs"])).toMatchObject([{ outcome: "interrupted", reason: "shutdown" }]);
    await box.serve();
  },
  { skip: !TMUX },
);

scenario("the control API gives what the verbs give, and refuses the rest in JSON", async (box) => {
  const name = "été #1?";
  box.config(harnesses({ [name]: { command: ["echo", "hi"], schedule: "0 0 29 2 *" } }));
  await box.serve();
  const route = `/v1/harnesses/${encodeURIComponent(name)}`;

  expect(await box.api("POST", `${route}/trigger`)).toMatchObject({ status: 200, body: { id: 1, harness: name } });
  await box.untilRun(name);

  expect((await box.api("GET", "/v1/harnesses")).body).toEqual(await box.json(["list"]));
  expect((await box.api("GET", route)).body).toEqual(await box.json(["describe", name]));
  expect((await box.api("GET", `${route}/runs`)).body).toEqual(await box.json(["runs"]));
  const refusal = (status) => ({ status, body: { error: expect.any(String) } });
  expect(await box.api("GET", "/v1/harnesses/other")).toEqual(refusal(404));
  expect(await box.api("GET", `${route}/trigger`)).toEqual(refusal(404));
  expect(await box.api("POST", "/v1/shutdown", "{oops")).toEqual(refusal(400));
});

scenario("the control API refuses a body that is over 4 MiB or is no JSON object, and serve goes on", async (box) => {
  box.config(job({ command: ["true"] }));
  await box.serve();
  const answer = (body) => box.api("POST", "/v1/shutdown", JSON.stringify(body));

  expect(await answer("x".repeat(10e6))).toEqual({ status: 413, body: { error: expect.stringContaining("4 MiB") } });
  for (const body of ["x".repeat(1e6), [], null, 1]) expect((await answer(body)).status).toBe(400);

  expect((await box.run(["trigger", "job", "--wait"])).code).toBe(0);
});

scenario(
  "serve is reachable from a state folder too deep for a socket, and on a socket of one's choice",
  async (box) => {
    box.config(job({ command: ["true"] }));
    const deep = { env: { HARNESS_STATE_DIR: box.path("deep/".repeat(30)) } };
    const [first, second] = await Promise.all([box.serve([], deep), box.serve(["--socket", "my.sock"])]);

    expect(await box.json(["daemon", "stop"], deep)).toMatchObject({ pid: first.pid });
    expect(await box.json(["daemon", "stop"], { env: { HARNESS_SOCKET: "~/my.sock" } })).toMatchObject({
      pid: second.pid,
    });
    expect(box.has("my.sock")).toBe(false);
  },
);

scenario(
  "a schedule paused by an expired login is told of once in the pane, and the digest says to log in",
  async (box) => {
    box.replay("codex", "codex-401", 1);
    box.config('[harness.job]\nharness = "codex"\nprompt = "go"\nschedule = "@every 1s"\npause_after = 1\n');
    const serve = await box.serve();

    await box.untilRun("job", (run) => run.reason === "paused" && run.count >= 3);

    expect(serve.stdout.match(/skipped \(paused\)/g)).toHaveLength(1);
    expect((await box.json(["digest"])).attention).toMatchObject([{ next: "codex login, then harness resume job" }]);
  },
);
