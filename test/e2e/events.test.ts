import { expect } from "bun:test";
import { rmSync } from "node:fs";
import { alerts, atGate, claude, end, GATE, history, notify, prints, result, shell } from "../support/night.ts";
import { HARNESS } from "../support/programs.ts";
import { scenario } from "../support/sandbox.ts";
import { alterStore, passTime, queryStore } from "../support/store.ts";
import { until } from "../support/wait.ts";

const FIRST = shell("first", "echo answer $HARNESS_RUN_ID");
const after = (script, ...lines) => shell("next", script, 'after = "first"', ...lines);
const fire = async (box, times) => {
  for (let count = 0; count < times; count++) await box.run(["run", "first"]);
};
const outcomes = async (box, name = "next") => (await history(box, name)).map((run) => run.reason ?? run.outcome);
const settled = (box, expected, name = "next") =>
  until(
    async () => `${await outcomes(box, name)} is ${expected}`,
    async () => Bun.deepEquals(await outcomes(box, name), expected),
  );

scenario("each success fires the harness after it once, in order, also when no serve ran then", async (box) => {
  box.config(FIRST + after("cat >>heard") + shell("last", "true", 'after = ["next"]'));

  expect((await box.run(["run", "first"])).stderr).toContain("next is waiting for serve");
  await fire(box, 2);
  await box.serve();

  await settled(box, ["success", "success", "success"], "last");
  expect(box.read("heard").match(/answer \d/g)).toEqual(["answer 1", "answer 3", "answer 5"]);
  expect((await history(box, "next"))[0]).toMatchObject({ trigger: "after", source: "after.first" });
});

scenario("a failure fires nothing, and its alert names the chain that did not run", async (box) => {
  box.config(notify() + shell("first", "exit 3") + after("true") + shell("last", "true", 'after = "next"'));

  await fire(box, 1);

  expect(await history(box)).toHaveLength(1);
  expect(alerts(box)[0].summary).toContain("so next, last did not run");
});

scenario(
  "a chain whose middle step meets a usage limit finishes by itself, in order, when the hold lifts",
  async (box) => {
    const limited = prints(result("You've hit your limit", { is_error: true }));
    box.stub("claude", `if [ -e ~/limited ]; then ${limited}; else ${prints(result("done"))}; fi`);
    box.write("limited", "");
    box.config(FIRST + claude("next", 'after = "first"') + shell("last", "true", 'after = "next"'));
    await fire(box, 2);
    await box.serve();
    await settled(box, ["usage_limit", "queued", "queued"]);

    rmSync(box.path("limited"));
    passTime(box, "1h");
    await box.run(["reload"]);

    await settled(box, ["success", "success"], "last");
    const heard = box.calls("claude").map(({ stdin }) => /answer \d/.exec(stdin)[0]);
    expect(heard.sort()).toEqual(["answer 1", "answer 1", "answer 3"]);
    const [, second, release] = await history(box, "next");
    expect(Date.parse(release.ended_at)).toBeLessThanOrEqual(Date.parse(second.started_at));
  },
);

scenario("an event's retry keeps its input and its place, and neither blocks a run by hand", async (box) => {
  box.config(FIRST + after("cat >>heard; [ -e mended ]", "retries = 1", 'retry_delay = "1h"'));
  await fire(box, 2);
  await box.serve();
  await settled(box, ["exit", "queued", "queued"]);

  box.write("mended", "");
  expect((await box.json(["run", "next"])).outcome).toBe("success");
  passTime(box, "1h");
  await box.run(["reload"]);

  await settled(box, ["exit", "success", "success", "success"]);
  expect(box.read("heard").match(/answer \d/g)).toEqual(["answer 1", "answer 1", "answer 3"]);
});

scenario("a pause and a cap make events wait, and say so", async (box) => {
  box.config(notify() + FIRST + after("true", "max_runs_per_day = 1"));
  await box.run(["pause", "next"]);
  await fire(box, 2);
  await box.serve();
  await box.untilRun("next", (run) => run.message?.startsWith("waiting: paused by hand"));

  await box.run(["resume", "next"]);
  await box.run(["reload"]);
  await box.untilRun("next", (run) => run.message?.startsWith("waiting: max_runs_per_day"));

  expect(await outcomes(box)).toEqual(["success", "queued"]);
  await until("the cap is alerted", () => alerts(box).some((alert) => alert.event === "budget"));
});

scenario("outside operating_hours a slot is skipped and an event waits, but a run by hand goes ahead", async (box) => {
  const day = (offset) => new Date(Date.now() + offset * 86_400_000).toUTCString().slice(0, 3);
  const closed = `operating_hours = "${day(3)} 09:00-10:00"`;
  box.config(FIRST + after("true", closed) + shell("slots", "true", closed, 'schedule = "@every 1s"'));
  await fire(box, 1);
  await box.serve();

  await box.untilRun("slots", (run) => run.reason === "outside_hours");
  await box.untilRun("next", (run) => run.message?.startsWith("waiting: it is outside operating_hours"));
  expect((await box.json(["run", "next"])).outcome).toBe("success");

  box.config(FIRST + after("true", 'operating_hours = "00:00-12:00; 12:00-00:00"'));
  await settled(box, ["success", "success"]);
});

for (const [rule, expected] of [
  ["skip", ["running", "overlap", "overlap"]],
  ["queue", ["running", "queued", "overlap"]],
]) {
  scenario(`on_overlap = "${rule}" keeps its meaning for events, each of which has its own record`, async (box) => {
    box.config(FIRST + after(GATE, `on_overlap = "${rule}"`));
    await fire(box, 1);
    await box.serve();
    await atGate(box);

    await fire(box, 2);

    expect(await outcomes(box)).toEqual(expected);
  });
}

scenario("past max_queued an after event is recorded as skipped, with an alert", async (box) => {
  box.config(notify() + FIRST + after("true", "max_queued = 2"));

  await fire(box, 3);

  expect(await outcomes(box)).toEqual(["queued", "queued", "queue_full"]);
  expect(alerts(box)).toMatchObject([{ event: "missed", harness: "next", reason: "queue_full" }]);
});

scenario(
  "only 100 after events wait beyond max_queued, and the next is dropped with an alert of its own",
  async (box) => {
    box.config(notify() + FIRST + after("true", "max_queued = 1"));
    await fire(box, 1);
    alterStore(box, "UPDATE waiting_counts SET failed = 99 WHERE harness = 'next'");

    await fire(box, 2);

    const tasks = queryStore(box, "SELECT state FROM tasks WHERE harness = 'next' ORDER BY id");
    expect(tasks.map(({ state }) => state)).toEqual(["queued", "waiting", "closed"]);
    expect(queryStore(box, "SELECT id FROM payloads")).toHaveLength(2);
    expect(await outcomes(box)).toEqual(["queued", "queue_full", "queue_full"]);
    expect(alerts(box).map(({ reason }) => reason)).toEqual(["queue_full", "dropped"]);
  },
);

scenario(
  "stop leaves waiting events, --queued cancels them, and removing their harness sets them aside",
  async (box) => {
    box.config(FIRST + after(GATE));
    await fire(box, 3);
    const serve = await box.serve();
    await atGate(box);

    expect((await box.run(["stop", "next"])).stderr).toContain("--queued");
    await settled(box, ["operator", "running", "queued"]);
    await box.run(["stop", "next", "--queued"]);
    expect(await outcomes(box)).toEqual(["operator", "operator", "operator"]);

    await end(serve);
    await fire(box, 1);
    box.config(notify() + FIRST);
    await box.serve();
    await until("the alert", () => alerts(box).length > 0);
    expect(alerts(box)).toMatchObject([{ harness: "next", reason: "removed" }]);
    expect((await outcomes(box)).at(-1)).toBe("queued");
  },
);

scenario("a payload is kept for rerun for as long as its run's folder is", async (box) => {
  box.config(FIRST + after("cat", "keep_runs = 1"));
  await fire(box, 1);
  await box.serve();
  await settled(box, ["success"]);

  expect(await box.json(["rerun", "2"])).toMatchObject({ answer: "answer 1", source: "after.first" });
  await box.run(["run", "next"]);
  expect((await box.run(["rerun", "2"])).stderr).toContain("no longer kept");
});

scenario("a run set for later survives a restart, keeps its parameters and blocks no slot", async (box) => {
  box.config(shell("job", "echo $HARNESS_PARAM_WHO", 'params = { who = "nobody" }', 'schedule = "@every 1s"'));
  const serve = await box.serve();
  const later = await box.json(["trigger", "job", "--at", "in 2h", "--set", "who=a b=c"]);
  expect(later).toMatchObject({ trigger: "at", outcome: "queued", params: { who: "a b=c" } });
  expect(Math.round((Date.parse(later.due_at) - Date.now()) / 3.6e6)).toBe(2);
  await end(serve, "SIGKILL");

  await box.serve();
  await box.untilRun("job", (run) => run.id > later.id && run.answer === "nobody" && run.params.who === "nobody");
  passTime(box, "2h");

  expect(await box.untilRun("job", (run) => run.id === later.id && run.ended_at)).toMatchObject({ answer: "a b=c" });
});

scenario("--at takes a time of day, tomorrow or a date, and refuses the past", async (box) => {
  box.config(shell("job", "true"));
  await box.serve();
  const at = async (when) => Date.parse((await box.json(["trigger", "job", "--at", when])).due_at);
  const midnight = new Date().setUTCHours(24, 0, 0, 0);

  expect([await at("0:00"), await at("tomorrow 03:30")]).toEqual([midnight, midnight + 3.5 * 3.6e6]);
  expect(await at("2099-01-01T09:00+01:00")).toBe(Date.UTC(2099, 0, 1, 8));
  for (const when of ["2020-01-01", "25:00", "soon"])
    expect((await box.run(["trigger", "job", "--at", when])).code).toBe(2);
});

scenario("an undeclared or missing parameter is exit 2, or 400, and makes no record", async (box) => {
  box.config(shell("job", "true", 'params = { issue = "" }'));
  await box.serve();
  const post = (params) => box.api("POST", "/v1/harnesses/job/trigger", JSON.stringify({ params }));

  for (const verb of ["run", "trigger"]) {
    expect(await box.run([verb, "job"])).toMatchObject({ code: 2, stderr: expect.stringContaining("--set issue=") });
    expect((await box.run([verb, "job", "--set", "isue=1"])).stderr).toContain('Did you mean "issue"');
  }
  for (const params of [{}, { other: "1" }, { issue: {} }, "issue"]) expect((await post(params)).status).toBe(400);
  expect(await history(box)).toEqual([]);
  expect((await post({ issue: 123 })).body.params).toEqual({ issue: "123" });
});

for (const verb of ["run", "trigger --wait"]) {
  scenario(`runs that each wait for \`harness ${verb}\` of a step all finish under max_concurrent`, async (box) => {
    box.script("harness", `exec ${HARNESS.join(" ")} "$@"`);
    const pair = (name) =>
      shell(name, `harness ${verb} ${name}-step`, "enabled = true") + shell(`${name}-step`, "true");
    box.config(`[budget]\nmax_concurrent = 2\n${pair("a")}${pair("b")}`);

    await box.serve();

    for (const name of ["a", "b"]) expect((await box.untilRun(name)).outcome).toBe("success");
  });
}

scenario("stopping a schedule says that pause keeps it from firing", async (box) => {
  box.config(shell("job", "true", 'schedule = "@daily"'));

  expect((await box.run(["stop", "job"])).stderr).toContain("harness pause job");
});

scenario("--event replays a file, here or through serve, and a faulty one makes no record", async (box) => {
  box.config(shell("job", 'cat "$HARNESS_EVENT_FILE"'));
  box.write("sub/event.json", JSON.stringify({ id: "d-1", payload: { title: "héllo" } }));
  box.write("sub/bad.json", "{");
  await box.serve();

  for (const verb of [["run"], ["trigger", "--wait"]]) {
    const { answer } = await box.json([...verb, "job", "--event", "event.json"], { cwd: "sub" });
    expect(JSON.parse(answer)).toMatchObject({ id: "d-1", payload: '{"title":"héllo"}' });

    const { code, stderr } = await box.run([...verb, "job", "--event", "bad.json"], { cwd: "sub" });
    expect([code, stderr]).toEqual([1, expect.stringContaining("bad.json: it is not JSON")]);
  }
  expect((await box.api("POST", "/v1/harnesses/job/trigger", { event_file: "event.json" })).status).toBe(400);
  expect(await box.json(["runs"])).toHaveLength(2);
});

scenario("a run by hand names a harness after it that only serve's config has", async (box) => {
  const first = shell("first", GATE);
  box.config(first);
  await box.serve();
  const run = box.start(["run", "first"]);
  await atGate(box);

  box.config(first + after("true"));
  await box.run(["reload"]);
  box.write("go", "");

  expect((await run.done).stderr).toContain("next was not fired");
});
