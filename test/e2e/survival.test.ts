import { expect } from "bun:test";
import { rmSync } from "node:fs";
import { atGate, claude, end, GATE, history, notify, prints, result, shell, untilAlert } from "../support/night.ts";
import { scenario } from "../support/sandbox.ts";
import { passTime } from "../support/store.ts";
import { isAlive, until } from "../support/wait.ts";

const ANSWERS = `${GATE}\n${prints(result("all done", { total_cost_usd: 0.25 }))}`;
const ANSWERED = { id: 1, outcome: "success", answer: "all done", cost_usd: 0.25, exit_code: 0 };

/** Starts `job` under serve or `harness run`, kills that, and returns the agent's pid. */
async function orphan(box, watcher) {
  const started = watcher === "serve" ? await box.serve() : box.start(["run", "job"]);
  if (watcher === "serve") await box.run(["trigger", "job"]);
  const pid = await atGate(box);
  await end(started, "SIGKILL");
  return pid;
}

async function finishUnwatched(box) {
  box.write("go", "");
  await until("the exit status is written", () => box.read(`${box.state}/runs/1/agent.exit`));
}

for (const watcher of ["serve", "harness run"]) {
  scenario(`a live run is adopted after kill -9 of ${watcher}, and goes on to its check`, async (box) => {
    box.stub("claude", ANSWERS);
    box.config(claude("job", 'check = ["touch", "checked"]'));
    await orphan(box, watcher);
    expect((await history(box))[0].message).toContain("nobody is watching");

    const serve = await box.serve();
    await until("it is adopted", () => serve.stdout.includes("adopted run 1"));
    box.write("go", "");

    expect(await box.untilRun("job")).toMatchObject(ANSWERED);
    expect(box.calls("claude")).toHaveLength(1);
    expect(box.has("checked")).toBe(true);
  });

  scenario(`a run that ended after kill -9 of ${watcher} keeps its true status, answer, cost and end`, async (box) => {
    box.stub("claude", `${ANSWERS}; exit 7`);
    box.config(claude("job"));
    await orphan(box, watcher);
    await finishUnwatched(box);
    const before = Date.now();

    await box.serve();

    const run = await box.untilRun("job");
    expect(run).toMatchObject({ ...ANSWERED, outcome: "failed", reason: "exit", exit_code: 7 });
    expect(Date.parse(run.ended_at)).toBeLessThanOrEqual(before);
    expect((await box.json(["describe", "job"])).cost_today_usd).toBe(0.25);
  });

  scenario(`the deadline of a run holds after kill -9 of ${watcher}`, async (box) => {
    box.config(shell("job", GATE, 'timeout = "3s"'));
    const pid = await orphan(box, watcher);
    // The run keeps the limit that it began with.
    box.config(shell("job", GATE));

    await box.serve();

    expect(await box.untilRun("job")).toMatchObject({ outcome: "timed_out", reason: "timeout" });
    expect(isAlive(pid)).toBe(false);
  });
}

scenario("a run whose processes left no status is lost, and its next success is a recovery", async (box) => {
  box.config(notify() + shell("job", GATE));
  const pid = await orphan(box, "serve");
  process.kill(-(await box.json(["describe", "job"])).pid, "SIGKILL");
  await until("the agent is gone", () => !isAlive(pid));

  await box.serve();

  expect(await box.untilRun("job")).toMatchObject({ outcome: "interrupted", reason: "lost", exit_code: null });
  expect((await untilAlert(box, "failed")).summary).toContain("job was lost");
  box.write("go", "");
  await box.run(["trigger", "job"]);
  await untilAlert(box, "recovered");
});

scenario("a run whose folder is gone is lost, and is not started again", async (box) => {
  box.config(shell("job", GATE));
  await orphan(box, "harness run");
  await finishUnwatched(box);
  rmSync(`${box.state}/runs/1`, { recursive: true });

  await box.serve();

  expect(await box.untilRun("job")).toMatchObject({ outcome: "interrupted", reason: "lost" });
  expect(box.read("started").trim().split("\n")).toHaveLength(1);
});

for (const [when, away, outcome] of [
  ["a restart of serve", "0s", "success"],
  ["a reboot, which may have lost the note that it had begun", "3650d", "interrupted"],
]) {
  scenario(`a run that had got as far as its precondition ends as ${outcome} after ${when}`, async (box) => {
    box.config(shell("job", "touch ran", `precondition = ["sh", "-c", "${GATE}"]`));
    await orphan(box, "harness run");
    box.write("go", "");
    passTime(box, away);

    await box.serve();

    expect(await box.untilRun("job")).toMatchObject({ outcome });
    expect(box.has("ran")).toBe(outcome === "success");
  });
}

scenario("an adopted run that fails is told of, though its harness has left the config", async (box) => {
  box.config(shell("job", `${GATE}; exit 3`));
  await orphan(box, "harness run");
  box.config(notify() + shell("other", "true"));
  await finishUnwatched(box);

  await box.serve();

  expect(await untilAlert(box, "failed")).toMatchObject({ harness: "job", reason: "exit" });
});

scenario("an adopted run starts nothing more once its env has left the config", async (box) => {
  box.config(shell("job", GATE, 'env = { TARGET = "test" }', 'check = ["touch", "checked"]'));
  await orphan(box, "harness run");
  box.config(shell("other", "true"));
  await finishUnwatched(box);

  await box.serve();

  expect(await box.untilRun("job")).toMatchObject({ reason: "check", message: expect.stringContaining("env") });
  expect(box.has("checked")).toBe(false);
});

scenario("with no serve, `harness run` skips beside a live orphan and records one that has ended", async (box) => {
  box.stub("claude", ANSWERS);
  box.config(claude("job"));
  await orphan(box, "harness run");

  expect((await box.run(["run", "job"])).code).toBe(75);
  await finishUnwatched(box);
  expect((await box.run(["run", "job"])).code).toBe(0);

  expect(await history(box)).toMatchObject([ANSWERED, { reason: "overlap" }, { outcome: "success" }]);
});

scenario("Ctrl-C reaches a `harness run` that is still seeing an orphan out", async (box) => {
  box.config(shell("job", GATE, 'check = ["sh", "-c", "touch checking; sleep 600"]'));
  await orphan(box, "harness run");
  await finishUnwatched(box);
  const second = box.start(["run", "job"]);
  await until("the orphan's check has begun", () => box.has("checking"));

  expect((await end(second, "SIGINT")).code).toBe(130);
  expect(await history(box)).toMatchObject([{ reason: "shutdown" }, { reason: "shutdown", started_at: null }]);
});

scenario("`harness stop` ends a run that nobody is watching", async (box) => {
  box.config(shell("job", GATE));
  const pid = await orphan(box, "serve");

  await box.run(["stop", "job"]);

  expect(await history(box)).toMatchObject([{ outcome: "cancelled", reason: "operator" }]);
  expect(isAlive(pid)).toBe(false);
});

for (const [how, flags, stop] of [
  ["`daemon stop --keep-runs`", [], (box) => box.run(["daemon", "stop", "--keep-runs"])],
  ["SIGTERM to `serve --keep-runs`", ["--keep-runs"], (_, serve) => serve.kill("SIGTERM")],
]) {
  scenario(`${how} hands a run to the next serve`, async (box) => {
    box.stub("claude", ANSWERS);
    box.config(claude("job"));
    const serve = await box.serve(flags);
    await box.run(["trigger", "job"]);
    const pid = await atGate(box);

    await stop(box, serve);
    expect((await serve.done).code).toBe(0);
    expect(isAlive(pid)).toBe(true);
    await box.serve();
    box.write("go", "");

    expect(await box.untilRun("job")).toMatchObject(ANSWERED);
  });
}

scenario("a run that can no longer be watched is ended", async (box) => {
  const log = `${box.state}/runs/1/agent.stdout`;
  box.config(shell("job", `echo $$ >started; rm ${log}; mkdir ${log}; sleep 600`));

  expect(await box.json(["run", "job"])).toMatchObject({
    outcome: "failed",
    message: expect.stringContaining("watched"),
  });
  expect(isAlive(await atGate(box))).toBe(false);
});

scenario("twenty `harness run` started together beside serve start one agent", async (box) => {
  box.stub("claude", ANSWERS);
  box.config(claude("job"));
  await box.serve();

  const codes = [];
  const all = Array.from({ length: 20 }, () => box.run(["run", "job"]).then(({ code }) => codes.push(code)));
  await until(
    () => `nineteen have ended: ${codes}`,
    () => codes.length === 19,
    80_000,
  );
  box.write("go", "");
  await Promise.all(all);

  expect(codes).toEqual([...Array(19).fill(75), 0]);
  expect(box.calls("claude")).toHaveLength(1);
  expect(await history(box)).toMatchObject([ANSWERED, { outcome: "skipped", reason: "overlap", count: 19 }]);
});

scenario("after three days away each job has one missed record or one catch-up, within max_concurrent", async (box) => {
  const job = (name, catchUp) => shell(name, GATE, 'schedule = "@every 1h"', `catch_up = ${catchUp}`);
  const jobs = [job("a", true), job("b", true), job("c", true), job("d", false), job("e", false)];
  box.config(`[budget]\nmax_concurrent = 2\n${notify()}${jobs.join("")}`);
  await end(await box.serve());
  passTime(box, `${3 * 24 * 60 + 10}m`);

  await box.serve();
  await atGate(box);
  expect((await history(box)).map((run) => run.outcome)).toEqual(["running", "running", "queued", "missed", "missed"]);
  box.write("go", "");
  await Promise.all(["a", "b", "c"].map((name) => box.untilRun(name)));

  const caughtUp = { outcome: "success", trigger: "catch_up", count: 72 };
  const missed = { outcome: "missed", count: 72 };
  expect(await history(box)).toMatchObject([caughtUp, caughtUp, caughtUp, missed, missed]);
  expect((await untilAlert(box, "missed")).text).toContain("d: missed 72 slots");
});
