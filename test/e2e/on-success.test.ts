import { expect } from "bun:test";
import { atGate, claude, end, GATE, history, prints, result, shell } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";

const IN_REPO = ['workdir = "~/repo"', "worktree = true"];

scenario(
  "on_success runs in workdir with the finished branch and the whole answer, and text stays text",
  async (box) => {
    const repo = new Repository(box);
    const answer = `$(touch ~/pwned) {{run.id}}\n${"long ".repeat(5000)}end`;
    box.stub("claude", `echo fixed >src/app.txt\n${prints(result(answer))}`);
    box.stub("publish", 'git show "$1:src/app.txt" >~/published; cp "$HARNESS_ANSWER_FILE" ~/answer');
    const argv = [
      "publish",
      "{{run.branch}}",
      "{{harness.name}} #{{run.id}}",
      "{{model?}}",
      "{{.Name}}",
      "{{literal_open}}model}}",
    ];
    box.config(
      claude(
        "job",
        ...IN_REPO,
        `check = ["sh", "-c", 'grep -q end "$HARNESS_ANSWER_FILE"']`,
        `on_success = ${JSON.stringify(argv)}`,
      ),
    );

    expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success", branch: "harness/job/1" });

    expect(box.calls("publish")).toMatchObject([
      {
        argv: ["harness/job/1", "job #1", "", "{{.Name}}", "{{model}}"],
        cwd: repo.path,
        env: { HARNESS_BRANCH: "harness/job/1" },
      },
    ]);
    expect([box.read("published"), box.read("answer"), box.has("pwned")]).toEqual(["fixed\n", answer, false]);
    expect(repo.git("log", "-1", "--format=%B", "harness/job/1")).toStartWith("$(touch ~/pwned) {{run.id}}\n\n");
  },
);

scenario("an on_success that fails keeps the branch, and the agent is not run again", async (box) => {
  const repo = new Repository(box);
  const fails = 'on_success = ["sh", "-c", "echo rejected >&2; exit 1"]';
  box.config(shell("job", "touch new", ...IN_REPO, fails, "retries = 2", "retry_delay = 0"));

  await box.run(["run", "job"]);

  expect(await history(box)).toMatchObject([
    { reason: "on_success", message: "on_success exited with status 1: rejected", review: "waiting" },
  ]);
  expect(repo.changesOn("harness/job/1")).toEqual(["A\tnew"]);
});

scenario("on_success is left out after a failed check, and after a worktree run that changed nothing", async (box) => {
  new Repository(box);
  box.stub("publish", "");
  const publish = 'on_success = ["publish"]';
  box.config(shell("idle", "true", ...IN_REPO, publish) + shell("broken", "true", 'check = ["false"]', publish));

  expect((await box.json(["run", "idle"])).outcome).toBe("success");
  expect((await box.json(["run", "broken"])).reason).toBe("check");
  expect(box.calls("publish")).toEqual([]);
});

scenario("on_success needs no worktree, and starts once across a kill", async (box) => {
  box.stub("publish", GATE);
  box.config(shell("job", "true", 'on_success = ["publish"]'));
  const run = box.start(["run", "job"]);
  await atGate(box);
  await end(run, "SIGKILL");

  await box.serve();
  box.write("go", "");

  expect((await box.untilRun("job")).outcome).toBe("success");
  expect(box.calls("publish")).toHaveLength(1);
});

scenario("a placeholder with no value fails the run before on_success starts", async (box) => {
  box.config(shell("job", "true", 'on_success = ["touch", "ran{{event.id}}"]'));

  expect(await box.json(["run", "job"])).toMatchObject({
    reason: "prompt",
    message: expect.stringContaining("{{event.id}}"),
  });
  expect(box.has("ran")).toBe(false);
});

for (const [argv, complaint] of [
  ['["echo", "{{run.brnach}}"]', 'Did you mean "run.branch"'],
  ['["{{harness.name}}"]', "the program's name"],
  ['["echo", "{{run.branch}}"]', "worktree = true"],
]) {
  scenario(`on_success = ${argv} is a load error`, async (box) => {
    box.config(shell("job", "true", `on_success = ${argv}`));

    const { code, stderr } = await box.run(["validate"]);

    expect(code).toBe(2);
    expect(stderr).toContain(complaint);
  });
}
