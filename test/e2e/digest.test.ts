import { expect } from "bun:test";
import { rmSync } from "node:fs";
import { claude, prints, result, shell } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { passTime } from "../support/store.ts";
import { until } from "../support/wait.ts";

async function haveANight(box) {
  box.replay("codex", "codex-success");
  const unpriced = '[harness.unpriced]\nharness = "codex"\nprompt = "go"\n';
  box.config(
    claude("triage") +
      unpriced +
      shell("broken", "echo no such table >&2; exit 3") +
      shell("quiet", "true", 'precondition = ["false"]'),
  );
  box.stub("claude", prints(result("Two days ago.", { total_cost_usd: 1.6 })));
  await box.run(["run", "triage"]);
  passTime(box, "2d");
  box.stub("claude", prints(result("Three \x1b[31missues\nneed triage.", { total_cost_usd: 0.4 })));
  await Promise.all(
    ["triage", "unpriced", "broken", "quiet"].map(async (name) => {
      for (let times = name === "unpriced" ? 1 : 2; times > 0; times--) await box.run(["run", name]);
    }),
  );
}

scenario("the digest gives what needs attention, answers, what did not run and spend, in that order", async (box) => {
  await haveANight(box);

  const { code, stdout, stderr } = await box.run(["digest"]);

  expect(code).toBe(0);
  expect(stdout.split("\n").filter((line) => /^\S/.test(line))).toEqual([
    expect.stringMatching(/^Since .*: 3 succeeded, 2 failed, 2 not run$/),
    "Needs attention",
    "Answers",
    "Did not run",
    "Spend: $0.80, and 1 run of unknown cost",
  ]);
  expect(stdout).toMatch(/✗ broken failed 2 times in a row .*no such table\)\n +→ harness logs broken --run \d/);
  expect(stdout).toContain("“Three issues need triage.”");
  expect(stdout).toContain("quiet skipped ×2 (precondition)");
  expect(stdout).toMatch(/\$1\.60 +█{24}\n.* –\n.*\$0\.80 +█{12}\n$/);
  expect(stderr).toContain("serve is not running");

  expect(await box.json(["digest"])).toMatchObject({
    serving: false,
    totals: { succeeded: 3, failed: 2, running: 0, not_run: 2 },
    attention: [{ harness: "broken", kind: "failed", run: { exit_code: 3 } }],
    not_run: [{ harness: "quiet", reason: "precondition", count: 2 }],
    spend: { cost_usd: 0.8, runs_of_unknown_cost: 1 },
  });
});

scenario("a failure needs attention until a success follows it, however long ago it was", async (box) => {
  box.config(shell("job", "test -e mended"));
  await box.run(["run", "job"]);
  passTime(box, "3d");

  expect(await box.json(["digest"])).toMatchObject({ totals: { failed: 0 }, attention: [{ harness: "job" }] });
  expect((await box.json(["digest", "--since", "4d"])).totals.failed).toBe(1);
  box.write("mended", "");
  await box.run(["run", "job"]);
  expect((await box.json(["digest"])).attention).toEqual([]);
});

scenario("the digest names a pause, a hold and a missing prompt", async (box) => {
  box.replay("claude", "claude-quota", 1);
  const config = shell("paused", "true") + claude("held");
  box.config(config);
  await box.run(["pause", "paused"]);
  await box.run(["run", "held"]);
  box.config(`${config}[harness.gone]\nharness = "codex"\nprompt_file = "gone.md"\n`);

  const { attention, problems } = await box.json(["digest"]);

  expect(Object.fromEntries(attention.map(({ harness, kind }) => [harness, kind]))).toEqual({
    paused: "paused",
    held: "held",
    gone: "prompt_missing",
  });
  expect(problems).toHaveLength(1);
});

scenario("the digest says how a resident that is not restarted ended", async (box) => {
  box.config('[harness.chat]\nharness = "generic"\nargs = ["-c", "exit 2"]\nenabled = true\nrestart = "no"\n');
  await box.serve();

  const concern = await until("it needs attention", async () => (await box.json(["digest"])).attention[0]);

  expect(concern.message).toMatch(/^exited with status 2.*, and is not restarted$/);
});

scenario("the digest says that all is well only while serve is up with a sound config", async (box) => {
  const allIsWell = async () => (await box.run(["digest"])).stdout.includes("Nothing needs attention");
  box.config(shell("job", "true"));

  expect(await allIsWell()).toBe(false);
  await box.serve();
  expect(await allIsWell()).toBe(true);
  box.config("[harness.job");
  await box.run(["reload"]);
  expect(await allIsWell()).toBe(false);
});

scenario("the digest counts the branches that wait, and names one only while it does", async (box) => {
  const repository = new Repository(box);
  const answer = { type: "item.completed", item: { type: "agent_message", text: "done" } };
  const usage = { input_tokens: 1e6, output_tokens: 0 };
  box.stub("codex", `echo x >new-$HARNESS_RUN_ID\n${prints(answer, { type: "turn.completed", usage })}`);
  box.config(`[budget.prices.mine]\ninput_per_mtok = 1\noutput_per_mtok = 1
[harness.job]\nharness = "codex"\nmodel = "mine"\nprompt = "go"\nworkdir = "${repository.path}"\nworktree = true`);
  await box.run(["run", "job"]);
  const { id, branch } = await box.json(["run", "job"]);

  const { stdout } = await box.run(["digest"]);
  expect(stdout).toMatch(/2 branches wait for review\n +job ×2\n +→ harness review\n/);
  expect(stdout).toContain(branch);
  expect(stdout).toContain("~$1.00");

  await box.run(["reject", String(id)]);
  expect((await box.run(["digest"])).stdout).not.toContain(branch);
  expect((await box.json(["digest"])).review).toEqual({
    waiting: 1,
    answers: 0,
    harnesses: [{ harness: "job", waiting: 1 }],
  });
});

scenario("a source that is failing needs attention", async (box) => {
  box.write("inbox/.keep", "");
  box.config(shell("job", "true", 'watch = "~/inbox/*.csv"'));
  await box.serve();
  expect((await box.json(["digest"])).attention).toEqual([]);

  rmSync(box.path("inbox"), { recursive: true });

  const concern = await until("it is noticed", async () => (await box.json(["digest"])).attention[0]);
  expect(concern).toMatchObject({ harness: "job", kind: "source", next: "harness triggers" });
  expect((await box.run(["digest"])).stdout).toMatch(/! job has a failing source, watch: .*inbox/);
});
