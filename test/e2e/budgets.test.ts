import { expect } from "bun:test";
import { alerts, atGate, claude, end, GATE, history, notify, prints, result, shell } from "../support/night.ts";
import { scenario } from "../support/sandbox.ts";
import { passTime } from "../support/store.ts";
import { isAlive, until } from "../support/wait.ts";

const costing = (usd) => prints(result("done", { total_cost_usd: usd }));
const spendingTurn = prints({ type: "step_start" }, { type: "step_finish", part: { reason: "tool-calls", cost: 0.4 } });
const budgetOf = ({ argv }) => argv[argv.indexOf("--max-budget-usd") + 1];

for (const cap of ["max_cost_usd", "daily_cost_usd"]) {
  scenario(`${cap} stops a run as soon as its stream shows the cap passed`, async (box) => {
    box.stub("opencode", `echo $$ >started; for _ in 1 2 3; do\n${spendingTurn}\ndone; sleep 600`);
    box.config(`${notify()}[harness.job]\nharness = "opencode"\nprompt = "go"\nretries = 1\n${cap} = 1\n`);

    const run = await box.json(["run", "job"]);

    expect(run).toMatchObject({ reason: "budget", cost_usd: 1.2, message: `stopped on passing ${cap} of $1.00` });
    expect(isAlive(await atGate(box))).toBe(false);
    expect(alerts(box)).toMatchObject([{ event: "budget" }]);
  });
}

scenario("a daily cap tells claude what is left, then refuses even a manual run until the next day", async (box) => {
  box.stub("claude", costing(0.6));
  box.config(notify() + claude("job", "daily_cost_usd = 1", "max_cost_usd = 0.9") + claude("other"));
  const codes = [];

  for (const name of ["job", "job", "job", "job", "other"]) codes.push((await box.run(["run", name])).code);

  expect(codes).toEqual([0, 0, 75, 75, 0]);
  expect(box.calls("claude").slice(0, 2).map(budgetOf)).toEqual(["0.9", "0.4"]);
  expect(alerts(box)).toMatchObject([{ event: "budget", summary: expect.stringContaining("daily_cost_usd of $1.00") }]);
  passTime(box, "1d");
  expect((await box.run(["run", "job"])).code).toBe(0);
});

scenario("the overall cap counts every vendor, by the price table where a CLI reports only tokens", async (box) => {
  box.stub("claude", costing(0.5));
  const usage = { input_tokens: 100_000, output_tokens: 30_000 };
  box.stub(
    "codex",
    prints(
      { type: "item.completed", item: { type: "agent_message", text: "done" } },
      { type: "turn.completed", usage },
    ),
  );
  const codex = (name) => `[harness.${name}]\nharness = "codex"\nprompt = "go"\nmodel = "${name}"\n`;
  const budget = "[budget]\ndaily_cost_usd = 1\nprices.priced = { input_per_mtok = 2, output_per_mtok = 10 }\n";
  box.config(budget + claude("job") + codex("priced") + codex("unpriced"));
  // On a subscription, only a price of the user's own counts.
  box.write(".codex/auth.json", '{"tokens": {}}');

  for (const name of ["unpriced", "priced", "job", "job"]) await box.run(["run", name]);

  expect(await history(box)).toMatchObject([
    { outcome: "success", cost_usd: null, tokens: { input: 100_000, output: 30_000 } },
    { outcome: "success", cost_usd: 0.5 },
    { outcome: "success", cost_usd: 0.5 },
    { outcome: "skipped", reason: "budget", message: "[budget] daily_cost_usd of $1.00 is used up for today" },
  ]);
});

scenario("runs past max_concurrent start in order of arrival, whichever process they belong to", async (box) => {
  const job = (name) => shell(name, `${GATE}; echo ${name} >>order`);
  box.config(`[budget]\nmax_concurrent = 1\n${["a", "b", "c", "d"].map(job).join("")}`);
  await box.serve();

  for (const name of ["c", "d"]) await box.run(["trigger", name]);
  const byHand = box.start(["run", "a"]);
  await until("it says that it is queued", () => byHand.stderr.includes("queued"));
  await box.run(["trigger", "b"]);
  expect((await history(box)).map((run) => run.outcome)).toEqual(["running", "queued", "queued", "queued"]);
  box.write("go", "");

  await box.untilRun("b");
  expect(box.read("order")).toBe("c\nd\na\nb\n");
});

scenario("a queued run does not start once the run ahead has used up the day's budget", async (box) => {
  box.stub("claude", `${GATE}\n${costing(2)}`);
  box.config(`[budget]\nmax_concurrent = 1\ndaily_cost_usd = 1\n${claude("first")}${claude("second")}`);
  await box.serve();

  for (const name of ["first", "second"]) await box.run(["trigger", name]);
  box.write("go", "");

  expect(await box.untilRun("second")).toMatchObject({ outcome: "skipped", reason: "budget", started_at: null });
});

scenario("an API key that is merely inherited is named before the run, and unset_env withholds it", async (box) => {
  box.replay("claude", "claude-success");
  box.config(claude("inherits") + claude("withholds", 'unset_env = ["ANTHROPIC_API_KEY"]'));
  const options = { env: { ANTHROPIC_API_KEY: "dummy-key-value" } };

  const inherits = await box.run(["run", "inherits"], options);
  const withholds = await box.run(["run", "withholds"], options);
  const serve = await end(await box.serve([], options));

  for (const { stdout, stderr } of [inherits, serve]) {
    expect(stdout + stderr).toContain("ANTHROPIC_API_KEY is inherited");
    expect(stdout + stderr).not.toContain("dummy-key-value");
  }
  expect(withholds.stderr).toBe("");
  expect(box.calls("claude").map((call) => call.env.ANTHROPIC_API_KEY)).toEqual(["dummy-key-value", undefined]);
});

scenario("an event whose cap is used up before its agent starts goes back to its place", async (box) => {
  box.stub("claude", costing(1));
  const next = claude("next", 'after = "first"', `context = ["sh", "-c", "${GATE}; cat"]`);
  box.config(`[budget]\ndaily_cost_usd = 1\n${shell("first", "echo news")}${next}${claude("other")}`);
  await box.serve();
  await box.run(["trigger", "first"]);
  await atGate(box);

  await box.run(["run", "other"]);
  box.write("go", "");

  await box.untilRun("next", (run) => run.message?.startsWith("waiting: [budget] daily_cost_usd"));
  passTime(box, "1d");
  await box.untilRun("next", (run) => run.outcome === "success");
  expect(await history(box, "next")).toMatchObject([{ outcome: "skipped", reason: "budget" }, { trigger: "release" }]);
  expect(box.calls("claude").at(-1).stdin).toContain("news");
});

scenario("an event's retry that finds the cap used up waits again as the same attempt", async (box) => {
  box.stub("claude", `if [ $HARNESS_NAME = other ]; then ${costing(1)}; else touch ~/failed; exit 1; fi`);
  const precondition = `precondition = "if [ -e failed ]; then ${GATE}; fi"`;
  const next = claude("next", 'after = "first"', "retries = 1", "retry_delay = 0", precondition);
  box.config(`[budget]\ndaily_cost_usd = 1\n${shell("first", "echo news")}${next}${claude("other")}`);
  await box.serve();
  await box.run(["trigger", "first"]);
  await atGate(box);

  await box.run(["run", "other"]);
  box.write("go", "");

  const { id } = await box.untilRun("next", (run) => run.message?.startsWith("waiting:"));
  expect(await box.json(["describe", "next"])).toMatchObject({ consecutive_failures: 0 });
  passTime(box, "1d");
  await box.untilRun("next", (run) => run.id === id && run.ended_at);
  expect((await history(box, "next")).map((run) => `${run.attempt} ${run.outcome}`)).toEqual([
    "1 failed",
    "2 skipped",
    "2 failed",
  ]);
  expect(await box.json(["describe", "next"])).toMatchObject({ consecutive_failures: 1 });
});
