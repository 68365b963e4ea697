import { expect } from "bun:test";
import { scenario } from "../support/sandbox.ts";
import { queueEvents } from "../support/store.ts";
import { harnesses } from "../support/toml.ts";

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
