import { expect } from "bun:test";
import { existsSync } from "node:fs";
import expected from "../fixtures/streams/expected.json";
import { prints, result } from "../support/night.ts";
import { replayScript, scenario, streamFixture } from "../support/sandbox.ts";
import { job } from "../support/toml.ts";

const HOUR = 3_600_000;

for (const [stream, { exit, outcome, reason, answer = "MOCK_FINAL_ANSWER", ...more }] of Object.entries(expected)) {
  scenario(`the recorded stream ${stream} is judged ${reason ?? outcome}`, async (box) => {
    const cli = stream.split("-")[0];
    box.replay(cli, stream, exit);
    box.write("mcp.json", JSON.stringify({ mcpServers: { words: { command: "false" } } }));
    const mcp = stream.endsWith("dead-server") && { mcp_config: "~/mcp.json" };
    box.config(job({ harness: cli === "claude" ? "claude-code" : cli, prompt: "go", ...mcp }));

    const run = await box.json(["run", "job"]);

    const said = outcome === "success" && { answer, session_id: expect.any(String) };
    // A dead server may end the run before the CLI does.
    expect(run).toMatchObject({ outcome, reason, ...(!mcp && { exit_code: exit }), ...said, ...more });
  });
}

const claude = { harness: "claude-code", prompt: "go" };
const message = (id, usage, content = []) => ({
  type: "assistant",
  message: { id, model: "claude-opus-5", content, usage },
});
const heldFor = async (box) => Date.parse((await box.json(["describe", "job"])).held_until) - Date.now();

scenario("claude that exits with a background task still running has not succeeded", async (box) => {
  box.script("claude", `head -n 7 '${streamFixture("claude-background-task")}'`);
  box.config(job(claude));

  expect(await box.json(["run", "job"])).toMatchObject({
    reason: "truncated",
    message: "it exited while waiting for the background task “x”",
  });
});

scenario("claude's results after background work are not counted twice", async (box) => {
  box.replay("claude", "claude-background-task");
  box.config(job(claude));

  expect(await box.json(["run", "job"])).toMatchObject({ cost_usd: 0.003, tokens: { input: 300, output: 60 } });
});

scenario("a claude message counts once, however its blocks and a subagent's interleave", async (box) => {
  const start = { input_tokens: 10, cache_read_input_tokens: 1000, output_tokens: 1 };
  const delta = { type: "message_delta", usage: { output_tokens: 500 } };
  box.script(
    "claude",
    `${prints(
      message("main", start),
      { ...message("sub", { input_tokens: 7, output_tokens: 3 }), parent_tool_use_id: "call" },
      message("main", start),
      { type: "stream_event", event: delta, api_message_id: "main" },
    )}\nexit 1`,
  );
  box.config(
    `${job(claude)}\n[budget.prices.claude-opus-5]\ninput_per_mtok = 1000\noutput_per_mtok = 2000\ncache_read_per_mtok = 100\n`,
  );

  expect(await box.json(["run", "job"])).toMatchObject({
    tokens: { input: 1017, output: 503 },
    cost_usd: 1.123,
    cost_estimated: true,
  });
});

scenario("a claude that reports only its session's total is charged for each run's part of it", async (box) => {
  const line = JSON.stringify(result("Done.", { session_id: "s", total_cost_usd: "TOTAL" }));
  box.script("claude", `echo '${line.replace('"TOTAL"', "'$HARNESS_RUN_ID'")}'`);
  box.config(job({ ...claude, extra_args: ["--continue"] }));

  for (let run = 0; run < 3; run++) expect(await box.json(["run", "job"])).toMatchObject({ cost_usd: 1 });
});

scenario("gemini's fault is kept when it comes on the line before its result", async (box) => {
  const fault = { type: "error", severity: "error", message: "The response was blocked for safety." };
  box.script("gemini", prints({ type: "init" }, fault, { type: "result", status: "error" }));
  box.config(job({ harness: "gemini", prompt: "go" }));

  expect(await box.json(["run", "job"])).toMatchObject({ reason: "agent_error", message: fault.message });
});

const RESETS = "You've hit your limit · resets in 5 hours";
const SAYS = {
  "claude-code": prints(result(RESETS, { is_error: true })),
  crush: `echo "${RESETS}" >&2; exit 1`,
};

for (const [harness, script] of Object.entries(SAYS)) {
  scenario(`a limit notice of ${harness} is read before it is masked, and stored after`, async (box) => {
    box.script(harness.replace("-code", ""), script);
    box.config(job({ harness, prompt: "go", schedule: "@daily", env: { A: "hit your limit", B: "in 5 hours" } }));

    expect(await box.json(["run", "job"])).toMatchObject({
      reason: "usage_limit",
      message: expect.stringContaining("You've *** · resets ***"),
    });
    expect(await heldFor(box)).toBeWithin(4.9 * HOUR, 5.2 * HOUR);
  });
}

scenario("a time of day in a limit notice is in the agent's own zone", async (box) => {
  const reset = Math.ceil(Date.now() / HOUR + 5) * HOUR;
  const clock = new Date(reset).toLocaleTimeString("en-GB", { timeZone: "Asia/Kathmandu", timeStyle: "short" });
  box.script(
    "codex",
    prints({ type: "turn.failed", error: { message: `You’ve hit your limit. Try again at ${clock}.` } }),
  );
  box.config(job({ harness: "codex", prompt: "go", schedule: "@daily", env: { TZ: "Asia/Kathmandu" } }));

  await box.run(["run", "job"]);

  expect(Date.parse((await box.json(["describe", "job"])).held_until)).toBeWithin(reset, reset + HOUR / 6);
});

scenario("a sleep of opencode that has ended, or is not its main agent's, does not end the run", async (box) => {
  const log = (rest) => `echo 'timestamp=2026-12-26T09:02:57.976Z level=ERROR run=1 ${rest}' >&2`;
  const refusal = (who) => log(`message="stream error" id=1 ${who} error.error="Usage limit. It will reset in 3 days"`);
  const main = "small=false agent=build mode=primary";
  box.script(
    "opencode",
    [
      refusal(main),
      log(`message=stream id=1 ${main}`),
      refusal("small=true agent=title mode=primary"),
      refusal("small=false agent=general mode=subagent"),
      "sleep 30",
    ].join("\n"),
  );
  box.config(job({ harness: "opencode", prompt: "go", timeout: "3s" }));

  expect(await box.json(["run", "job"])).toMatchObject({ reason: "timeout" });
});

scenario("an answer too long for the record is whole, and masked, for the step after", async (box) => {
  const parts = ["start ", "x".repeat(20_000), " top-se", "cret-value ", "y".repeat(20_000), " end"];
  const deltas = parts.map((content) => ({ type: "message", role: "assistant", content, delta: true }));
  box.script("gemini", prints({ type: "init" }, ...deltas, { type: "result", status: "success" }));
  const check = ["sh", "-c", 'cp "$HARNESS_ANSWER_FILE" seen'];
  box.config(job({ harness: "gemini", prompt: "go", env: { TOKEN: "top-secret-value" }, check }));

  expect((await box.json(["run", "job"])).answer.length).toBeLessThanOrEqual(16_000);
  expect(box.read("seen").trim()).toBe(parts.join("").replace("top-secret-value", "***"));
});

scenario("a dead server of the user's own, which mcp_config does not name, fails nothing", async (box) => {
  box.replay("claude", "claude-dead-server");
  box.config(job(claude));

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success" });
  expect((await box.run(["logs", "job"])).stdout).toContain('the MCP server "words" did not start');
});

scenario("a dead server of mcp_config ends the run while the agent is still at work", async (box) => {
  box.script("claude", `head -n 1 '${streamFixture("claude-dead-server")}'; sleep 600`);
  box.write("mcp.json", JSON.stringify({ mcpServers: { words: { command: "false" } } }));
  box.config(job({ ...claude, mcp_config: "~/mcp.json" }));

  expect(await box.json(["run", "job"])).toMatchObject({ message: expect.stringContaining('"words"') });
});

for (const [more, reason] of [
  [{ stop_reason: "tool_use" }, "agent_error"],
  [{ stop_reason: "end_turn", terminal_reason: "hook_stopped" }, "agent_error"],
  [{ stop_reason: "a_new_reason" }, "agent_error"],
  [{ stop_reason: "max_tokens" }, "truncated"],
  [{ stop_reason: "tool_use", structured_output: { ok: true } }, null],
]) {
  scenario(`claude's result with ${JSON.stringify(more)} is judged ${reason ?? "success"}`, async (box) => {
    box.script("claude", prints(result("So far.", more)));
    box.config(job(claude));

    expect(await box.json(["run", "job"])).toMatchObject({ reason });
  });
}

scenario("qwen that sleeps on a 429 of three days is ended, and held for as long", async (box) => {
  const today = `sed 's/"event.timestamp": "[^"]*"/"event.timestamp": "${new Date().toISOString()}"/'`;
  box.script("qwen", `${replayScript("qwen-three-days").replace(/cat (\S+side') >/, `${today} $1 >`)}\nsleep 600`);
  box.config(job({ harness: "qwen", prompt: "go", schedule: "@daily" }));

  expect(await box.json(["run", "job"])).toMatchObject({ reason: "usage_limit" });
  expect(await heldFor(box)).toBeWithin(71 * HOUR, 73 * HOUR);
  expect(existsSync(`${box.state}/runs/1/journal.json`)).toBe(true);
  expect(existsSync(`${box.state}/runs/1/side`)).toBe(false);
});

scenario("copilot that stays on after its weekly limit is ended, and held until the reset", async (box) => {
  const message = "You've reached your weekly rate limit. Please wait for your limit to reset in 3 days.";
  const data = { errorType: "rate_limit", errorCode: "user_weekly_rate_limited", statusCode: 429, message };
  box.script("copilot", `${prints({ type: "session.error", data, timestamp: new Date().toISOString() })}\nsleep 600`);
  box.config(job({ harness: "copilot", prompt: "go", schedule: "@daily" }));

  expect(await box.json(["run", "job"])).toMatchObject({ reason: "usage_limit", message });
  expect(await heldFor(box)).toBeWithin(71 * HOUR, 73 * HOUR);
});

const TELEMETRY_ON = JSON.stringify({ telemetry: { enabled: true } });

for (const [harness, variable, value] of [
  ["gemini", "GEMINI_TELEMETRY_ENABLED", "true"],
  ["gemini", "GEMINI_CLI_SYSTEM_SETTINGS_PATH", "HOME/own/settings.json"],
  ["qwen", "QWEN_HOME", "HOME/own"],
  ["copilot", "OTEL_EXPORTER_OTLP_ENDPOINT", "http://localhost:4318"],
]) {
  scenario(`telemetry by ${variable} is not displaced, and the run says what it cannot know`, async (box) => {
    box.replay(harness, `${harness}-success`);
    box.write("own/settings.json", TELEMETRY_ON);
    box.config(job({ harness, prompt: "go", env: { [variable]: value.replace("HOME", box.home) } }));

    expect(await box.json(["run", "job"])).toMatchObject({
      outcome: "success",
      message: expect.stringContaining(`${harness} did not tell whether its answer was cut off`),
    });
    expect(Object.keys(box.calls(harness)[0].env).join()).not.toMatch(/_OUTFILE|_FILE_EXPORTER/);
  });
}

scenario("a harness that turns the user's own telemetry off is judged by its side file", async (box) => {
  box.replay("gemini", "gemini-filter");
  box.write(".gemini/settings.json", TELEMETRY_ON);
  box.config(job({ harness: "gemini", prompt: "go", env: { GEMINI_TELEMETRY_ENABLED: "false" } }));

  expect(await box.json(["run", "job"])).toMatchObject({ reason: "agent_error" });
});

scenario("a claude that is killed is charged the rates of a one-hour cache and of a long context", async (box) => {
  const cached = { cache_creation_input_tokens: 100_000, cache_creation: { ephemeral_1h_input_tokens: 100_000 } };
  const calls = [message("short", cached), message("long", { input_tokens: 300_000, output_tokens: 1000 })];
  for (const call of calls) call.message.model = "claude-sonnet-4-5";
  box.script("claude", `${prints(...calls)}\nexit 143`);
  box.config(job(claude));

  // In dollars a million: 6 for the cache, and past 200,000 tokens 6 for input and 22.5 for output.
  expect(await box.json(["run", "job"])).toMatchObject({ cost_usd: 2.4225, cost_estimated: true });
});
