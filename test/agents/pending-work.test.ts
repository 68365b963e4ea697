/** A CLI's final event is not always the end. Each wait here is longer than Harness lets a finished CLI linger. */
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { ANSWER, call, refuse, say, shell, slowly, steps } from "./mock/script.ts";
import { openHarness } from "./support/harness.ts";

const job = { prompt: "Build it.", auto_accept: true };
const BACKGROUND = { claude: { run_in_background: true }, copilot: { mode: "async" } };

/** Takes one step per request, for conversations in which the CLI itself adds or drops tool results. */
const inTurn =
  (...scripts) =>
  (heard) =>
    (scripts.length > 1 ? scripts.shift() : scripts[0])(heard);

const inBackground = (cli, command) =>
  inTurn(shell(command, BACKGROUND[cli]), say("I will report when it ends."), say(ANSWER));

test.concurrent.each(Object.keys(BACKGROUND))("%s may wait for its own background build", async (cli) => {
  await using box = await openHarness({ clis: [cli], script: inBackground(cli, "sleep 18; touch built") });
  box.configure(cli, job);

  expect(await box.json("run", "job")).toMatchObject({ outcome: "success", answer: ANSWER, exit_code: 0 });
  expect(existsSync(box.path("work/built"))).toBe(true);
});

test.concurrent("claude that still waits for background work at the timeout has timed out, and says for what", async () => {
  await using box = await openHarness({ clis: ["claude"], script: inBackground("claude", "tail -f /dev/null") });
  box.configure("claude", { ...job, timeout: "20s" });

  expect(await box.json("run", "job")).toMatchObject({
    outcome: "timed_out",
    message: expect.stringContaining("waiting for the background task “A step”"),
  });
});

test.concurrent("copilot that gives up on its background work has not succeeded, although it exits 0", async () => {
  await using box = await openHarness({ clis: ["copilot"], script: inBackground("copilot", "tail -f /dev/null") });
  box.configure("copilot", { ...job, env: { COPILOT_TASK_WAIT_TIMEOUT_SECONDS: "1" } });

  expect(await box.json("run", "job")).toMatchObject({ outcome: "failed", reason: "truncated", exit_code: 0 });
});

const wakeUp = call("ScheduleWakeup", { delaySeconds: 600, reason: "The build", prompt: "Look again." });

test.concurrent("claude that has set itself a wake-up has not finished", async () => {
  await using box = await openHarness({ clis: ["claude"], script: steps(wakeUp, say("I will look again.")) });
  box.configure("claude", { ...job, timeout: "20s" });

  expect(await box.json("run", "job")).toMatchObject({
    outcome: "timed_out",
    message: expect.stringContaining("wake-up"),
  });
});

test.concurrent("claude that has cancelled its wake-up has finished", async () => {
  const script = steps(wakeUp, call("ScheduleWakeup", { stop: true }), say(ANSWER));
  await using box = await openHarness({ clis: ["claude"], script });
  box.configure("claude", job);

  expect(await box.json("run", "job")).toMatchObject({ outcome: "success", answer: ANSWER });
});

test.concurrent("pi may take its time to compact a full context, and the summary's tokens count", async () => {
  await using box = await openHarness({
    clis: ["pi"],
    settings: { pi: { compaction: { keepRecentTokens: 200 } } },
    script: inTurn(shell("seq 1 500"), shell("seq 2 500"), refuse("context"), say(ANSWER)),
    aside: slowly(15_000, say("A summary.")),
  });
  box.configure("pi", job);

  expect(await box.json("run", "job")).toMatchObject({
    outcome: "success",
    answer: ANSWER,
    tokens: { output: 4 * 20 },
  });
});

test.concurrent.each([
  ["gemini", "Loop detected"],
  ["qwen", "Loop detection halted the run"],
])("%s that its own loop detector stops has failed, in its words", async (cli, words) => {
  await using box = await openHarness({ clis: [cli], script: shell("false") });
  box.configure(cli, job);

  expect(await box.json("run", "job")).toMatchObject({ outcome: "failed", message: expect.stringContaining(words) });
});
