import { expect } from "bun:test";
import { add, backlog } from "../support/backlog.ts";
import { alerts, atGate, claude, end, GATE, history, notify, prints, result } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { scenario, streamFixture } from "../support/sandbox.ts";
import { passTime } from "../support/store.ts";
import { until } from "../support/wait.ts";

const IN_AN_HOUR = Math.round(Date.now() / 1000) + 3600;
const limit = (info = { resetsAt: IN_AN_HOUR }) =>
  `${prints(
    { type: "rate_limit_event", rate_limit_info: { status: "rejected", ...info } },
    result("You've hit your limit", { is_error: true }),
  )}; exit 1`;
const CODEX = 'fallback = { harness = "codex", model = "big" }';
const states = async (box) => Object.fromEntries((await box.json(["list"])).map(({ name, state }) => [name, state]));

scenario("a fallback finishes the same run, the limit still holds other jobs, and nothing is redone", async (box) => {
  box.stub("claude", `echo half >work; ${limit()}`);
  box.stub("codex", `cp work seen; cat '${streamFixture("codex-success")}'`);
  box.config(notify() + claude("job", CODEX) + claude("other"));

  expect(await box.json(["run", "job"])).toMatchObject({
    outcome: "success",
    agent: "codex",
    model: "big",
    message: "claude-code met a usage limit, so codex (big) took over",
  });
  expect(box.read("seen")).toBe("half\n");
  expect(await states(box)).toEqual({ job: "idle", other: "held" });
  expect(alerts(box)).toMatchObject([{ event: "held", summary: expect.stringContaining("codex (big) took over") }]);
  const output = async (...args) => (await box.run(args)).stdout;
  expect(await output("logs", "job")).toMatch(/! You've hit your limit\n── codex/);
  expect(await output("digest")).toMatch(/! job partly held.*! other held by.*✓ job .*codex \(big\) took over/s);
  expect(await output("describe", "job")).toMatch(/partly held +claude-code until/);
  expect(await output("describe", "other")).not.toContain("partly");

  expect(await box.json(["run", "job"])).toMatchObject({ message: expect.stringContaining("claude-code is held") });
  expect(box.calls("claude")).toHaveLength(1);
  expect((await states(box)).other).toBe("held");
  expect(await output("doctor")).toMatch(/job is partly held by a usage limit: claude-code until .*\n.*resume job/);

  passTime(box, "2h");
  await box.serve();
  await box.run(["reload"]);
  expect(await history(box)).toHaveLength(2);
});

scenario("a harness is held only when all its agents are, and is released with the first that is free", async (box) => {
  box.stub("claude", limit());
  const limited = prints({ type: "turn.failed", error: { message: "You've hit your usage limit. Try again later." } });
  box.stub("codex", `[ -e mended ] && exec cat '${streamFixture("codex-success")}'; ${limited}`);
  box.config(claude("job", CODEX));

  expect(await box.json(["run", "job"])).toMatchObject({ reason: "usage_limit", agent: "codex" });
  expect(await states(box)).toEqual({ job: "held" });

  box.write("mended", "");
  // Past the end of codex's hold, and short of claude's.
  passTime(box, "20m");
  await box.serve();
  expect(await box.untilRun("job", (run) => run.trigger === "release" && run.ended_at)).toMatchObject({
    outcome: "success",
    agent: "codex",
  });
  expect(box.calls("claude")).toHaveLength(1);
});

scenario("fallbacks take over in turn, a lost login is alerted, and another failure goes to none", async (box) => {
  box.replay("claude", "claude-401", 1);
  box.stub("codex", "echo broken >&2; exit 3");
  box.replay("pi", "pi-success");
  box.config(notify() + claude("job", 'fallback = [{ harness = "codex" }, { harness = "pi" }]'));

  expect(await box.json(["run", "job"])).toMatchObject({ reason: "exit", agent: "codex" });
  expect(box.calls("pi")).toEqual([]);
  expect(alerts(box)).toMatchObject([
    { reason: "needs_login", next: "log in again with: claude auth login" },
    { reason: "exit" },
  ]);
});

for (const [rateLimitType, scope, successor] of [
  ["five_hour", "the whole account", "big"],
  ["seven_day_opus", "one model", "sonnet"],
]) {
  scenario(`a limit on ${scope} goes to the first fallback that it does not cover`, async (box) => {
    box.stub(
      "claude",
      `case "$*" in *opus*) ${limit({ resetsAt: IN_AN_HOUR, rateLimitType })};; esac\n${prints(result("ok"))}`,
    );
    box.replay("codex", "codex-success");
    const fallbacks = '[{ harness = "claude-code", model = "sonnet" }, { harness = "codex", model = "big" }]';
    box.config(claude("job", 'model = "opus"', `fallback = ${fallbacks}`));

    expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success", model: successor });
    expect(box.calls("claude").length + box.calls("codex").length).toBe(2);
  });
}

scenario("a fallback that is at work when serve is killed is adopted, though the hold has gone", async (box) => {
  box.stub("claude", limit());
  box.stub("codex", `${GATE}; cat '${streamFixture("codex-success")}'`);
  box.config(claude("job", CODEX, "enabled = true"));
  const serve = await box.serve();
  await atGate(box);
  await end(serve, "SIGKILL");
  await box.run(["resume", "job"]);
  box.config(claude("job", CODEX));

  await box.serve();
  box.write("go", "");

  expect(await box.untilRun("job")).toMatchObject({ id: 1, outcome: "success", agent: "codex" });
  expect([box.calls("claude").length, box.calls("codex").length]).toEqual([1, 1]);
});

scenario("a loop's role has a fallback of its own, and the run's agent stays the implementer", async (box) => {
  new Repository(box);
  box.stub("claude", limit());
  box.stub("work", "echo fixed >src/app.txt; echo edited");
  box.stub("judge", `echo '{"verdict": "pass", "reason": "fine"}'`);
  box.config(`[harness.goal]\ncommand = ["work"]\nprompt = "go"\nworkdir = "~/repo"
loop.verify = { harness = "claude-code", fallback = { command = ["judge"] } }`);

  expect(await box.json(["run", "goal"])).toMatchObject({ outcome: "success", agent: "command", answer: "edited" });
  expect(box.calls("judge")[0].stdin).toContain("## Goal");
});

scenario("a limit on one model holds that model alone, and an alias that met it too", async (box) => {
  box.stub("claude", limit({ resetsAt: IN_AN_HOUR, rateLimitType: "seven_day_opus" }));
  const models = { opus: "claude-opus-5", also: "opus", haiku: "claude-haiku-4-5", alias: "best" };
  box.config(
    Object.entries(models)
      .map(([name, model]) => claude(name, `model = "${model}"`))
      .join(""),
  );

  await box.run(["run", "opus"]);
  expect(await states(box)).toEqual({ opus: "held", also: "held", haiku: "idle", alias: "idle" });
  await box.run(["run", "alias"]);
  expect(await states(box)).toMatchObject({ haiku: "idle", alias: "held" });
});

scenario("quota_group says who is held together, and quota_backoff for how long", async (box) => {
  box.stub("claude", limit({}));
  const backoff = ['quota_backoff = "2h"', 'quota_backoff_max = "3h"'];
  box.config(
    claude("job", 'quota_group = "team"', ...backoff) +
      claude("mate", 'quota_group = "team"', 'env = { OTHER = "1" }') +
      claude("alone"),
  );
  const hours = async () =>
    Math.round((Date.parse((await box.json(["describe", "job"])).held_until) - Date.now()) / 3.6e6);

  await box.run(["run", "job"]);
  expect(await states(box)).toEqual({ job: "held", mate: "held", alone: "idle" });
  expect(await hours()).toBe(2);
  passTime(box, "2h");
  await box.run(["run", "job"]);
  expect(await hours()).toBe(3);
});

scenario("a run that loses its login beside another run of the same CLI is tried once more", async (box) => {
  const lose = `cat '${streamFixture("claude-401")}'; exit 1`;
  box.stub("claude", `if [ $HARNESS_NAME = loser ]; then ${lose}; fi; ${GATE}\n${prints(result("fine"))}`);
  box.config(claude("winner") + claude("loser", "retries = 3", "retry_delay = 0"));
  box.start(["run", "winner"]);
  await atGate(box);
  await until("its agent is recorded", async () => (await history(box))[0].agent);

  expect(await box.json(["run", "loser"])).toMatchObject({ reason: "needs_login", attempt: 2 });
});

for (const [keys, complaint] of [
  ['fallback = { harness = "claude-code" }', "the same agent again"],
  ['fallback = { harness = "codex", prompt = "x" }', 'unknown key "prompt"'],
  ['fallback = "codex"', "must be a table, or a list of tables"],
  ['allowed_tools = ["Read"]\nfallback = { harness = "crush" }', "allowed_tools"],
]) {
  scenario(`${keys.replace("\n", " with ")} is a load error`, async (box) => {
    box.config(claude("job", keys));

    const { code, stderr } = await box.run(["validate"]);

    expect(code).toBe(2);
    expect(stderr).toContain(complaint);
  });
}

scenario(
  "a fallback that takes over a reply gets the earlier run's data, and the run says that it is fresh",
  async (box) => {
    box.stub("claude", `[ -e ~/limited ] || exec cat '${streamFixture("claude-success")}'\n${limit()}`);
    box.replay("codex", "codex-success");
    box.config(claude("job", CODEX, 'context = ["sh", "-c", "[ -e limited ] || echo ISSUE-42"]'));
    await box.run(["run", "job"]);
    box.write("limited", "");

    const run = await box.json(["reply", "1", "why?"]);

    expect(run).toMatchObject({ outcome: "success", message: expect.stringContaining("no session could be resumed") });
    const [{ argv, stdin }] = box.calls("codex");
    expect(argv.join(" ") + stdin).toMatch(/ISSUE-42.*why\?/s);
  },
);

scenario(
  "when the first agent is free again by the time that its fallback meets a limit, the release starts at once",
  async (box) => {
    const limited = prints({
      type: "turn.failed",
      error: { message: "You've hit your usage limit. Try again later." },
    });
    box.stub("claude", `[ -e go ] && exec cat '${streamFixture("claude-success")}'\n${limit()}`);
    box.stub("codex", `${GATE}; ${limited}; exit 1`);
    box.config(claude("job", CODEX));
    await box.serve();
    await box.run(["trigger", "job"]);
    await atGate(box);

    await box.run(["resume", "job"]);
    box.write("go", "");

    expect(await box.untilRun("job", (run) => run.id === 2 && run.ended_at)).toMatchObject({
      trigger: "release",
      outcome: "success",
      agent: "claude-code",
    });
  },
);

/** How each real CLI ends on a 5xx whose body says nothing of its kind. */
const LATER = "Come back later.";
const OUTAGES = {
  claude: `${prints(result(`API Error: 529 ${LATER}`, { is_error: true, api_error_status: 529 }))}; exit 1`,
  codex: `${prints({ type: "turn.failed", error: { message: `unexpected status 502 Bad Gateway: ${LATER}` } })}; exit 1`,
  opencode: `${prints({ type: "error", error: { name: "APIError", data: { message: LATER, statusCode: 503 } } })}; exit 1`,
  gemini: `${prints({ type: "result", status: "error", error: { message: `[API Error: ${LATER}]` } })}; exit 247`,
  copilot: `${prints({ type: "session.error", data: { errorType: "query", message: LATER, statusCode: 503 } })}; exit 1`,
  qwen: `echo 'Retrying in 120s (attempt 2/10): [API Error: 503 ${LATER}]' >&2; sleep 600`,
  crush: `echo 'Agent processing failed: service unavailable: ${LATER}' >&2; exit 1`,
};

for (const [cli, script] of Object.entries(OUTAGES))
  scenario(`a fallback takes over from ${cli} in an outage, which holds nothing and alerts nobody`, async (box) => {
    const kind = cli === "claude" ? "claude-code" : cli;
    box.stub(cli, script);
    box.replay("pi", "pi-success");
    box.config(`${notify()}[harness.job]\nharness = "${kind}"\nprompt = "go"\nfallback = { harness = "pi" }\n`);

    const message = `${kind} met an outage, so pi took over`;
    expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success", agent: "pi", message });
    expect(await box.json(["run", "job"])).toMatchObject({ message });
    expect(alerts(box)).toEqual([]);
  });

scenario("an outage with no agent left is an error that is retried, and a 400 is no outage", async (box) => {
  box.stub("claude", OUTAGES.claude);
  box.stub("codex", OUTAGES.codex);
  box.config(claude("job", CODEX, "retries = 1", 'retry_delay = "1s"'));

  expect(await box.json(["run", "job"])).toMatchObject({ reason: "agent_error", agent: "codex", attempt: 2 });
  expect(await states(box)).not.toEqual({ job: "held" });

  box.stub("claude", `${prints(result("the tool is overloaded", { is_error: true, api_error_status: 400 }))}; exit 1`);
  expect(await box.json(["run", "job"])).toMatchObject({ reason: "agent_error", agent: "claude-code" });
});

scenario("when a fallback takes over an added task, the next task leaves the limited agent alone", async (box) => {
  backlog(box, { tasks: [CODEX, notify()] });
  box.stub("claude", limit());
  box.replay("codex", "codex-success");
  for (const text of ["One", "Two"]) await add(box, text);

  await box.serve();
  await until("both tasks end", async () => (await history(box)).filter((run) => run.ended_at).length === 2);

  expect((await history(box)).map((run) => [run.outcome, run.agent])).toEqual(Array(2).fill(["success", "codex"]));
  expect(box.calls("claude")).toHaveLength(1);
  await until("the alert", () => alerts(box).some(({ event }) => event === "held"));
});
