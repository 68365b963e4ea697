/** What a run tells the queue of how far it got, and what it makes of an earlier run that it is to continue. */
import { expect } from "bun:test";
import { atGate, claude, end, GATE, prints, result, shell } from "../support/night.ts";
import { ROOT } from "../support/programs.ts";
import { Repository } from "../support/repository.ts";
import { scenario, streamFixture } from "../support/sandbox.ts";
import { prepareTwoTicks, TWO_TICKS } from "../support/two-ticks.ts";
import { isAlive, until } from "../support/wait.ts";

const STARTED_AT = `${Date.now()}`;
const start = (box, request) =>
  box.start([JSON.stringify({ config: box.configPath, state: box.state, id: 1, ...request })], {
    program: [process.execPath, `${ROOT}/test/support/carry-out.ts`],
    env: { STARTED_AT },
  });

async function carryOut(box, request = {}) {
  const { stdout, stderr } = await start(box, request).done;
  expect(stderr).toBe("");
  return JSON.parse(stdout);
}

/** What the queue makes of a report for the task's next run. */
const after = ({ verdict, findings, checkOutput }, why) => ({
  ...{ from: 1, why, ending: verdict.message, earlierMessages: [] },
  messages: checkOutput ? [{ from: "check", text: checkOutput }] : [],
  agent: { kind: findings.agent, model: findings.model },
  ...{ sessionId: findings.sessionId, answer: findings.answer, ticks: findings.ticks ?? null },
  worktreePath: findings.worktreePath,
  branch: {
    name: findings.branch,
    repository: findings.repository,
    base: findings.base,
    target: findings.target,
    publishedTip: null,
  },
});

const IN_REPO = ['workdir = "~/repo"', "worktree = true"];
const DONE = prints(result("done", { session_id: "s-1" }));
const LOGGED_OUT = `cat ${streamFixture("claude-401")}; exit 1`;
const TOOL = prints({ type: "assistant", message: { content: [{ type: "tool_use", name: "Bash", input: {} }] } });
const PROMPT_FILE = '[harness.job]\nharness = "claude-code"\nprompt_file = "~/gone.md"\n';

for (const [what, config, agent, reason, progress, isOutside, params] of [
  ["a lost login at the first request", claude("job"), LOGGED_OUT, "needs_login", "none", true],
  ["a login that is lost in mid-task", claude("job"), `${TOOL}\n${LOGGED_OUT}`, "needs_login", "work", true],
  ["a missing prompt file", PROMPT_FILE, DONE, "prompt", "none", true],
  ["a missing program", '[harness.job]\ncommand = ["absent"]', DONE, "spawn", "none", true],
  ["a workdir that is no repository", claude("job", "worktree = true"), DONE, "spawn", "none", true],
  ["a missing check", claude("job", 'check = ["absent"]'), DONE, "check", "work", true],
  ["a missing parameter", claude("job", 'params = { a = "" }'), DONE, "prompt", "none", false],
  [
    "a parameter that reads as an option",
    '[harness.job]\nharness = "command"\nschedule = "@daily"\nparams = { a = "" }\nargv = ["echo", "{{params.a}}"]',
    DONE,
    "prompt",
    "none",
    false,
    { a: "-n" },
  ],
  ["a command that fails", shell("job", "exit 3"), DONE, "exit", "work", false],
  ["an on_success that fails", claude("job", 'on_success = ["false"]'), DONE, "on_success", "publishing", false],
]) {
  scenario(`${what} is ${isOutside ? "an" : "no"} outside fault, with progress "${progress}"`, async (box) => {
    box.script("claude", agent);
    box.config(config);

    const report = await carryOut(box, { params });

    expect([report.verdict.reason, report.progress, report.verdict.outsideFault ?? false]).toEqual([
      reason,
      progress,
      isOutside,
    ]);
  });
}

scenario("a check that the agent has deleted from its worktree is no outside fault", async (box) => {
  new Repository(box, { "check.sh": "#!/bin/sh\n" });
  box.script("claude", `rm check.sh\n${DONE}`);
  box.config(claude("job", ...IN_REPO, 'check = ["./check.sh"]'));

  const { verdict } = await carryOut(box);

  expect([verdict.reason, verdict.outsideFault]).toEqual(["check", undefined]);
});

for (const [step, config, progress] of [
  ["precondition", shell("job", "true", `precondition = ["sh", "-c", "${GATE}"]`), "none"],
  ["command", shell("job", GATE), "work"],
  ["on_success", shell("job", "true", `on_success = ["sh", "-c", "${GATE}"]`), "publishing"],
]) {
  scenario(`a run that is killed whole in its ${step} is lost, with progress "${progress}"`, async (box) => {
    box.config(config);
    const first = start(box, {});
    await atGate(box);
    await end(first, "SIGKILL");
    const { leader } = box.journal().steps.at(-1).tree;
    process.kill(-leader.pid, "SIGKILL");
    await until("the step has ended", () => !isAlive(leader.pid));

    expect(await carryOut(box, { isAdopted: true })).toMatchObject({ verdict: { reason: "lost" }, progress });
  });
}

for (const period of ["today", undefined]) {
  scenario(`a cap ${period ? "on a day is" : "on one run is not"} shared`, async (box) => {
    prepareTwoTicks(box);
    box.config(TWO_TICKS.replaceAll("goal", "job"));

    const { verdict } = await carryOut(box, { allowance: { leftUsd: 0.25, cap: "the cap", period } });

    expect([verdict.reason, verdict.sharedCap]).toEqual(["budget", period && true]);
  });
}

scenario(
  "a retry continues the branch and the session, and gets the end of the failed check's output as data",
  async (box) => {
    const repo = new Repository(box);
    box.stub("claude", `touch file-$HARNESS_RUN_ID\n${DONE}`);
    box.script("check", '[ -e file-2 ] || { seq 100000; echo "expected 4 with $TOKEN"; exit 1; }');
    box.stub("wanted", "");
    box.config(
      claude("job", ...IN_REPO, 'check = ["check"]', 'precondition = ["wanted"]', 'env = { TOKEN = "very-secret" }'),
    );
    const failed = await carryOut(box);

    const retry = await carryOut(box, { id: 2, continuation: after(failed, "retry") });

    expect(retry).toMatchObject({ verdict: { outcome: "success" }, findings: { branch: "harness/job/1" } });
    expect(repo.changesOn("harness/job/1")).toEqual(["A\tfile-1", "A\tfile-2"]);
    const [first, { argv, stdin, cwd }] = box.calls("claude");
    expect([argv.join(" "), cwd]).toEqual([expect.stringMatching(/--resume[= ]s-1/), first.cwd]);
    expect(stdin || argv.at(-1)).toMatch(
      /^Your last attempt.*<(data-\w+)>\n[\d\n]+\n100000\nexpected 4 with \*\*\*\n<\/\1>$/s,
    );
    expect([retry.checkOutput, box.calls("wanted").length]).toEqual([undefined, 2]);
  },
);

scenario(
  "a loop that a usage limit stopped in its second tick goes on with that tick, and is told why",
  async (box) => {
    const limited = `[ $HARNESS_RUN_ID$HARNESS_TICK != 12 ] || { cat ${streamFixture("claude-five-hour-limit")}; exit 1; }`;
    prepareTwoTicks(box, limited);
    box.config(TWO_TICKS.replaceAll("goal", "job"));
    const stopped = await carryOut(box);

    const next = await carryOut(box, { id: 2, continuation: after(stopped, "limit") });

    expect(next).toMatchObject({ verdict: { outcome: "success" }, findings: { ticks: 2, branch: "harness/job/1" } });
    expect(box.read("steps").match(/implement \d/g)).toEqual(["implement 1", "implement 2", "implement 2"]);
    expect(box.read(`${box.state}/runs/2/2-implement.prompt.md`)).toContain("A usage limit stopped you");
  },
);
