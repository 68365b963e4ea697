/** Work that Harness has taken on gets done, or waits for the user in plain sight. */
import { expect } from "bun:test";
import { rmSync } from "node:fs";
import { alerts, atGate, claude, end, GATE, notify, prints, result, shell, starts } from "../support/night.ts";
import { HARNESS } from "../support/programs.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { passTime, storedRuns } from "../support/store.ts";
import { until } from "../support/wait.ts";
import { Sender, webhookTable } from "../support/webhooks.ts";

const ITEM = 'params = { t = "" }';
const OK = prints(result("ok"));
const LOGGED_OUT = `${prints(result("Not logged in · Please run /login", { is_error: true }))}; exit 1`;

const outcomes = (box) => storedRuns(box).map((run) => run.reason ?? run.outcome);
const untilOutcomes = (box, ...wanted) =>
  until(
    () => `${outcomes(box)} are ${wanted}`,
    () => outcomes(box).join() === wanted.join(),
  );
const tasks = (box) => box.json(["tasks"]);
const trigger = (box, item) => box.json(["trigger", "job", "--set", `t=${item}`]);
const untilDone = (box, text) => until(`"done" holds ${text}`, () => box.read("done") === text);

scenario("60 webhooks that arrive while the login has expired all run, in order, once it is mended", async (box) => {
  const sender = new Sender(box);
  box.script("claude", `[ -e ~/mended ] || { ${LOGGED_OUT}; }\npayload <$HARNESS_EVENT_FILE >>~/done\n${OK}`);
  box.script("payload", `sed -n 's/.*"payload": "\\(.*\\)".*/\\1/p'`);
  const job = claude("job", 'triggers = ["webhook.ci"]', "keep_runs = 2", "max_runs_per_day = 60");
  box.config(notify("cooldown = 0") + sender.server + webhookTable("ci", "github", 'rate_limit = "100/m"') + job);
  await sender.serve(box);
  const numbers = Array.from({ length: 60 }, (_, index) => `${index}`);

  for (const number of numbers) expect((await sender.github("ci", number)).status).toBe(202);
  await until("a try has failed", () => outcomes(box).includes("needs_login"));
  await box.run(["resume", "job"]);
  await until("another has", () => outcomes(box).filter((each) => each === "needs_login").length >= 2);

  expect(new Set(storedRuns(box).flatMap((run) => (run.ended_at ? run.task : [])))).toEqual(new Set([1]));
  expect(await tasks(box)).toHaveLength(60);
  expect(alerts(box)).toMatchObject([{ reason: "needs_login", next: expect.stringContaining("harness resume job") }]);
  box.write("mended", "");
  await box.run(["resume", "job"]);
  await until("all have run", () => box.read("done") === `${numbers.join("\n")}\n`, 80_000);
});

const MENDS = {
  "when its backoff is over": (box) => passTime(box, "15m"),
  "at a reload": (box) => box.run(["reload"]),
  "after a success": (box) => box.run(["run", "job", "--set", "t=x"]),
};
for (const [when, nudge] of Object.entries(MENDS)) {
  scenario(`a task whose program is missing keeps its place and its retries, and tries again ${when}`, async (box) => {
    box.config(`[harness.job]\ncommand = ["work"]\n${ITEM}\nretries = 1\npause_after = 1\n`);
    await box.serve();
    await trigger(box, "a");
    await untilOutcomes(box, "spawn", "queued");
    await trigger(box, "b");
    passTime(box, "-10m");
    expect(await tasks(box)).toMatchObject([{ id: 1, state: "queued", runs: [1, 2] }, { state: "queued" }]);

    box.script("work", "[ $HARNESS_PARAM_T = x ] || echo $HARNESS_PARAM_T >>done");
    await nudge(box);

    await untilDone(box, "a\nb\n");
    expect(storedRuns(box)[1]).toMatchObject({ trigger: "manual", attempt: 1 });
  });
}

scenario("an event whose prompt file is missing runs once the file is back", async (box) => {
  box.stub("claude", OK);
  const prompt = box.write("prompt.md", "go");
  box.config(
    `${shell("first", "echo news")}[harness.job]\nharness = "claude-code"\nprompt_file = "${prompt}"\nafter = "first"`,
  );
  await box.serve();
  rmSync(prompt);

  await box.run(["trigger", "first"]);
  await until("the try", () => outcomes(box).includes("prompt"));
  box.write("prompt.md", "go");
  await box.run(["resume", "job"]);

  expect(await box.untilRun("job", (run) => run.outcome === "success")).toMatchObject({ task: 2, trigger: "after" });
  expect(box.calls("claude").map(({ argv, stdin }) => `${argv}${stdin}`)).toEqual([expect.stringContaining("news")]);
});

for (const rule of ["", 'on_overlap = "queue"']) {
  scenario(`inputs that are triggered on a busy harness wait, each once, with ${rule || "no rule"}`, async (box) => {
    box.config(shell("job", `${GATE}; echo $HARNESS_PARAM_T >>done`, ITEM, rule));
    await box.serve();

    for (const item of ["a", "b", "a", "c", "b", "d"]) await trigger(box, item);

    expect(outcomes(box)).toEqual(["running", "queued", "overlap", "queued", "overlap", "queued"]);
    box.write("go", "");
    await untilDone(box, "a\nb\nc\nd\n");
  });
}

scenario("replayed events wait on a busy harness unless their payload is the same, and outlast serve", async (box) => {
  box.config(shell("job", `${GATE}; cat >>done`));
  const serve = await box.serve();

  for (const payload of ["a", "b", "b", "c"])
    await box.run(["trigger", "job", "--event", box.write("event.json", JSON.stringify({ payload }))]);
  await atGate(box);
  await end(serve);

  expect(outcomes(box)).toEqual(["shutdown", "queued", "overlap", "queued"]);
  box.write("go", "");
  await box.serve();
  await untilDone(box, "bc");
});

scenario('on_overlap = "skip" and "replace" still drop an input, and a full queue refuses one', async (box) => {
  const job = (name, line) => shell(name, GATE, ITEM, line);
  box.config(
    job("skip", 'on_overlap = "skip"') + job("replace", 'on_overlap = "replace"') + job("job", "max_queued = 1"),
  );
  await box.serve();

  for (const name of ["skip", "replace", "job"])
    for (const item of "ab") await box.run(["trigger", name, "--set", `t=${item}`]);

  await untilOutcomes(box, "running", "overlap", "replaced", "running", "running", "queued");
  expect(await box.run(["trigger", "job", "--set", "t=c"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("max_queued = 1"),
  });
});

scenario("a command's event that a shutdown cuts short waits as a failure, with an alert", async (box) => {
  box.config(notify() + shell("first", "echo news") + shell("job", `${GATE}; cat`, 'after = "first"'));
  const serve = await box.serve();
  await box.run(["run", "first"]);
  await atGate(box);

  await end(serve);
  await box.serve();

  expect(await tasks(box)).toMatchObject([{ id: 2, state: "waiting", waiting_for: "failure" }]);
  expect(alerts(box)).toMatchObject([{ event: "failed", reason: "shutdown", run_id: 2 }]);
  expect(starts(box)).toHaveLength(1);
  box.write("go", "");
  expect(await box.json(["rerun", "2"])).toMatchObject({ answer: "news" });
  expect(await tasks(box)).toEqual([]);
});

scenario("an agent's task that crosses the daily cap goes on the next day, on its branch", async (box) => {
  const repo = new Repository(box);
  const usage = { input_tokens: 1_000_000, output_tokens: 1_000_000 };
  const spends = prints({ type: "assistant", message: { id: "m", model: "claude-sonnet-4-5", content: [], usage } });
  box.stub("claude", `touch $HARNESS_RUN_ID\nif [ $HARNESS_RUN_ID = 1 ]; then ${spends}; sleep 60; fi\n${OK}`);
  box.config(claude("job", ITEM, 'workdir = "~/repo"', "worktree = true", "daily_cost_usd = 1"));
  await box.serve();

  await trigger(box, "a");
  await until("it waits", () => storedRuns(box)[1]?.message?.includes("daily_cost_usd"));
  expect(outcomes(box)).toEqual(["budget", "queued"]);
  passTime(box, "1d");

  await untilOutcomes(box, "budget", "success");
  expect(repo.changesOn("harness/job/1")).toEqual(["A\t1", "A\t2"]);
  expect(await tasks(box)).toMatchObject([{ runs: [1, 2], waiting_for: "review" }]);
});

scenario("a failure keeps its input past keep_runs and history, until it is run again or rejected", async (box) => {
  box.config(`[daemon]\nhistory = "1d"\n${shell("job", "[ -e mended ] && cat", "keep_runs = 1")}`);
  for (const payload of ["a", "b"])
    await box.run(["run", "job", "--event", box.write("event.json", JSON.stringify({ payload }))]);
  box.write("mended", "");
  passTime(box, "3d");
  for (const _ of [1, 2]) await box.run(["run", "job"]);

  expect(await tasks(box)).toMatchObject([1, 2].map((id) => ({ id, waiting_for: "failure" })));
  expect(await box.json(["rerun", "1"])).toMatchObject({ outcome: "success", answer: "a", task: 5 });
  expect((await box.run(["reject", "2"])).code).toBe(0);
  expect(await tasks(box)).toEqual([]);
});

scenario("a reply takes a failed task up again, and a slot's failure leaves no task", async (box) => {
  box.stub("claude", `[ $HARNESS_RUN_ID = 3 ] || { echo broken >&2; exit 1; }; ${OK}`);
  box.config(claude("job", 'params = { t = "usual" }'));
  await box.run(["run", "job"]);
  await box.run(["run", "job", "--set", "t=a"]);
  expect(await tasks(box)).toMatchObject([{ id: 2, waiting_for: "failure" }]);

  expect(await box.json(["reply", "2", "try once more"])).toMatchObject({ task: 2, params: { t: "a" } });

  expect(await tasks(box)).toEqual([]);
});

scenario("failures count towards max_queued, and pause a harness that has no schedule", async (box) => {
  const sender = new Sender(box);
  const job = shell("job", "exit 1", 'triggers = ["webhook.ci"]', "max_queued = 3", "pause_after = 2");
  box.config(notify() + sender.server + webhookTable("ci", "github") + job);
  await sender.serve(box);

  for (const body of "abc") await sender.github("ci", body);
  await until("the pause", () => storedRuns(box)[2].message?.includes("paused after 2 failures"));

  expect((await sender.github("ci", "d")).status).toBe(429);
  await box.run(["reject", "1"]);
  expect((await sender.github("ci", "d")).status).toBe(202);
  expect(outcomes(box)).toEqual(["exit", "exit", "queued", "queued"]);
});

scenario("the tasks of a harness that is renamed wait with an alert, and run when its name returns", async (box) => {
  const named = (name) => notify() + shell(name, `${GATE}; echo $HARNESS_PARAM_T >>done`, ITEM);
  box.config(named("job"));
  await box.serve();
  for (const item of "abc") await trigger(box, item);
  await box.run(["trigger", "job", "--set", "t=later", "--at", "in 5h"]);
  await atGate(box);

  box.config(named("other"));
  await box.run(["reload"]);
  box.write("go", "");
  await until("they are set aside", async () => {
    const open = await tasks(box);
    return open.length === 3 && open.every((task) => task.waiting_for === "failure");
  });
  await until("the alert", () => alerts(box).some(({ harness, reason }) => harness === "job" && reason === "removed"));
  box.config(named("job"));

  await untilDone(box, "a\nb\nc\n");
  await untilOutcomes(box, "success", "success", "success", "queued");
  expect(await tasks(box)).toMatchObject([{ id: 4, state: "queued" }]);
});

scenario("an after event that meets a full queue waits with its payload, which rerun gives it", async (box) => {
  box.config(shell("first", "echo news $HARNESS_RUN_ID") + shell("job", "cat", 'after = "first"', "max_queued = 1"));
  for (const _ of [1, 2]) await box.run(["run", "first"]);
  expect(await tasks(box)).toMatchObject([
    { id: 4, waiting_for: "failure" },
    { id: 2, state: "queued" },
  ]);

  expect(await box.json(["rerun", "4"])).toMatchObject({ outcome: "success", answer: "news 3" });

  expect(await tasks(box)).toMatchObject([{ id: 2 }]);
});

scenario("a release with no input is listed, and reject cancels it", async (box) => {
  const limit = {
    type: "rate_limit_event",
    rate_limit_info: { status: "rejected", resetsAt: Date.now() / 1000 + 3600 },
  };
  box.stub("claude", `${prints(limit, result("You've hit your limit", { is_error: true }))}; exit 1`);
  box.config(claude("job"));
  await box.run(["run", "job"]);
  expect(await tasks(box)).toMatchObject([{ id: 1, state: "queued", runs: [1, 2] }]);

  await box.run(["reject", "2"]);

  expect([await tasks(box), outcomes(box)]).toEqual([[], ["usage_limit", "operator"]]);
});

for (const verb of ["reply 1 more", "rerun 1"]) {
  scenario(`harness ${verb} inside a run shares that run's only place`, async (box) => {
    box.stub("claude", OK);
    box.config(`[budget]\nmax_concurrent = 1\n${claude("job")}${shell("outer", `${HARNESS.join(" ")} ${verb}`)}`);
    await box.run(["run", "job"]);

    await box.run(["run", "outer"]);

    expect(outcomes(box)).toEqual(["success", "success", "success"]);
  });
}

scenario("a reply takes the place of a retry that waits, and its agent is told to finish the task too", async (box) => {
  const session = prints({ type: "system", subtype: "init", session_id: "s" }, result("half", { session_id: "s" }));
  box.stub("claude", session);
  box.config(claude("job", ITEM, 'check = "[ $HARNESS_RUN_ID != 1 ]"', "retries = 1", 'retry_delay = "1h"'));
  await box.serve();
  await trigger(box, "a");
  await untilOutcomes(box, "check", "queued");

  await box.run(["reply", "1", "use the other API"]);

  const { argv, stdin } = box.calls("claude")[1];
  expect(`${argv}${stdin}`).toMatch(/finish the task.*use the other API/s);
  expect([outcomes(box), await tasks(box)]).toEqual([["check", "replaced", "success"], []]);
});
