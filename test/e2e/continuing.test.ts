/** A later run of an agent's task goes on with its branch and its session, and is told why. */
import { expect } from "bun:test";
import { claude, end, history, notify, prints, result, shell, untilAlert } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { passTime } from "../support/store.ts";
import { prepareTwoTicks, TWO_TICKS } from "../support/two-ticks.ts";
import { until } from "../support/wait.ts";

const IN_REPO = ['workdir = "~/repo"', "worktree = true"];
const PARAMS = 'params = { item = "" }';
const WORKS = `touch file-$HARNESS_RUN_ID\n${prints(
  { type: "system", subtype: "init", session_id: "s-1" },
  { type: "assistant", message: { content: [{ type: "tool_use", name: "Write", input: {} }] } },
)}`;
const DONE = prints(result("done", { session_id: "s-1" }));
const limited = () =>
  `${prints(
    {
      type: "rate_limit_event",
      rate_limit_info: { status: "rejected", resetsAt: Math.round(Date.now() / 1000) + 3600 },
    },
    result("You've hit your limit", { is_error: true, session_id: "s-1" }),
  )}; exit 1`;
/** Shell that says that the run has got here, and stays until it is stopped. */
const STAYS = "touch ~/at-$HARNESS_RUN_ID; sleep 600";

const sessionOf = ({ argv }) => /--resume[= ](\S+)/.exec(argv.join(" "))?.[1];
const promptOf = ({ argv, stdin }) => stdin || argv.at(-1);
const untilSuccess = (box, name = "job") => box.untilRun(name, (run) => run.outcome === "success");

async function shutDownIn(box, serve, id) {
  await until(`run ${id} is at work`, () => box.has(`at-${id}`));
  await end(serve);
}

scenario("after a usage limit in mid-task, the release continues the session and the one branch", async (box) => {
  const repo = new Repository(box);
  box.stub("claude", `${WORKS}\nif [ $HARNESS_RUN_ID = 1 ]; then ${limited()}; fi\n${DONE}`);
  box.config(claude("job", ...IN_REPO));
  expect(await box.json(["run", "job"])).toMatchObject({ reason: "usage_limit", branch: "harness/job/1" });
  expect(await box.json(["tasks"])).toMatchObject([{ id: 1, state: "queued", runs: [1, 2] }]);

  passTime(box, "2h");
  await box.serve();

  expect(await untilSuccess(box)).toMatchObject({ id: 2, trigger: "release", branch: "harness/job/1" });
  const [first, second] = box.calls("claude");
  expect([sessionOf(second), second.cwd]).toEqual(["s-1", first.cwd]);
  expect(promptOf(second)).toStartWith("A usage limit stopped you");
  expect([repo.branches(), repo.changesOn("harness/job/1")]).toEqual([
    ["harness/job/1", "main"],
    ["A\tfile-1", "A\tfile-2"],
  ]);
  expect(await box.json(["review"])).toMatchObject([{ id: 2 }]);
});

scenario("a release with no input can be cancelled, and its branch still waits", async (box) => {
  new Repository(box);
  box.stub("claude", `${WORKS}\n${limited()}`);
  box.config(claude("job", ...IN_REPO));
  await box.run(["run", "job"]);

  expect(await box.json(["stop", "job", "--run", "2"])).toMatchObject([{ id: 2, outcome: "cancelled" }]);

  expect(await box.json(["tasks"])).toMatchObject([{ id: 1, state: "waiting", waiting_for: "review" }]);
});

scenario("each retry after a failed check continues, and is given only the latest output, as data", async (box) => {
  const repo = new Repository(box);
  box.stub("claude", `${WORKS}\n${DONE}`);
  box.script("check", '[ -e file-3 ] || { echo "run $HARNESS_RUN_ID expected 4"; seq 9; exit 1; }');
  box.config(claude("job", ...IN_REPO, 'check = ["check"]', "retries = 2", "retry_delay = 0"));

  await box.run(["run", "job"]);

  expect(await history(box)).toMatchObject([{ reason: "check" }, { reason: "check" }, { outcome: "success" }]);
  const [, second, third] = box.calls("claude");
  expect([sessionOf(second), sessionOf(third)]).toEqual(["s-1", "s-1"]);
  expect(promptOf(second)).toMatch(/^Your last attempt.*<(data-\w+)>\nrun 1 expected 4\n[\d\n]+<\/\1>$/s);
  expect(promptOf(third).match(/run \d expected/g)).toEqual(["run 2 expected"]);
  expect([repo.branches(), repo.changesOn("harness/job/1").length]).toEqual([["harness/job/1", "main"], 3]);
});

scenario("a retry whose session is gone gets the prompt, the same data and the check's output", async (box) => {
  const missing = 'case "$*" in *--resume*) echo "No conversation found with session ID: s-1" >&2; exit 1 ;; esac';
  box.stub("claude", `${missing}\n${WORKS}\n${DONE}`);
  const steps = ['context = "echo items of run $HARNESS_RUN_ID"', `check = "echo expected 4; test -e file-2"`];
  box.config(claude("job", ...steps, "retries = 1", "retry_delay = 0"));

  await box.run(["run", "job"]);

  expect((await history(box)).at(-1)).toMatchObject({ id: 2, outcome: "success" });
  expect(promptOf(box.calls("claude")[2])).toMatch(
    /^go\n.*\nitems of run 1\n.*> done\n.*## Why you run again.*\nexpected 4\n/s,
  );
});

scenario("a command's retry starts afresh, on a branch of its own", async (box) => {
  const repo = new Repository(box);
  box.config(
    shell("job", "touch file-$HARNESS_RUN_ID; [ $HARNESS_RUN_ID = 2 ]", ...IN_REPO, "retries = 1", "retry_delay = 0"),
  );

  await box.run(["run", "job"]);

  expect(repo.changesOn("harness/job/2")).toEqual(["A\tfile-2"]);
});

scenario("an agent in a worktree continues after a shutdown, and its work is published once", async (box) => {
  const repo = new Repository(box);
  box.stub("claude", `${WORKS}\nif [ $HARNESS_RUN_ID = 1 ]; then ${STAYS}; fi\n${DONE}`);
  box.stub("publish", "");
  box.config(claude("job", ...IN_REPO, PARAMS, 'on_success = ["publish"]'));
  const serve = await box.serve();
  await box.run(["trigger", "job", "--set", "item=a"]);
  await shutDownIn(box, serve, 1);

  await box.serve();

  expect(await untilSuccess(box)).toMatchObject({ id: 2, task: 1, params: { item: "a" } });
  const [, second] = box.calls("claude");
  expect([sessionOf(second), promptOf(second)]).toEqual(["s-1", expect.stringMatching(/^You were interrupted/)]);
  expect([repo.changesOn("harness/job/1"), box.calls("publish").length]).toEqual([["A\tfile-1", "A\tfile-2"], 1]);
});

scenario(
  "an agent that is shut down while its harness is out of the config continues when that returns",
  async (box) => {
    const repo = new Repository(box);
    box.stub("claude", `${WORKS}\nif [ $HARNESS_RUN_ID = 1 ]; then ${STAYS}; fi\n${DONE}`);
    const config = claude("job", ...IN_REPO, PARAMS);
    box.config(config);
    const first = await box.serve();
    await box.run(["trigger", "job", "--set", "item=a"]);
    await until("run 1 is at work", () => box.has("at-1"));
    first.kill("SIGKILL");
    await first.done;
    box.config(claude("other"));
    await shutDownIn(box, await box.serve(), 1);

    box.config(config);
    await box.serve();

    expect(await untilSuccess(box)).toMatchObject({ id: 2, task: 1, params: { item: "a" } });
    expect(repo.changesOn("harness/job/1")).toEqual(["A\tfile-1", "A\tfile-2"]);
  },
);

scenario("after three continuations a fourth shutdown leaves the task waiting, with all its work", async (box) => {
  const repo = new Repository(box);
  box.stub("claude", `${WORKS}\n${STAYS}`);
  box.config(notify() + claude("job", ...IN_REPO, PARAMS));
  let serve = await box.serve();
  await box.run(["trigger", "job", "--set", "item=a"]);

  for (const id of [1, 2, 3, 4]) {
    await shutDownIn(box, serve, id);
    serve = await box.serve();
  }

  expect(await box.json(["tasks"])).toMatchObject([{ state: "waiting", waiting_for: "failure", runs: [1, 2, 3, 4] }]);
  expect(await untilAlert(box, "failed")).toMatchObject({ run_id: 4 });
  expect(repo.changesOn("harness/job/1")).toHaveLength(4);
});

scenario("a shutdown during on_success leaves the task waiting, since it may have published", async (box) => {
  new Repository(box);
  box.stub("claude", `${WORKS}\n${DONE}`);
  box.config(claude("job", ...IN_REPO, PARAMS, `on_success = "${STAYS}"`));
  const serve = await box.serve();
  await box.run(["trigger", "job", "--set", "item=a"]);

  await shutDownIn(box, serve, 1);

  expect(await box.json(["tasks"])).toMatchObject([{ state: "waiting", waiting_for: "failure", runs: [1] }]);
});

for (const [what, stop, told, carryOn] of [
  ["a shutdown", () => STAYS, "You were interrupted", (box, serve) => shutDownIn(box, serve, 1)],
  [
    "a usage limit",
    limited,
    "A usage limit stopped you",
    async (box, serve) => {
      await box.untilRun("goal");
      await end(serve);
      passTime(box, "2h");
    },
  ],
]) {
  scenario(`a loop that ${what} stops in its second tick goes on from that tick`, async (box) => {
    const repo = prepareTwoTicks(box, `if [ $HARNESS_RUN_ID$HARNESS_TICK = 12 ]; then ${stop()}; fi`);
    box.config(TWO_TICKS.replace("prompt =", `${PARAMS}\nprompt =`));
    const serve = await box.serve();
    await box.run(["trigger", "goal", "--set", "item=a"]);
    await carryOn(box, serve);

    await box.serve();

    expect(await untilSuccess(box, "goal")).toMatchObject({ id: 2, ticks: 2, branch: "harness/goal/1" });
    expect(box.read("steps").match(/implement \d/g)).toEqual(["implement 1", "implement 2", "implement 2"]);
    expect((await box.run(["logs", "2", "--prompt"])).stdout).toContain(told);
    expect(repo.git("show", "harness/goal/1:src/app.txt")).toBe("attempt 2");
  });
}
