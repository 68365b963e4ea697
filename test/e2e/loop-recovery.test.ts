import { expect } from "bun:test";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { isAlive, until } from "../support/wait.ts";

const PASS = `echo '{"verdict": "pass", "reason": "it is fixed"}'`;
const WAIT = "touch ~/waiting; until [ -e ~/go ]; do sleep 0.1; done";

function loopJob(box, { implement = "echo fixed > src/app.txt; echo edited", verify = PASS, harness = "" }) {
  box.stub("implement", implement);
  box.stub("verify", verify);
  box.config(`[harness.goal]\ncommand = ["implement"]\nprompt = "go"\nworkdir = "~/repo"\n${harness}
[harness.goal.loop]\norchestrate = false\nverify = { command = ["verify"] }`);
}

/** Starts the loop, and kills Harness just after the first git command that has these words in it. */
async function crashAfterGit(box, words) {
  box.script(
    "git",
    `${Bun.which("git")} "$@"; status=$?
case "$*" in *"${words}"*) if [ ! -e ~/crashed ]; then echo $$ > ~/crashed; kill -9 $PPID; fi ;; esac; exit $status`,
  );
  await box.run(["run", "goal"]);
  const git = await box.untilPid("crashed");
  await until("git ends", () => !isAlive(git));
}

for (const words of ["worktree add", "add --update", "commit-tree", "symbolic-ref", "--shortstat"]) {
  scenario(
    `a loop whose Harness is killed at git ${words} is finished by the next, and no role runs twice`,
    async (box) => {
      const repo = new Repository(box);
      const before = repo.checkout();
      loopJob(box, {});
      await crashAfterGit(box, words);

      await box.serve();

      const run = await box.untilRun("goal");
      expect(run).toMatchObject({ outcome: "success", answer: "edited", ticks: 1, branch: "harness/goal/1" });
      expect([box.calls("implement").length, box.calls("verify").length]).toEqual([1, 1]);
      expect(repo.git("log", "--format=%B", `main..${run.branch}`)).toBe("edited\n\ngoal: run 1, tick 1");
      expect(repo.checkout()).toEqual(before);
    },
  );
}

scenario("a loop that is killed while it clears up keeps the ending that it had come to", async (box) => {
  const repo = new Repository(box);
  loopJob(box, { harness: 'check = ["installed-later"]' });
  await crashAfterGit(box, "--shortstat");
  box.script("installed-later", "true");

  await box.serve();

  expect(await box.untilRun("goal")).toMatchObject({
    reason: "check",
    message: expect.stringContaining("not found on PATH"),
    answer: "edited",
    ticks: 1,
  });
  expect(repo.changesOn("harness/goal/1")).toEqual(["M\tsrc/app.txt"]);
});

scenario("what a loop spent before a crash still counts against its cap", async (box) => {
  new Repository(box);
  const result = { type: "result", is_error: false, num_turns: 1, result: "done", total_cost_usd: 0.75 };
  box.stub("claude", `echo '${JSON.stringify(result)}'`);
  box.script("check", WAIT);
  box.config(`[harness.goal]\nharness = "claude-code"\nprompt = "go"\nworkdir = "~/repo"\ncheck = ["check"]
max_cost_usd = 1\n[harness.goal.loop]`);
  const crashing = box.start(["run", "goal"]);
  await until("the check runs", () => box.has("waiting"));
  crashing.kill("SIGKILL");
  await crashing.done;

  await box.serve();
  box.write("go", "");

  expect((await box.untilRun("goal")).reason).toBe("budget");
  expect(box.calls("claude").map(({ argv }) => argv[argv.indexOf("--max-budget-usd") + 1])).toEqual(["1", "0.25"]);
});

scenario("a loop whose implementer cannot work at all is retried, and stalled on its last attempt", async (box) => {
  new Repository(box);
  loopJob(box, {
    implement: "echo no network >&2; exit 1",
    verify: "exit 1",
    harness: 'retries = 1\nretry_delay = "1s"',
  });

  await box.run(["run", "goal"]);

  expect(await box.json(["runs"])).toMatchObject([
    { attempt: 2, reason: "stalled" },
    { attempt: 1, reason: "exit", message: expect.stringContaining("no network") },
  ]);
});

scenario("a secret that the roles and the check print is in no briefing, commit, journal or record", async (box) => {
  const repo = new Repository(box);
  loopJob(box, {
    implement: "echo $HARNESS_TICK > src/app.txt; echo used $TOKEN",
    verify: `printf '{"verdict": "fail", "reason": "saw %s"}' $TOKEN`,
    harness: 'env = { TOKEN = "hunter2-hunter2" }\ncheck = ["sh", "-c", "echo $TOKEN; exit 1"]',
  });

  const run = await box.json(["run", "goal"]);

  for (const text of [
    JSON.stringify(run),
    box.calls("implement")[1].stdin,
    repo.git("log", run.branch),
    box.read(`${box.state}/runs/1/journal.json`),
  ]) {
    expect(text).toContain("***");
    expect(text).not.toContain("hunter2");
  }
});
