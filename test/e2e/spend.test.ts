import { expect } from "bun:test";
import { claude, end, GATE, prints, result, shell } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { passTime } from "../support/store.ts";
import { until } from "../support/wait.ts";

const costs = (usd) => prints(result("done", { total_cost_usd: usd, session_id: "one" }));
const turn = (id, usage, model = "claude-sonnet-4-5") => ({
  type: "assistant",
  message: { id, model, usage, content: [{ type: "tool_use", name: "Bash", input: { command: "true" } }] },
});
const codexUses = (usage) =>
  prints({ type: "item.completed", item: { type: "agent_message", text: "done" } }, { type: "turn.completed", usage });
const codex = (name, model) => `[harness.${name}]\nharness = "codex"\nprompt = "go"\nmodel = "${model}"\n`;
const LIMITED = prints(result("You've hit your limit", { is_error: true, total_cost_usd: 0.5 }));

scenario("a run that times out books an estimate of what it had used, from the built-in prices", async (box) => {
  const usage = { input_tokens: 10_000, cache_read_input_tokens: 100_000, output_tokens: 1000 };
  box.stub("claude", `${prints(turn("a", usage), turn("b", usage))}\nsleep 600`);
  box.config(claude("job", 'timeout = "2s"'));

  // $3 for a million tokens in, $0.30 from the cache, and $15 out.
  expect(await box.json(["run", "job"])).toMatchObject({ reason: "timeout", cost_usd: 0.15, cost_estimated: true });
  expect((await box.json(["describe", "job"])).cost_today_usd).toBeCloseTo(0.15);
});

scenario("the CLI's own final figure wins over the estimate, also when it is lower", async (box) => {
  box.stub("claude", `${prints(turn("a", { input_tokens: 100_000, output_tokens: 0 }))}\n${costs(0.01)}`);
  box.config(claude("job"));

  expect(await box.json(["run", "job"])).toMatchObject({ cost_usd: 0.01, cost_estimated: false });
  expect((await box.json(["describe", "job"])).cost_today_usd).toBeCloseTo(0.01);
});

for (const [key, cap] of [
  ["max_cost_usd = 0.2", "max_cost_usd of $0.20"],
  ["max_tokens = 50000", "max_tokens = 50000"],
]) {
  scenario(`${key} stops claude in mid-run`, async (box) => {
    box.stub("claude", `${prints(turn("a", { input_tokens: 100_000, output_tokens: 0 }))}\nsleep 600`);
    box.config(claude("job", key));

    expect(await box.json(["run", "job"])).toMatchObject({ reason: "budget", message: `stopped on passing ${cap}` });
  });
}

scenario("cached tokens have their own price, and the table prices a subscriber only when asked to", async (box) => {
  box.stub("codex", codexUses({ input_tokens: 100_000, cached_input_tokens: 95_000, output_tokens: 1000 }));
  const jobs = codex("own", "mine") + codex("listed", "gpt-5");
  const prices = '[budget.prices."mine"]\ninput_per_mtok = 10\ncache_read_per_mtok = 1\noutput_per_mtok = 100\n';
  box.config(prices + jobs);
  box.write(".codex/auth.json", '{"tokens": {}}');

  expect(await box.json(["run", "own"])).toMatchObject({ cost_usd: 0.245, cost_estimated: true });
  expect(await box.json(["run", "listed"])).toMatchObject({ cost_usd: null });
  box.config(`[budget]\nestimate = true\n${jobs}`);
  // $1.25 in, $0.125 from the cache, and $10 out.
  expect((await box.json(["run", "listed"])).cost_usd).toBeCloseTo(0.028125);
});

scenario("a loop with one unpriced role says that its cost is not the whole", async (box) => {
  new Repository(box);
  box.stub("claude", `echo fixed >src/app.txt\n${costs(0.5)}`);
  box.stub("judge", `echo '{"verdict": "pass", "reason": "fine"}'`);
  box.config(claude("goal", 'workdir = "~/repo"', 'loop.verify = { command = ["judge"] }'));

  expect((await box.run(["run", "goal"])).stdout).toContain("$0.50+");
  expect(await box.json(["runs"])).toMatchObject([{ cost_usd: 0.5, cost_incomplete: true }]);
  expect(await box.json(["spend"])).toMatchObject([{ cost_usd: 0.5, runs_of_unknown_cost: 1 }]);
});

scenario("runs that continue one session are each charged for their own part", async (box) => {
  box.stub(
    "claude",
    `echo '{"type":"result","result":"done","num_turns":1,"session_id":"one","total_cost_usd":'$HARNESS_RUN_ID'}'`,
  );
  box.config(claude("job", 'extra_args = ["--continue"]'));

  for (let times = 0; times < 3; times++) expect((await box.json(["run", "job"])).cost_usd).toBe(1);
});

for (const [key, words, daysIn] of [
  ["weekly_cost_usd", "this week", (today) => (today.getUTCDay() + 6) % 7],
  ["monthly_cost_usd", "this month", (today) => today.getUTCDate() - 1],
]) {
  for (const isShared of [false, true]) {
    scenario(`${isShared ? "[budget] " : ""}${key} counts from the first day of ${words}`, async (box) => {
      box.stub("claude", costs(2));
      const cap = `${key} = 2\n`;
      box.config(
        `${isShared ? `[budget]\n${cap}` : ""}${claude("job", isShared ? "" : cap)}${shell("script", "true")}`,
      );
      await box.run(["run", "job"]);

      passTime(box, `${daysIn(new Date())}d`);
      const skipped = await box.json(["run", "job"]);
      expect(skipped).toMatchObject({ reason: "budget", message: expect.stringContaining(`used up for ${words}`) });
      expect((await box.json(["run", "script"])).outcome).toBe("success");
      passTime(box, "1d");
      expect((await box.json(["run", "job"])).outcome).toBe("success");
    });
  }
}

scenario("max_runs_per_day counts the starts that got past the precondition", async (box) => {
  box.config(shell("job", "exit 1", "max_runs_per_day = 2", 'precondition = ["test", "-e", "ready"]'));
  const reason = async () => (await box.json(["run", "job"])).reason;

  expect([await reason(), await reason()]).toEqual(["precondition", "precondition"]);
  box.write("ready", "");
  expect([await reason(), await reason(), await reason()]).toEqual(["exit", "exit", "budget"]);
  passTime(box, "1d");
  expect(await reason()).toBe("exit");
});

scenario(
  "spend adds up by harness, agent, model and day, and charges each agent of a run its own part",
  async (box) => {
    new Repository(box);
    box.stub("claude", `if [ $HARNESS_NAME = mixed ]; then ${LIMITED}; else touch work; ${costs(2)}; fi`);
    box.stub("codex", codexUses({ input_tokens: 1e6, output_tokens: 0 }));
    const fallback = 'fallback = { harness = "codex", model = "mine" }';
    box.config(
      `[budget.prices."mine"]\ninput_per_mtok = 1\noutput_per_mtok = 1\n${codex("unpriced", "other")}` +
        claude("plain", 'model = "opus"', 'workdir = "~/repo"', "worktree = true") +
        claude("mixed", 'model = "opus"', fallback),
    );
    await box.run(["run", "plain"]);
    passTime(box, "40d");
    for (const name of ["plain", "plain", "mixed", "unpriced"]) await box.run(["run", name]);
    await box.run(["accept", "2"]);
    const by = async (key) => (await box.json(["spend", "--by", key])).map((row) => [row.key, row.cost_usd, row.runs]);

    expect(await box.json(["spend"])).toEqual([
      {
        key: "plain",
        cost_usd: 4,
        runs: 2,
        runs_of_unknown_cost: 0,
        accepted: 1,
        rejected: 0,
        cost_per_accepted_usd: 4,
      },
      {
        key: "mixed",
        cost_usd: 1.5,
        runs: 1,
        runs_of_unknown_cost: 0,
        accepted: 0,
        rejected: 0,
        cost_per_accepted_usd: null,
      },
      {
        key: "unpriced",
        cost_usd: null,
        runs: 1,
        runs_of_unknown_cost: 1,
        accepted: 0,
        rejected: 0,
        cost_per_accepted_usd: null,
      },
    ]);
    expect(await by("agent")).toEqual([
      ["claude-code", 4.5, 3],
      ["codex", 1, 2],
    ]);
    expect(await by("model")).toEqual([
      ["opus", 4.5, 3],
      ["mine", 1, 1],
      ["other", null, 1],
    ]);
    expect(await by("day")).toEqual([[new Date().toISOString().slice(0, 10), 5.5, 4]]);
    expect((await box.run(["spend", "--since", "60d"])).stdout).toMatch(
      /plain +\$6\.00 +█{20} +3 +1 of 1 \(100%\), \$6\.00 each/,
    );
  },
);

scenario("a cost goes to the agent that spent it, though its fallback spent nothing", async (box) => {
  box.stub("claude", LIMITED);
  box.replay("codex", "codex-quota", 1);
  box.config(claude("job", 'fallback = { harness = "codex" }'));

  expect(await box.json(["run", "job"])).toMatchObject({ agent: "codex", cost_usd: 0.5 });
  expect(await box.json(["spend", "--by", "agent"])).toMatchObject([{ key: "claude-code", cost_usd: 0.5 }]);
});

scenario("a cap keeps a fallback from starting, also in a run that was adopted", async (box) => {
  box.stub("claude", `${LIMITED}; ${GATE}; exit 1`);
  box.replay("codex", "codex-success");
  box.config(claude("job", "max_cost_usd = 0.25", 'fallback = { harness = "codex", model = "big" }'));
  const serve = await box.serve();
  await box.run(["trigger", "job"]);
  await until("the cost is in the journal", () => box.journal().steps[0].costUsd === 0.5);
  await end(serve, "SIGKILL");
  box.write("go", "");

  await box.serve();

  expect(await box.untilRun("job")).toMatchObject({ reason: "budget", agent: "claude-code", model: null });
  expect(box.calls("codex")).toEqual([]);
});

for (const [key, cap] of [
  ["max_cost_usd = 0.25", "max_cost_usd of $0.25"],
  ["max_tokens = 100", "max_tokens = 100"],
]) {
  scenario(`${key} keeps a loop's verifier from starting, and the run stays the implementer's`, async (box) => {
    new Repository(box);
    const done = result("done", { total_cost_usd: 0.5, usage: { input_tokens: 100, output_tokens: 10 } });
    box.stub("claude", `echo fixed >src/app.txt\n${prints(done)}`);
    box.replay("codex", "codex-success");
    box.config(claude("goal", 'workdir = "~/repo"', key, 'loop.verify = { harness = "codex", model = "big" }'));

    const run = await box.json(["run", "goal"]);

    expect(run).toMatchObject({ reason: "budget", message: `${cap} is used up`, agent: "claude-code", model: null });
    expect(box.calls("codex")).toEqual([]);
  });
}

scenario("tokens with no price after a reported cost make it incomplete, in the agent's part too", async (box) => {
  const unpriced = turn("a", { input_tokens: 900_000, output_tokens: 90_000 }, "house-model");
  box.stub("claude", `${LIMITED}\n${prints(unpriced, result("You've hit your limit", { is_error: true }))}`);
  box.replay("codex", "codex-quota", 1);
  box.config(claude("job", 'fallback = { harness = "codex" }'));

  expect(await box.json(["run", "job"])).toMatchObject({ cost_usd: 0.5, cost_incomplete: true });
  expect(await box.json(["spend"])).toMatchObject([{ cost_usd: 0.5, runs_of_unknown_cost: 1 }]);
});

scenario("an opencode subagent, whose cost is never reported, makes the run's incomplete", async (box) => {
  const task = { type: "tool_use", part: { tool: "task", state: { status: "completed", input: {}, output: "found" } } };
  const finish = { type: "step_finish", part: { reason: "stop", cost: 0.5, tokens: { input: 10, output: 10 } } };
  box.stub("opencode", prints(task, { type: "text", part: { text: "done" } }, finish));
  box.config('[harness.job]\nharness = "opencode"\nprompt = "go"\n');

  expect(await box.json(["run", "job"])).toMatchObject({ cost_usd: 0.5, cost_incomplete: true });
});

scenario("the roles of a loop that continue one session are each charged for their own part", async (box) => {
  new Repository(box);
  const start = { type: "thread.started", thread_id: "one" };
  const sessionTotal = codexUses({ input_tokens: 0, output_tokens: 0 }).replace(":0", ":'$total'");
  box.stub(
    "codex",
    `echo $$ | tee -a ~/turns >src/app.txt; total=$(($(wc -l <~/turns) * 1000))\n${prints(start)}\n${sessionTotal}`,
  );
  box.config(`${codex("goal", "mine")}workdir = "~/repo"\nextra_args = ["resume", "--last"]\nloop.max_ticks = 1\n`);

  for (let times = 0; times < 2; times++) expect((await box.json(["run", "goal"])).tokens.input).toBe(2000);
  expect(box.calls("codex")).toHaveLength(4);
});

scenario("an estimate that proves too high after midnight comes off the day it was booked to", async (box) => {
  const overestimated = `${prints(turn("a", { input_tokens: 1e6, output_tokens: 0 }))}\n${GATE}\n${costs(1)}`;
  box.stub("claude", `cd; if [ $HARNESS_RUN_ID = 1 ]; then ${overestimated}; else ${costs(5)}; fi`);
  new Repository(box);
  box.config(claude("job", 'workdir = "~/repo"', "worktree = true", "max_parallel = 2"));
  const days = async () => (await box.json(["digest"])).spend.days.flatMap((day) => day.cost_usd ?? []);
  const running = box.start(["run", "job"]);
  await until("the estimate is booked", async () => box.has("started") && (await days())[0] === 6);
  passTime(box, "1d");
  expect((await box.json(["run", "job"])).cost_usd).toBe(5);

  box.write("go", "");
  await running.done;

  expect(await days()).toEqual([1, 5]);
});

scenario("a run whose agent never started is of no unknown cost", async (box) => {
  new Repository(box);
  const failsEarly = ['workdir = "~/repo"', "worktree = true", 'worktree_setup = ["false"]'];
  box.config(claude("missing", 'executable = "nope"') + claude("unready", ...failsEarly));
  await Promise.all(["missing", "unready"].map((name) => box.run(["run", name])));

  expect((await box.json(["spend"])).map((row) => row.runs_of_unknown_cost)).toEqual([0, 0]);
  expect(await box.json(["digest"])).toMatchObject({ totals: { failed: 2 }, spend: { runs_of_unknown_cost: 0 } });
});

scenario("a change that several runs made counts as accepted once", async (box) => {
  new Repository(box);
  box.stub("claude", `[ $HARNESS_RUN_ID = 4 ] && echo other >other || echo bumped >bump\n${costs(0.25)}`);
  box.config(claude("job", 'workdir = "~/repo"', "worktree = true"));
  for (let count = 0; count < 4; count++) await box.run(["run", "job"]);

  expect(await box.run(["accept", "1", "4"])).toMatchObject({ code: 0 });

  expect(await box.json(["review"])).toEqual([]);
  expect(await box.json(["spend"])).toMatchObject([{ accepted: 2, cost_per_accepted_usd: 0.5 }]);
});
