/** Whom a cost cap counts, and at what price. */
import { expect } from "bun:test";
import { prints } from "../support/night.ts";
import { scenario } from "../support/sandbox.ts";
import { job } from "../support/toml.ts";

const usage = { input_tokens: 100_000, output_tokens: 0 };
const STREAMS = {
  codex: [
    { type: "item.completed", item: { type: "agent_message", text: "done" } },
    { type: "turn.completed", usage },
  ],
  gemini: [
    { type: "message", role: "assistant", content: "done" },
    { type: "result", status: "success", stats: usage },
  ],
  qwen: [{ type: "result", result: "done", usage }],
  opencode: [
    { type: "text", part: { text: "done" } },
    { type: "step_finish", part: { reason: "stop", cost: 0, tokens: { input: 100_000, output: 0 } } },
  ],
  pi: [
    {
      type: "message_end",
      message: {
        role: "assistant",
        content: [{ type: "text", text: "done" }],
        usage: { input: 100_000, cost: { total: 0 } },
      },
    },
    { type: "agent_end" },
  ],
};
const oauth = { openai: { type: "oauth" }, anthropic: { type: "api" } };
const authType = (selectedType) => ({ security: { auth: { selectedType } } });
const LOGINS = {
  codex: [".codex/auth.json", { auth_mode: "chatgpt", tokens: {} }],
  gemini: [".gemini/settings.json", authType("oauth-personal")],
  qwen: [".qwen/settings.json", authType("qwen-oauth")],
  opencode: [".local/share/opencode/auth.json", oauth],
  pi: [".pi/agent/auth.json", oauth],
};

/** What a run of 100,000 tokens is booked at. */
async function costOf(box, harness, keys, env = {}) {
  box.stub(harness, prints(...STREAMS[harness]));
  box.config(job({ harness, prompt: "go", daily_cost_usd: 1000, ...keys }));
  const run = await box.json(["run", "job"], { env });
  expect(run).toMatchObject({ outcome: "success" });
  return run.cost_usd;
}

for (const [cli, [path, login]] of Object.entries(LOGINS))
  scenario(`a cap counts ${cli} on a model with no price, unless it is on a subscription`, async (box) => {
    const model = cli === "opencode" || cli === "pi" ? "openai/gpt-99" : undefined;

    expect(await costOf(box, cli, { model })).toBeGreaterThan(0.1);
    box.write(path, JSON.stringify(login));
    expect(await costOf(box, cli, { model })).toBeNull();
  });

scenario("codex on its default model uses up a daily cap, at the price of the dearest current GPT", async (box) => {
  // $10 for a million tokens in.
  expect(await costOf(box, "codex", { daily_cost_usd: 1 })).toBe(1);

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "skipped", reason: "budget" });
});

scenario("a known model has its own price, and with no cap an unknown one has none", async (box) => {
  const uncapped = { daily_cost_usd: undefined };

  expect(await costOf(box, "codex", { model: "gpt-5", ...uncapped })).toBe(0.125);
  expect(await costOf(box, "codex", { model: "gpt-99", ...uncapped })).toBeNull();
  expect(await costOf(box, "codex", { model: "gpt-99", max_cost_usd: 99, ...uncapped })).toBe(1);
  expect(await costOf(box, "codex", { model: "gpt-6.3-astra" })).toBe(1);
  expect(await costOf(box, "codex", { model: "gpt-99-pro" })).toBe(15);
  expect(await costOf(box, "opencode", { model: "openai/gpt-5" })).toBe(0.125);
  expect(await costOf(box, "opencode", { model: "ollama/my-model" })).toBeNull();
  expect(await costOf(box, "opencode", { model: "gateway/gpt-5" })).toBe(0.125);
  // Google sells dearer models than its own.
  expect(await costOf(box, "gemini", { model: "gemini-99" })).toBeLessThan(1);
});

scenario("a login does not exempt an agent that has a key, another provider or another folder", async (box) => {
  for (const [path, login] of Object.values(LOGINS)) box.write(path, JSON.stringify(login));

  expect(await costOf(box, "codex", {}, { CODEX_API_KEY: "dummy" })).toBe(1);
  expect(await costOf(box, "codex", { unset_env: ["CODEX_API_KEY"] }, { CODEX_API_KEY: "dummy" })).toBeNull();
  expect(await costOf(box, "codex", { env: { CODEX_HOME: box.path("other") } })).toBe(1);
  expect(await costOf(box, "opencode", { model: "anthropic/claude-99" })).toBe(1.5);
  box.write(".codex/config.toml", 'model_provider = "azure"');
  expect(await costOf(box, "codex", {})).toBe(1);
});

scenario("claude that times out on a model with no price is counted, unless it is on a subscription", async (box) => {
  const turn = { type: "assistant", message: { id: "a", model: "claude-sonnet-99", usage, content: [] } };
  box.stub("claude", `${prints(turn)}\nsleep 600`);
  box.config(job({ harness: "claude-code", prompt: "go", timeout: "2s", daily_cost_usd: 10 }));

  expect(await box.json(["run", "job"])).toMatchObject({ reason: "timeout", cost_usd: 1.5, cost_estimated: true });
  box.write(".claude/.credentials.json", '{"claudeAiOauth": {}}');
  expect(await box.json(["run", "job"])).toMatchObject({ reason: "timeout", cost_usd: null });
});
