import { expect } from "bun:test";
import { rmSync } from "node:fs";
import { alerts, claude, end, history, notify, prints, result, untilAlert } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { passTime } from "../support/store.ts";
import { until } from "../support/wait.ts";

const NOTICE = "You've hit your limit · resets 3pm (UTC)";
const limit = (resetsAt, notice = NOTICE) =>
  prints(
    { type: "rate_limit_event", rate_limit_info: { status: "rejected", resetsAt } },
    result(notice, { is_error: true }),
  );
const heldUntil = async (box, name = "job") => Date.parse((await box.json(["describe", name])).held_until);
const inSeconds = (seconds) => Math.round(Date.now() / 1000) + seconds;

scenario(
  "a usage limit holds its account alone, across a restart, and what it cost runs once it lifts",
  async (box) => {
    const reset = inSeconds(3600);
    box.stub(
      "claude",
      `if [ -e limited ] && [ -z "$ACCOUNT" ]; then\n${limit(reset)}\nexit 1; fi\n${prints(result("fine"))}`,
    );
    box.replay("codex", "codex-success");
    const often = 'schedule = "@every 1s"';
    const codex = `[harness.codex]\nharness = "codex"\nprompt = "go"\n${often}\n`;
    const job = claude("job", "retries = 2", "pause_after = 1", 'schedule = "@every 1000h"');
    box.config(
      notify() +
        job +
        claude("sibling", often) +
        claude("other", often, 'env = { ACCOUNT = "2" }') +
        claude("idle") +
        codex,
    );
    box.write("limited", "");

    expect(await box.json(["run", "job"])).toMatchObject({ outcome: "failed", reason: "usage_limit" });
    expect(await box.json(["describe", "job"])).toMatchObject({ state: "held", consecutive_failures: 0 });
    expect(await heldUntil(box, "idle")).toBe(reset * 1000);
    const serve = await box.serve();
    await box.untilRun("sibling", (run) => run.reason === "held");
    for (const name of ["other", "codex"]) await box.untilRun(name, (run) => run.outcome === "success");
    await end(serve);
    expect((await history(box, "sibling")).filter((run) => run.started_at)).toEqual([]);

    rmSync(box.path("limited"));
    box.config(notify() + job + claude("sibling") + claude("idle"));
    passTime(box, "1h");
    await box.serve();
    for (const name of ["job", "sibling"]) await box.untilRun(name, (run) => run.outcome === "success");

    await untilAlert(box, "recovered");
    expect((await history(box)).filter((run) => run.trigger === "release").map((run) => run.harness)).toEqual([
      "job",
      "sibling",
    ]);
    expect(alerts(box).map((alert) => alert.event)).toEqual(["held", "recovered"]);
  },
);

scenario("a hold lifts unaided at the time that the notice states", async (box) => {
  const notice = prints(result("Usage limit reached. Try again in 2s", { is_error: true }));
  box.stub("claude", `if [ "$HARNESS_RUN_ID" = 1 ]; then ${notice}; else ${prints(result("fine"))}; fi`);
  box.config(claude("job"));
  await box.serve();

  await box.run(["trigger", "job"]);
  await box.untilRun("job", (run) => run.outcome === "success");

  const [limited, released] = await history(box);
  expect(released.trigger).toBe("release");
  expect(Date.parse(released.started_at) - Date.parse(limited.started_at)).toBeGreaterThanOrEqual(2000);
});

scenario("a limit with no stated reset holds for 15 minutes, and for twice that when it is met again", async (box) => {
  box.stub("claude", limit(undefined, "usage limit reached"));
  box.config(claude("job"));

  for (const minutes of [15, 30]) {
    const run = await box.json(["run", "job"]);
    expect((await heldUntil(box)) - Date.parse(run.ended_at)).toBe(minutes * 60_000);
    passTime(box, "1h");
  }
});

scenario("a reset time that is fractional, or absurdly far off, still gives a sound hold", async (box) => {
  box.config(claude("job"));
  const reset = inSeconds(3600);

  box.stub("claude", limit(reset + 0.0005));
  await box.run(["run", "job"]);
  expect(await heldUntil(box)).toBe(reset * 1000 + 1);

  box.stub("claude", limit(1e300));
  const run = await box.json(["run", "job"]);
  expect((await heldUntil(box)) - Date.parse(run.ended_at)).toBe(32 * 86_400_000);
});

scenario("a hold is alerted again each day that it lasts, and `resume` lifts it", async (box) => {
  box.stub("claude", limit(inSeconds(3 * 86_400)));
  box.config(notify() + claude("job"));
  await box.run(["run", "job"]);
  passTime(box, "1d");

  await box.serve();
  await until("the reminder comes", () => alerts(box).length === 2);
  expect(alerts(box)).toMatchObject([{ event: "held" }, { event: "held" }]);

  box.replay("claude", "claude-success");
  expect((await box.run(["resume", "job"])).stdout).toContain("hold is lifted");
  await box.untilRun("job", (run) => run.trigger === "release" && run.outcome === "success");
});

scenario("a good run whose answer and tool output quote a limit notice is a success, with no hold", async (box) => {
  const toolOutput = { type: "user", message: { content: [{ type: "tool_result", content: NOTICE, is_error: true }] } };
  const said = { type: "assistant", message: { content: [{ type: "text", text: NOTICE }] } };
  box.stub("claude", prints(toolOutput, said, result(NOTICE)));
  box.config(claude("job"));

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success", answer: NOTICE });
  expect(await box.json(["describe", "job"])).toMatchObject({ state: "idle", held_until: null });
});

scenario("the branches that limits cut short do not keep their release back", async (box) => {
  new Repository(box);
  box.stub(
    "claude",
    `touch file\nif [ $HARNESS_RUN_ID -le 3 ]; then ${limit(inSeconds(3600))}; else ${prints(result("done"))}; fi`,
  );
  box.config(claude("job", 'workdir = "~/repo"', "worktree = true", "max_unreviewed = 1"));
  for (const id of [1, 3])
    expect(await box.json(["run", "job"])).toMatchObject({ id, reason: "usage_limit", review: "waiting" });

  passTime(box, "2h");
  await box.serve();

  expect(await box.untilRun("job", (run) => run.id === 4 && run.ended_at)).toMatchObject({
    trigger: "release",
    outcome: "success",
  });
});

scenario("a run by hand says that a hold has skipped its retry", async (box) => {
  box.stub("claude", `if [ $HARNESS_NAME = other ]; then ${limit(inSeconds(3600))}; else exit 1; fi`);
  box.config(claude("other") + claude("job", "retries = 1", "retry_delay = 0"));
  await box.run(["run", "other"]);

  expect(await box.run(["run", "job"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/skipped \(held\).*run 4/),
  });
});
