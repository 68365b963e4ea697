import { expect } from "bun:test";
import { alerts, atGate, claude, end, GATE, history, notify, shell, untilAlert } from "../support/night.ts";
import { scenario } from "../support/sandbox.ts";
import { passTime } from "../support/store.ts";

scenario(
  "each attempt is a run of its own, the delay doubles, and only the last is alerted and counted",
  async (box) => {
    box.config(notify() + shell("job", "exit 3", "retries = 2", 'retry_delay = "200ms"'));

    expect((await box.run(["run", "job"])).code).toBe(1);

    const runs = await history(box);
    expect(runs.map((run) => `${run.trigger} ${run.attempt}`)).toEqual(["manual 1", "retry 2", "retry 3"]);
    expect([1, 2].map((n) => Date.parse(runs[n].due_at) - Date.parse(runs[n - 1].ended_at))).toEqual([200, 400]);
    for (const run of runs.slice(1)) expect(Date.parse(run.started_at)).toBeGreaterThanOrEqual(Date.parse(run.due_at));
    expect(alerts(box)).toMatchObject([{ event: "failed", run_id: 3 }]);
    expect((await box.json(["describe", "job"])).consecutive_failures).toBe(1);
  },
);

scenario("a timeout and an expired login are not retried, and the login's alert says how to log in", async (box) => {
  box.replay("claude", "claude-401", 1);
  const retries = "retries = 2\nretry_delay = 0";
  box.config(notify() + claude("login", retries) + shell("slow", "sleep 600", 'timeout = "300ms"', retries));

  for (const name of ["login", "slow"]) await box.run(["run", name]);

  expect(await history(box)).toMatchObject([{ reason: "needs_login" }, { reason: "timeout" }]);
  expect(alerts(box)).toMatchObject([
    { next: expect.stringContaining("claude auth login") },
    { event: "failed", reason: "timeout" },
  ]);
  expect((await box.run(["digest"])).stdout).toContain("→ claude auth login");
});

for (const signal of ["SIGKILL", "SIGTERM"]) {
  scenario(`a waiting retry survives a ${signal} of serve`, async (box) => {
    box.config(shell("job", 'test "$HARNESS_RUN_TRIGGER" = retry', "retries = 1", 'retry_delay = "1h"'));
    const serve = await box.serve();
    await box.run(["trigger", "job"]);
    await box.untilRun("job", (run) => run.trigger === "retry");
    await end(serve, signal);
    passTime(box, "1h");

    await box.serve();

    expect(await box.untilRun("job", (run) => run.outcome === "success")).toMatchObject({ id: 2, attempt: 2 });
  });
}

scenario("a failure stands when its retry is not let through", async (box) => {
  box.config(notify() + shell("job", "exit 3", "retries = 1", "retry_delay = 0"));
  await box.run(["pause", "job"]);

  expect((await box.run(["run", "job"])).code).toBe(1);

  expect(await history(box)).toMatchObject([{ outcome: "failed" }, { outcome: "skipped", reason: "paused" }]);
  expect(alerts(box)).toMatchObject([{ event: "failed", run_id: 1 }]);
});

scenario("an attempt that is slow to die overlaps neither its retry nor a run by hand", async (box) => {
  const dying = `${GATE}; echo end >>log; exit 1`;
  box.script("job", `echo begin >>log; trap '${dying}' TERM; sleep 600 & wait`);
  box.config('[harness.job]\ncommand = ["job"]\nidle_timeout = "1s"\nretries = 1\nretry_delay = 0\n');
  await box.serve();
  await box.run(["trigger", "job"]);
  await atGate(box);

  expect((await box.run(["run", "job"])).code).toBe(75);
  box.write("go", "");

  expect(await box.untilRun("job", (run) => run.attempt === 2 && run.ended_at)).toMatchObject({ reason: "idle" });
  expect(box.read("log")).toBe("begin\nend\nbegin\nend\n");
});

scenario(
  "a job that always fails is paused after five with one alert, across a restart, until resumed",
  async (box) => {
    box.config(notify() + shell("job", "test -e mended", 'schedule = "@every 1s"'));
    const first = await box.serve();
    expect((await untilAlert(box, "paused")).next).toContain("harness resume job");
    await end(first);

    const since = Date.now();
    await box.serve();
    const skip = await box.untilRun("job", (run) => run.reason === "paused" && Date.parse(run.ended_at) > since);
    expect(skip.message).toContain("harness resume job");
    expect(await box.json(["describe", "job"])).toMatchObject({ state: "paused", consecutive_failures: 5 });
    expect((await history(box)).filter((run) => run.outcome === "failed")).toHaveLength(5);

    box.write("mended", "");
    expect((await box.run(["resume", "job"])).stdout).toBe("job: resumed\n");
    await untilAlert(box, "recovered");
    expect(alerts(box).map((alert) => alert.event)).toEqual(["failed", "paused", "recovered"]);
  },
);

scenario("one firing a day gets through a pause for failures, and its success lifts the pause", async (box) => {
  box.config(shell("job", "test -e mended", 'schedule = "@every 1s"', "pause_after = 1"));
  await box.run(["run", "job"]);
  const nextDay = () => passTime(box, "1d");
  nextDay();

  await box.serve();
  await box.untilRun("job", (run) => run.reason === "paused");
  expect((await history(box)).filter((run) => run.outcome === "failed")).toHaveLength(2);
  box.write("mended", "");
  nextDay();

  await box.untilRun("job", (run) => run.outcome === "success");
  expect((await box.json(["describe", "job"])).state).not.toBe("paused");
});

scenario("a pause by hand needs no serve, lets only a manual run through, and outlasts its success", async (box) => {
  box.config(shell("job", "true", 'schedule = "@every 1s"'));
  await box.run(["pause", "--all"]);
  passTime(box, "1d");

  expect((await box.run(["run", "job"])).code).toBe(0);
  await box.serve();
  await box.untilRun("job", (run) => run.reason === "paused");
  expect((await history(box)).filter((run) => run.started_at)).toHaveLength(1);

  await box.run(["resume", "--all"]);
  await box.untilRun("job", (run) => run.outcome === "success" && run.trigger === "schedule");
});

scenario("a second pause soon after a resume is alerted too", async (box) => {
  box.config(notify() + shell("job", "false", 'schedule = "@daily"', "pause_after = 1"));

  for (const verb of ["run", "resume", "run"]) await box.run([verb, "job"]);

  expect(alerts(box).map((alert) => alert.event)).toEqual(["paused", "paused"]);
});
