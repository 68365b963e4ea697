import { expect } from "bun:test";
import { onTerminal } from "../support/dashboard.ts";
import { scenario } from "../support/sandbox.ts";
import { passTime, queueEvents } from "../support/store.ts";
import { Pane } from "../support/tmux.ts";
import { harnesses } from "../support/toml.ts";
import { until } from "../support/wait.ts";

const FIX = { command: ["sh", "-c", 'test "$HARNESS_PARAM_ISSUE" = 1'], params: { issue: "" } };

scenario("tasks lists a failure that a success has followed, with no serve, and --all adds the closed", async (box) => {
  box.config(harnesses({ fix: FIX }));
  expect(await box.run(["tasks"])).toMatchObject({ code: 0, stdout: "", stderr: "No task is open.\n" });
  for (const issue of [2, 1]) await box.run(["run", "fix", "--set", `issue=${issue}`]);

  expect((await box.run(["tasks", "--all"])).stdout).toMatchInlineSnapshot(`
    "Waiting for you
      1  ✗ fix: issue=2  exit: exited with status 1
    Closed
      2  ✓ fix: issue=1  done
    "
  `);
  expect(await box.json(["tasks", "fix"])).toEqual([
    {
      id: 1,
      harness: "fix",
      title: "issue=2",
      text: null,
      state: "waiting",
      waiting_for: "failure",
      why: "exit: exited with status 1",
      not_before: null,
      runs: [1],
      last_run: (await box.json(["runs"]))[1],
      cost_usd: null,
      branch: null,
      pull_request: null,
      issue: null,
    },
  ]);
});

scenario("of 10,000 queued tasks the text has the first of each harness, and the JSON has all", async (box) => {
  box.config(harnesses({ big: FIX, small: FIX }));
  await box.run(["pause", "big"]);
  queueEvents(box, "big", 10_000);
  queueEvents(box, "small", 1);

  const { stdout, stderr } = await box.run(["tasks"]);
  expect(stdout + stderr).toMatchInlineSnapshot(`
    "Queued
          1    big: after    paused by hand; \`harness resume big\` lifts it
          2    big: after    paused by hand; \`harness resume big\` lifts it
          3    big: after    paused by hand; \`harness resume big\` lifts it
          4    big: after    paused by hand; \`harness resume big\` lifts it
          5    big: after    paused by hand; \`harness resume big\` lifts it
          6    big: after    paused by hand; \`harness resume big\` lifts it
          7    big: after    paused by hand; \`harness resume big\` lifts it
          8    big: after    paused by hand; \`harness resume big\` lifts it
          9    big: after    paused by hand; \`harness resume big\` lifts it
         10    big: after    paused by hand; \`harness resume big\` lifts it
      10001    small: after  serve has yet to start it
      and 9990 more of big
    serve is not running, so nothing will fire. Start it with \`harness serve\`.
    "
  `);
  expect((await box.json(["tasks"])).map((task) => task.id)).toEqual(Array.from({ length: 10_001 }, (_, at) => at + 1));
});

scenario("the verb and the API say that a task's harness has left the config", async (box) => {
  box.config(harnesses({ fix: FIX, other: FIX }));
  await box.serve();
  await box.run(["trigger", "fix", "--set", "issue=1", "--at", "in 2h"]);
  expect(await box.json(["tasks"])).toMatchObject([{ state: "queued", not_before: expect.any(String) }]);
  box.config(harnesses({ other: FIX }));
  await box.api("POST", "/v1/reload");

  const tasks = await box.json(["tasks", "fix"]);
  expect(tasks).toMatchObject([
    { waiting_for: "failure", why: "its harness has left the config", last_run: { outcome: "queued" } },
  ]);
  expect((await box.api("GET", "/v1/tasks?harness=fix&all=true")).body).toEqual(tasks);
  expect((await box.api("GET", "/v1/tasks?harness=other")).body).toEqual([]);
  expect((await box.api("GET", "/v1/tasks?harness=nobody")).status).toBe(404);
});

/** An agent of sorts, which succeeds once it has been told "please". */
const ASK = {
  command: ["sh", "-c", 'case "$0" in *please*) echo fine;; *) exit 1;; esac', "{prompt_content}"],
  prompt: "Go.",
  params: { issue: "" },
};
const timeless = (text) => text.replace(/ · [\d.]+m?s\b/g, "").replace(/^Since [^ ]+ [\d:]+:/, "Since:");

scenario("a run says that its task waits, describe shows all of that task, and reject gives it up", async (box) => {
  box.config(harnesses({ ask: ASK }));
  expect(timeless((await box.run(["run", "ask", "--set", "issue=7"])).stderr)).toMatchInlineSnapshot(`
    "✗ failed (exit): exited with status 1 · run 1 · issue=7
    Its task waits for you: \`harness rerun 1\` tries again, \`harness reject 1\` gives it up.
    "
  `);
  await box.run(["reply", "1", "Try \x1b[31mharder"]);

  expect(timeless((await box.run(["describe", "1"])).stdout)).toMatchInlineSnapshot(`
    "task      ask: issue=7
    state     waiting (failure): exit: exited with status 1. Note: no session could be resumed, so a fresh agent got the prompt, the answer and the message
    params    issue=7
    runs      ✗ failed (exit): exited with status 1 · run 1 · issue=7
              ✗ failed (exit): exited with status 1. Note: no session could be resumed, so a fresh agent got the prompt, the answer and the message · run 2 · issue=7
    messages  user, after run 1: Try harder
    next      harness logs 2
              harness rerun 2
              harness reply 2 MESSAGE
              harness reject 2
    "
  `);
  expect(await box.json(["describe", "2"])).toMatchObject({
    ...(await box.json(["tasks"]))[0],
    params: { issue: "7" },
    event: null,
    history: [{ id: 1 }, { id: 2 }],
    messages: [{ from: "user", text: "Try \x1b[31mharder", after_run: 1 }],
    next: expect.arrayContaining(["harness rerun 2"]),
  });

  expect((await box.run(["reject", "1", "2"])).stdout).toMatchInlineSnapshot(`
    "the task of run 1 is rejected
    the task of run 2 was already rejected
    "
  `);
  expect(await box.json(["describe", "1"])).toMatchObject({ state: "closed", why: "rejected", next: [] });
  expect((await box.run(["describe", "9"])).stderr).toContain("there is no run 9");
  box.config(harnesses({ 1: FIX }));
  expect(await box.json(["describe", "1"])).toMatchObject({ name: "1" });
});

scenario("the digest names old failures that a success has followed, and gathers those of one harness", async (box) => {
  box.config(harnesses({ many: { ...FIX, pause_after: 0 }, one: FIX }));
  for (const issue of [2, 3, 4, 5, 6, 7, 8, 1]) await box.run(["run", "many", "--set", `issue=${issue}`]);
  await box.run(["run", "one", "--set", "issue=2"]);
  passTime(box, "40d");

  expect(timeless((await box.run(["digest"])).stdout)).toMatchInlineSnapshot(`
    "Since: nothing ran

    Needs attention
      ✗ many has 7 tasks that wait for you
        failed in run 1 (issue=2): exit: exited with status 1
        failed in run 2 (issue=3): exit: exited with status 1
        failed in run 3 (issue=4): exit: exited with status 1
        failed in run 4 (issue=5): exit: exited with status 1
        failed in run 5 (issue=6): exit: exited with status 1
        and 2 more: 6, 7
        → harness tasks many
      ✗ one failed in run 9 (issue=2): exit: exited with status 1
        → harness describe 9

    Spend: none
    "
  `);
  expect((await box.json(["digest"])).attention.map((each) => each.task)).toEqual([1, 2, 3, 4, 5, 6, 7, 9]);
});

scenario(
  "a task that meets an outside fault is queued again, and the digest says what waits behind it",
  async (box) => {
    box.config(harnesses({ fix: { ...FIX, command: ["no-such-program"] } }));
    const { stderr } = await box.run(["run", "fix", "--set", "issue=1"]);

    expect(stderr).toEndWith("Its task is queued again, for serve. `harness describe 2` says what it waits for.\n");
    expect((await box.json(["tasks"]))[0].why).toStartWith("run 1 met a fault (spawn), so it tries again at");
    expect((await box.json(["digest"])).attention).toMatchObject([
      { kind: "failed", run: { id: 1 } },
      { kind: "fault", message: "has 1 task queued behind a fault; run 2 tries again" },
    ]);
  },
);

scenario("every view says that a cap is used up, and trigger --wait says that it waits for that", async (box) => {
  box.config(harnesses({ fix: { ...FIX, params: { issue: "1" }, schedule: "@every 1h", max_runs_per_day: 1 } }));
  await box.run(["run", "fix"]);
  const usedUp = "max_runs_per_day = 1 is used up for today";

  expect((await box.run(["list"])).stdout).toMatch(new RegExp(`^fix +capped .*\n  ${usedUp}\n$`, "m"));
  for (const verb of [["describe", "fix"], ["doctor"], ["digest"]])
    expect((await box.run(verb)).stdout).toContain(usedUp);
  await box.serve();
  const waiting = box.start(["trigger", "fix", "--set", "issue=2", "--wait"]);
  await until("the reason", () => waiting.stderr === `run 2 waits: ${usedUp}\n`);
});

onTerminal("the dashboard counts the waiting tasks, and replies to, reruns and rejects them", async (box) => {
  box.config(harnesses({ ask: { ...ASK, pause_after: 0 } }));
  for (const issue of [1, 2]) await box.run(["run", "ask", "--set", `issue=${issue}`]);
  const pane = new Pane(box, []);
  await pane.shows("2 tasks need you: t");
  await pane.shows(/› 1 +✗ ask: issue=1 +exit: exited with status 1\n +2 /);
  pane.press("Enter");
  await pane.shows("harness rerun 1");
  pane.press("q", "r");
  await pane.shows("Reply to run 1");
  pane.type("please");
  pane.press("Enter");
  await pane.shows(/› 2 +✗ ask: issue=2/);
  await box.untilRun("ask", (run) => run.outcome === "success");
  pane.press("R", "y");
  await pane.shows(/› 4 +✗ ask: issue=2/);
  pane.press("x", "y");
  await pane.shows("No task is open.");

  expect((await box.json(["tasks", "--all"])).map((task) => task.why)).toEqual(["rejected", "done", "failed"]);
});
