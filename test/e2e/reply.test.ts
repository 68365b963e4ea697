import { expect } from "bun:test";
import { rmSync } from "node:fs";
import { atGate, claude, GATE, history, prints, result, shell } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { passTime } from "../support/store.ts";

const IN_REPO = ['workdir = "~/repo"', "worktree = true"];
const WORKS = `touch file-$HARNESS_RUN_ID\n${prints(result("I added a file", { session_id: "s-1" }))}`;
const sessionOf = ({ argv }) => /--resume[= ](\S+)/.exec(argv.join(" "))?.[1];

scenario(
  "a reply continues the session, at the same path and on the same branch, under the same check",
  async (box) => {
    const repo = new Repository(box);
    box.stub("claude", WORKS);
    for (const name of ["check", "publish"]) box.stub(name, "");
    const once = 'precondition = ["mkdir", "only-once"]';
    box.config(claude("job", ...IN_REPO, once, 'check = ["check"]', 'on_success = ["publish"]'));
    await box.run(["run", "job"]);
    await box.run(["pause", "job"]);

    const run = await box.json(["reply", "1", "one more, $please"]);

    expect(run).toMatchObject({
      outcome: "success",
      trigger: "reply",
      reply_to: 1,
      branch: "harness/job/1",
      message: null,
    });
    const [first, second] = box.calls("claude");
    expect([sessionOf(second), second.argv.at(-1), second.cwd]).toEqual(["s-1", "one more, $please", first.cwd]);
    expect(repo.changesOn("harness/job/1")).toEqual(["A\tfile-1", "A\tfile-2"]);
    expect((await history(box)).map((each) => each.review)).toEqual(["superseded", "waiting"]);
    expect([box.calls("check").length, box.calls("publish").length]).toEqual([2, 2]);
    expect((await box.run(["logs", "job", "--prompt"])).stdout).toContain("one more, $please");
    expect((await box.run(["reply", "1", "again"])).stderr).toContain("a later run has carried on");
  },
);

scenario("where no session can be resumed, a fresh agent gets the prompt, the answer and the message", async (box) => {
  box.stub("tool", "echo first answer");
  box.config('[harness.job]\ncommand = ["tool"]\nprompt = "the task"\n');
  await box.run(["run", "job"]);

  expect((await box.json(["reply", "1", "and", "why?"])).message).toContain("no session could be resumed");
  expect(box.calls("tool")[1].stdin).toMatch(/^the task\n.*> first answer\n.*and why\?\n$/s);
});

scenario("a reply to a decided run starts a new branch, and rerun repeats the message", async (box) => {
  const repo = new Repository(box);
  box.stub("claude", WORKS);
  box.config(claude("job", ...IN_REPO));
  await box.run(["run", "job"]);
  repo.git("branch", "-D", "harness/job/1");

  expect(await box.json(["reply", "1", "try again"])).toMatchObject({ outcome: "success", branch: "harness/job/2" });
  expect(await box.json(["rerun", "2"])).toMatchObject({ outcome: "success", branch: "harness/job/2" });
  expect(box.calls("claude")[2].argv.at(-1)).toBe("try again");
  expect(await box.json(["rerun", "1"])).toMatchObject({ trigger: "manual", branch: "harness/job/4" });
});

scenario("a reply that meets a usage limit keeps its message, and runs when the hold lifts", async (box) => {
  const limited = prints(result("You've hit your limit", { is_error: true, session_id: "s-1" }));
  box.stub("claude", `if [ $HARNESS_RUN_ID = 2 ]; then ${limited}; else ${WORKS}; fi`);
  box.config(claude("job"));
  await box.run(["run", "job"]);

  expect((await box.json(["reply", "1", "go on"])).reason).toBe("usage_limit");
  await box.serve();
  await box.run(["reload"]);
  expect((await history(box))[2]).toMatchObject({ trigger: "release", outcome: "queued", reply_to: 1 });
  passTime(box, "1h");

  expect(await box.untilRun("job", (run) => run.id === 3 && run.ended_at)).toMatchObject({ outcome: "success" });
  expect(box.calls("claude").map(({ argv }) => argv.at(-1))).toEqual(["go", "go on", "go on"]);
});

scenario("a reply to a loop keeps to its blast radius, and its verifier is told of the message", async (box) => {
  new Repository(box);
  box.stub("work", "echo $HARNESS_RUN_ID >src/app.txt; [ $HARNESS_RUN_ID != 3 ] || touch outside; echo edited");
  box.stub("judge", `echo '{"verdict": "pass", "reason": "fine"}'`);
  box.config(`[harness.goal]\ncommand = ["work"]\nprompt = "go"\nworkdir = "~/repo"
loop = { allowed_paths = ["src"], verify = { command = ["judge"] } }`);
  await box.run(["run", "goal"]);

  expect(await box.json(["reply", "1", "make it two"])).toMatchObject({ outcome: "success", branch: "harness/goal/1" });
  expect(box.calls("judge")[1].stdin).toContain("make it two");
  expect(await box.json(["reply", "2", "more"])).toMatchObject({ reason: "out_of_scope", branch: "harness/goal/1" });
});

scenario("a reply is refused while another runs, and where there is nobody to reply to", async (box) => {
  box.stub("claude", `[ $HARNESS_RUN_ID != 3 ] || { ${GATE}; }\n${WORKS}`);
  box.config(claude("job") + shell("script", "true"));
  for (const name of ["job", "script"]) await box.run(["run", name]);
  box.start(["reply", "1", "first"]);
  await atGate(box);

  for (const [args, code, complaint] of [
    [["1", "second"], 1, "run 3, a reply to run 1, is still running"],
    [["3", "early"], 1, "run 3 is still running"],
    [["2", "hello"], 2, "takes no prompt"],
    [["1", " "], 2, "blank"],
    [["9", "hello"], 1, "there is no run 9"],
  ]) {
    expect(await box.run(["reply", ...args])).toMatchObject({ code, stderr: expect.stringContaining(complaint) });
  }
});

scenario("a commit that was published is not published again after a reply that failed", async (box) => {
  new Repository(box);
  box.stub("claude", `[ $HARNESS_RUN_ID = 2 ] && exit 1; touch file\n${prints(result("Done"))}`);
  box.stub("publish", "");
  box.config(claude("job", ...IN_REPO, 'on_success = ["publish"]'));

  await box.run(["run", "job"]);
  await box.run(["reply", "1", "why?"]);
  await box.run(["reply", "2", "why?"]);

  expect((await history(box)).map((run) => run.outcome)).toEqual(["success", "failed", "success"]);
  expect(box.calls("publish")).toHaveLength(1);
});

scenario("a failed attempt takes no reply and no decision while its retry carries its branch on", async (box) => {
  const repo = new Repository(box);
  const byRun = `case $HARNESS_RUN_ID in 1) touch one; exit 1;; 2) touch two; (cd; ${GATE});; esac`;
  box.stub("claude", `${byRun}\n${prints(result("Done"))}`);
  box.config(claude("job", ...IN_REPO, "retries = 1", "retry_delay = 0"));
  const run = box.start(["run", "job"]);
  await atGate(box);

  for (const args of [
    ["reply", "1", "why did you fail?"],
    ["accept", "1"],
    ["reject", "1"],
  ])
    expect(await box.run(args)).toMatchObject({ code: 1, stderr: expect.stringContaining("run 2") });

  box.write("go", "");
  await run.done;
  expect((await history(box)).map((each) => each.review)).toEqual(["superseded", "waiting"]);
  expect(repo.changesOn("harness/job/1")).toEqual(["A\tone", "A\ttwo"]);
});

scenario("a reply says so when its event's payload is no longer kept", async (box) => {
  box.stub("claude", prints(result("Done")));
  box.config(claude("job", "keep_runs = 1"));
  await box.run(["run", "job", "--event", box.write("event.json", '{"payload": "news"}')]);
  await box.run(["run", "job"]);

  expect((await box.json(["reply", "1", "why?"])).message).toContain("payload is no longer kept");
});

scenario("reply and rerun find a project that is not up from another folder, and from a namesake", async (box) => {
  box.stub("tool", "pwd");
  for (const folder of ["shop", "other/shop"])
    box.write(`${folder}/harness.toml`, '[harness.job]\ncommand = ["tool"]\nprompt = "the task"\n');
  await box.run(["run", "job"], { cwd: "shop" });
  const inShop = { harness: "shop/job", outcome: "success", answer: box.path("shop") };

  expect(await box.json(["reply", "1", "more"])).toMatchObject({ ...inShop, reply_to: 1 });
  expect(await box.json(["rerun", "1"])).toMatchObject(inShop);
  expect(await box.json(["rerun", "1"], { cwd: "other/shop" })).toMatchObject(inShop);
  expect(await box.json(["list"])).toEqual([]);
});

scenario("a project's run whose folder is no longer kept is found by its repository", async (box) => {
  new Repository(box);
  box.stub("claude", WORKS);
  box.write("repo/harness.toml", claude("job", "worktree = true", "sandbox = false"));
  await box.run(["run", "job"], { cwd: "repo" });
  rmSync(`${box.state}/runs/1`, { recursive: true });

  expect(await box.json(["reply", "1", "more"])).toMatchObject({ outcome: "success", reply_to: 1 });
});
