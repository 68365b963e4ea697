import { expect } from "bun:test";
import { onTerminal } from "../support/dashboard.ts";
import { claude, history, prints, result, shell } from "../support/night.ts";
import { scenario } from "../support/sandbox.ts";
import { passTime, queueEvents } from "../support/store.ts";
import { Pane } from "../support/tmux.ts";
import { until } from "../support/wait.ts";

const CHAIN = shell("first", "true") + shell("next", "echo heard; test ! -e broken", 'after = "first"');
const printed = async (box, ...args) => (await box.run(args)).stdout;

scenario("waiting events show with their source and their reason, and need attention after an hour", async (box) => {
  box.config(CHAIN);
  await box.run(["pause", "next"]);
  for (const _ of [1, 2]) await box.run(["run", "first"]);

  expect((await box.json(["describe", "next"])).events).toMatchObject({
    sources: ["after.first"],
    waiting: { count: 2, why: "paused by hand; `harness resume next` lifts it" },
  });
  expect((await box.json(["describe", "first"])).events).toBeNull();
  expect(await printed(box, "list")).toMatch(/^next +paused .* after first +2 queued$/m);
  expect(await printed(box, "digest")).toMatch(/Still to run\n +… next has 2 events waiting for \d+s: paused by hand/);

  passTime(box, "2h");
  const digest = await printed(box, "digest");
  expect(digest).toContain("! next has 2 events waiting for 2h: paused by hand");
  expect(digest).not.toContain("Still to run");
});

scenario("thousands of waiting events hide neither the history nor the last log", async (box) => {
  box.config(CHAIN);
  await box.run(["run", "next"]);
  queueEvents(box, "next", 3000);

  const { stdout, stderr } = await box.run(["runs", "--limit", "3", "--json"]);

  expect(JSON.parse(stdout).map((run) => run.id)).toEqual([3, 2, 1]);
  expect(stderr).toContain("More events are waiting");
  expect(await printed(box, "logs", "next")).toContain("heard");
  expect(await printed(box, "digest")).toContain("next is at max_queued, with 3000 events waiting");
});

scenario("a run set for later is the next run, and then the last one, though its number is older", async (box) => {
  box.config(
    shell("job", 'echo "run $HARNESS_RUN_ID"; test $HARNESS_RUN_ID != 1', 'params = { n = "0" }', "keep_runs = 1"),
  );
  await box.serve();
  const later = await box.json(["trigger", "job", "--at", "in 3h", "--set", "n=a b"]);
  await box.run(["trigger", "job", "--wait"]);

  expect(await box.json(["describe", "job"])).toMatchObject({ next_run: later.due_at, events: { later: [{ id: 1 }] } });
  expect(await printed(box, "describe", "job")).toMatch(/^params +n=0$.*^set for later .* run 1 · 'n=a b'$/ms);

  passTime(box, "3h");
  await box.run(["reload"]);
  await box.untilRun("job", (run) => run.outcome === "failed");

  expect((await box.json(["describe", "job"])).last_run.id).toBe(1);
  expect((await box.json(["digest"])).attention).toMatchObject([{ kind: "failed", run: { id: 1 } }]);
  expect(await printed(box, "logs", "job")).toMatch(/^run 1$.* · at · 'n=a b' · /ms);
});

scenario(
  "the next run is the first slot inside the operating hours, and none when there is no such slot",
  async (box) => {
    const sundays = (name, schedule) =>
      shell(name, "true", `schedule = "${schedule}"`, 'operating_hours = "Sun 09:30-10:30"');
    box.config(sundays("hourly", "0 * * * *") + sundays("never", "0 3 * * *"));

    const [hourly, never] = await box.json(["list"]);

    expect(new Date(hourly.next_run).toUTCString()).toMatch(/^Sun.* 10:00:00/);
    expect(never.next_run).toBeNull();
    expect(await printed(box, "describe", "hourly")).toMatch(/^hours +Sun 09:30-10:30/m);
  },
);

const POLLS = {
  precondition: 'precondition = ["rm", "work"]',
  no_input: 'context = ["sh", "-c", "cat work && rm work; true"]',
};

for (const [reason, gate] of Object.entries(POLLS)) {
  scenario(`polls that are skipped for ${reason} hide no real run, and do not fill the pane`, async (box) => {
    box.stub("claude", prints(result("Did the work.")));
    box.config(claude("poll", gate, 'schedule = "@every 1s"', "keep_runs = 1"));
    const skips = (count) => box.untilRun("poll", (run) => run.reason === reason && run.count >= count);
    const serve = await box.serve();
    await skips(2);
    box.write("work", "an item");
    const real = await box.untilRun("poll", (run) => run.outcome === "success");
    await box.untilRun("poll", (run) => run.reason === reason && run.id > real.id);
    await box.run(["pause", "poll"]);
    await until("no poll is under way", async () => !(await box.json(["describe", "poll"])).active_run);

    expect(await box.json(["describe", "poll"])).toMatchObject({
      last_run: { reason },
      last_real_run: { id: real.id },
    });
    expect(await printed(box, "describe", "poll")).toMatch(/^last answer +Did the work/m);
    expect(await printed(box, "logs", "poll")).toMatch(/Did the work.*✓ success/s);
    expect(await printed(box, "list")).toContain("✓");
    expect(serve.stdout.match(new RegExp(`started|✓ success|\\(${reason}\\)`, "g"))).toEqual([
      ...["started", `(${reason})`],
      ...["started", "✓ success"],
    ]);
  });
}

scenario("runs says when there are more, and only then", async (box) => {
  box.config(shell("job", "true"));
  for (const _ of [1, 2]) await box.run(["run", "job"]);

  expect((await box.run(["runs", "--limit", "1"])).stderr).toContain("There are more");
  expect((await box.run(["runs", "--limit", "2"])).stderr).toBe("");
});

scenario("one hold over eleven harnesses is one line of each part of the digest", async (box) => {
  box.stub("claude", prints(result("You've hit your limit", { is_error: true })));
  const names = [..."abcdefghijk"];
  box.config(names.map((name) => claude(name)).join(""));
  await box.run(["run", "a"]);
  box.config(names.map((name) => claude(name, 'schedule = "@every 1s"')).join(""));
  await box.serve();
  await until("each has been skipped", async () => (await box.json(["digest"])).not_run.length >= names.length);

  const lines = (await printed(box, "digest")).split("\n").filter((line) => line.includes("held"));

  expect(lines).toEqual([
    expect.stringMatching(/! 11 harnesses held by a usage limit until /),
    expect.stringMatching(/– 11 harnesses skipped ×\d+ \(held\)/),
  ]);
});

scenario("a denied read is met with advice to look at why, not to drop the guard", async (box) => {
  const denial = { tool_name: "Read", tool_input: { file_path: "~/.ssh/id_ed25519" } };
  box.stub("claude", prints(result("I could not.", { permission_denials: [denial] })));
  box.config(claude("job"));

  const { reason, message } = await box.json(["run", "job"]);

  expect(reason).toBe("denied");
  expect(message).toMatch(/id_ed25519.*\. See in its log why it tried/);
  expect(message).not.toContain("auto_accept");
});

onTerminal("the dashboard shows what waits, and its run key asks for a required parameter", async (box) => {
  box.config(shell("fix", "true", 'params = { label = "bug", issue = "" }') + CHAIN);
  await box.run(["run", "first"]);
  const pane = new Pane(box, [], { columns: 120, rows: 30 });
  await pane.shows(/after first +1 queued/);

  pane.press("r");
  await pane.shows("default: bug");
  pane.press("Enter");
  await pane.shows("issue is required");
  pane.type("--12 3");
  pane.press("Enter");

  await pane.shows(/success.*'issue=--12 3'/);
  expect(await history(box, "fix")).toMatchObject([{ params: { label: "bug", issue: "--12 3" } }]);
});
