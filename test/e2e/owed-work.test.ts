/** Work with an input of its own is done once: neither dropped nor doubled by a hold, a run by hand or a cap. */

import { expect } from "bun:test";
import {
  alerts,
  atGate,
  claude,
  end,
  GATE,
  history,
  notify,
  PULSE,
  prints,
  result,
  shell,
  untilPulses,
} from "../support/night.ts";
import { HARNESS } from "../support/programs.ts";
import { Repository } from "../support/repository.ts";
import { scenario, streamFixture } from "../support/sandbox.ts";
import { passTime, storedRuns } from "../support/store.ts";
import { until } from "../support/wait.ts";

const IN_AN_HOUR = Math.round(Date.now() / 1000) + 3600;
const LIMIT = `${prints(
  { type: "rate_limit_event", rate_limit_info: { status: "rejected", resetsAt: IN_AN_HOUR } },
  result("You've hit your limit", { is_error: true }),
)}; exit 1`;
const OK = prints(result("ok"));
const ISSUE = 'params = { issue = "" }';
const SLOW_RETRY = 'retries = 1\nretry_delay = "1h"';
const IN_WORKTREE = 'workdir = "~/repo"\nworktree = true';

const outcomes = (box) => storedRuns(box).map((run) => run.reason ?? run.outcome);
const untilOutcomes = (box, ...wanted) => until(`the outcomes ${wanted}`, () => outcomes(box).join() === wanted.join());
const liftHolds = (box) => passTime(box, "2h");

scenario("a retry that meets a hold waits with its parameters", async (box) => {
  box.stub("claude", `[ $HARNESS_NAME = other ] && { ${LIMIT}; }; [ -e mended ] || exit 3; ${OK}`);
  box.config(claude("job", 'params = { issue = "none" }', 'retries = 1\nretry_delay = "10m"') + claude("other"));
  await box.serve();
  await box.run(["trigger", "job", "--set", "issue=7"]);
  await until("the retry", () => storedRuns(box).length === 2);
  await box.run(["run", "other"]);
  passTime(box, "10m");
  await until("the retry to be held", () => storedRuns(box)[1].message.includes("a usage limit holds it"));

  box.write("mended", "");
  liftHolds(box);

  expect(await box.untilRun("job", (run) => run.outcome === "success")).toMatchObject({ params: { issue: "7" } });
});

scenario("trying by hand during a limit leaves one release, which a success withdraws", async (box) => {
  box.stub("claude", `[ -e mended ] || { ${LIMIT}; }; ${OK}`);
  box.config(claude("job", 'params = { issue = "", label = "" }'));
  const waiting = async () => (await history(box)).filter((run) => run.outcome === "queued");

  await box.run(["run", "job", "--set", "issue=7", "--set", "label=a"]);
  await box.run(["run", "job", "--set", "label=a", "--set", "issue=7"]);
  await box.run(["run", "job", "--set", "issue=8", "--set", "label=a"]);
  expect(await waiting()).toHaveLength(2);

  box.write("mended", "");
  await box.run(["run", "job", "--set", "issue=7", "--set", "label=a"]);
  expect((await waiting()).map((run) => run.params.issue)).toEqual(["8"]);
});

scenario("the release of a reply does not wait for the review of its own branch", async (box) => {
  new Repository(box);
  box.stub("claude", `[ $HARNESS_RUN_ID = 2 ] && { ${LIMIT}; }; echo $$ >>src/app.txt; ${OK}`);
  box.config(claude("job", IN_WORKTREE, "max_unreviewed = 1"));
  await box.run(["run", "job"]);
  await box.run(["reply", "1", "more"]);
  liftHolds(box);

  await box.serve();

  await untilOutcomes(box, "success", "usage_limit", "success");
  expect(storedRuns(box)[2].trigger).toBe("release");
});

scenario("a run by hand leaves alone the retry of other parameters", async (box) => {
  box.config(shell("job", "[ $HARNESS_PARAM_ISSUE = 2 ]", ISSUE, SLOW_RETRY));
  await box.serve();
  await box.run(["trigger", "job", "--set", "issue=1"]);
  await until("the retry", () => storedRuns(box).length === 2);

  await box.run(["trigger", "job", "--set", "issue=2", "--wait"]);

  expect(outcomes(box).slice(1)).toEqual(["queued", "success"]);
});

scenario("`harness run` leaves to the next serve what a stopped one had queued with parameters", async (box) => {
  box.config(`[budget]\nmax_concurrent = 1\n${shell("busy", GATE)}${shell("job", "true", ISSUE)}`);
  const serve = await box.serve();
  await box.run(["trigger", "busy"]);
  await atGate(box);
  await box.run(["trigger", "job", "--set", "issue=1"]);
  await box.run(["daemon", "stop", "--keep-runs"]);
  await serve.done;
  box.write("go", "");

  await box.run(["run", "job", "--set", "issue=2"]);
  expect(outcomes(box).slice(1)).toEqual(["queued", "success"]);
  await box.serve();
  await untilOutcomes(box, "success", "success", "success");
});

scenario("with its own agent logged out, a harness's release waits for the fallback's limit", async (box) => {
  box.replay("claude", "claude-401", 1);
  box.stub("codex", `cat '${streamFixture("codex-quota")}'`);
  box.config(`${claude("job", 'fallback = { harness = "codex" }')}[harness.other]\nharness = "codex"\nprompt = "go"`);

  await box.run(["run", "job"]);

  const liftsAt = Date.parse((await box.json(["describe", "other"])).held_until);
  expect(storedRuns(box)[1]).toMatchObject({ trigger: "release", outcome: "queued", notBefore: liftsAt });
});

scenario(
  "a run that fails on a hold is alerted, though a fallback had covered for the first to meet it",
  async (box) => {
    box.stub("claude", LIMIT);
    box.replay("codex", "codex-success");
    box.config(notify() + claude("plain") + claude("third") + claude("covered", 'fallback = { harness = "codex" }'));

    for (const name of ["covered", "plain", "third"]) await box.run(["run", name]);

    expect(alerts(box).map(({ event, harness }) => `${event} ${harness}`)).toEqual(["held covered", "failed plain"]);
  },
);

scenario("a limit on one model does not hold another whose name contains it", async (box) => {
  const error = { type: "Error", message: "You have exhausted your daily quota on this model." };
  box.stub("gemini", `${prints({ type: "result", status: "error", error })}; exit 1`);
  const gemini = (name) => `[harness.${name}]\nharness = "gemini"\nprompt = "go"\nmodel = "gemini-2.5-${name}"\n`;
  box.config(gemini("flash") + gemini("flash-lite"));
  const states = async () => (await box.json(["list"])).map(({ state }) => state);

  await box.run(["run", "flash"]);
  expect(await states()).toEqual(["held", "idle"]);

  box.replay("gemini", "gemini-success");
  await box.run(["run", "flash-lite"]);
  expect(await states()).toEqual(["held", "idle"]);
});

scenario("a restart that a cap would refuse leaves the run alone, and says so", async (box) => {
  box.config(shell("job", GATE, "max_runs_per_day = 1"));
  await box.serve();
  await box.run(["trigger", "job"]);
  await atGate(box);

  const { code, stderr } = await box.run(["restart", "job"]);

  expect([code, ...outcomes(box)]).toEqual([1, "running"]);
  expect(stderr).toContain("max_runs_per_day");
});

scenario("the runs that a job triggers without waiting keep to max_concurrent", async (box) => {
  box.script("harness", `exec ${HARNESS.join(" ")} "$@"`);
  const fan = shell("fan", "harness trigger a; harness trigger b");
  box.config(`[budget]\nmax_concurrent = 1\n${fan}${shell("a", GATE)}${shell("b", GATE)}`);
  await box.serve();

  await box.run(["trigger", "fan", "--wait"]);
  await atGate(box);

  expect(outcomes(box)).toEqual(["success", "running", "queued"]);
});

scenario("a git that hangs does not keep max_unreviewed from being decided", async (box) => {
  new Repository(box);
  box.config(shell("job", "echo $$ >>src/app.txt", IN_WORKTREE, "max_unreviewed = 1", "enabled = true"));
  await box.run(["run", "job"]);
  box.script("git", `cd; ${GATE}; exit 1`);

  await box.serve();

  expect(await box.untilRun("job", (run) => run.outcome === "skipped")).toMatchObject({ reason: "unreviewed" });
  box.write("go", "");
});

scenario("an event's retry that was set under a clock far ahead is due once the clock is right", async (box) => {
  const job = shell("job", "[ -e mended ]", 'after = "first"', SLOW_RETRY);
  box.config(PULSE + shell("first", "true") + job);
  const serve = await box.serve();
  await box.run(["run", "first"]);
  await until("the retry", () => storedRuns(box).some((run) => run.trigger === "retry"));
  await untilPulses(box, 1);
  await end(serve);
  passTime(box, "-730d");
  box.write("mended", "");

  await box.serve();

  expect(await box.untilRun("job", (run) => run.outcome === "success")).toMatchObject({ trigger: "retry" });
});

scenario("runs set for later that are due together start in the order of their times", async (box) => {
  box.config(shell("job", "echo $HARNESS_PARAM_ISSUE >>order", ISSUE));
  const serve = await box.serve();
  await box.run(["trigger", "job", "--at", "in 3h", "--set", "issue=late"]);
  await box.run(["trigger", "job", "--at", "in 2h", "--set", "issue=early"]);
  await end(serve);
  passTime(box, "4h");

  await box.serve();

  await untilOutcomes(box, "success", "success");
  expect(box.read("order")).toBe("early\nlate\n");
});

scenario("operating_hours do not keep back the retry of a run by hand", async (box) => {
  const hour = (ahead) => `${String((new Date().getUTCHours() + ahead) % 24).padStart(2, "0")}:00`;
  const closed = `timezone = "UTC"\nschedule = "@every 1d"\noperating_hours = "${hour(3)}-${hour(4)}"`;
  box.config(shell("job", "[ $HARNESS_RUN_ID = 2 ]", "retries = 1", "retry_delay = 0", closed));

  expect((await box.run(["run", "job"])).code).toBe(0);
});

scenario("runs set for later that fall due together keep their order, through a retry too", async (box) => {
  box.stub("work", "echo $HARNESS_PARAM_N >>order; [ -e once ] || { touch once; exit 1; }");
  const keys = 'command = ["work"]\nparams = { n = "0" }\nretries = 1\nretry_delay = 0';
  box.config(`[budget]\nmax_concurrent = 1\n[harness.a]\n${keys}\n[harness.b]\n${keys}`);
  const serve = await box.serve();
  for (const [n, name] of ["a", "a", "a", "b"].entries())
    await box.run(["trigger", name, "--set", `n=${n}`, "--at", `in ${n + 1}h`]);
  await end(serve);

  passTime(box, "5h");
  await box.serve();

  await until("all have run", () => box.read("order").length >= 10);
  expect(box.read("order")).toBe("0\n0\n1\n2\n3\n");
});
