import { expect } from "bun:test";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { until } from "../support/wait.ts";
import { COMMIT, GIT, setUp, worktreeJob } from "../support/worktree-job.ts";

const BRANCH = "harness/job/1";
const WAIT = "touch ~/waiting; until [ -e ~/go ]; do sleep 0.1; done";

/** Makes run 1, which adds `first`, and then configures the job anew for a reply to it. */
async function afterFirstRun(box, script, more) {
  const repo = new Repository(box);
  worktreeJob(box, "echo 1 > first");
  const first = await box.json(["run", "job"]);
  worktreeJob(box, script, more);
  return { repo, first, reply: () => box.json(["reply", "1", "go on"]) };
}

/** The user commits a file to the branch, in a checkout of it that goes again. */
function commitAsUser(box, repo, file) {
  const folder = box.path("mine");
  repo.git("worktree", "add", "-q", folder, BRANCH);
  Bun.spawnSync(["sh", "-c", `echo ${file} > ${file}; ${COMMIT}`], { cwd: folder, env: box.env });
  repo.git("worktree", "remove", folder);
  return repo.git("rev-parse", BRANCH);
}

scenario(
  "a reply goes on from the user's commit, at the same path, and its diffstat is the whole branch's",
  async (box) => {
    const { repo, first, reply } = await afterFirstRun(box, "cat dependency > second", setUp("echo 2 > dependency"));
    const users = commitAsUser(box, repo, "users");

    const run = await reply();

    expect(run).toMatchObject({ branch: BRANCH, base: first.base, diffstat: "3 files changed, 3 insertions(+)" });
    expect(repo.git("rev-parse", BRANCH, `${BRANCH}^`)).toBe(`${run.tip}\n${users}`);
    expect(box.calls("agent").map(({ cwd }) => cwd)).toEqual(Array(2).fill(`${box.state}/worktrees/1`));
  },
);

scenario("a reply leaves alone a folder that has taken its path", async (box) => {
  const { reply } = await afterFirstRun(box, "touch second");
  const file = box.write(`${box.state}/worktrees/1/precious`, "");

  expect(await reply()).toMatchObject({ outcome: "success", branch: BRANCH });
  expect([box.has(file), box.calls("agent")[1].cwd]).toEqual([true, `${box.state}/worktrees/2`]);
});

for (const [how, script, more, files] of [
  ["changes nothing", "true", "", ["A\tfirst"]],
  ["fails in set-up", "true", setUp("git reset --hard main; exit 1"), ["A\tfirst"]],
  ["is reset by set-up", "cat first > second", setUp("git reset --hard main"), ["A\tfirst", "A\tsecond"]],
  ["deletes the branch", `git branch -D ${BRANCH}`, "", ["A\tfirst"]],
  ["resets the branch", `git checkout ${BRANCH}; git reset --hard main`, "", [""]],
  ["amends the branch", `git checkout ${BRANCH}; git mv first second; ${GIT} commit --amend -m x`, "", ["A\tsecond"]],
]) {
  scenario(`a reply that ${how} keeps the branch and all that was on it`, async (box) => {
    const { repo, first, reply } = await afterFirstRun(box, script, more);
    const before = repo.checkout();

    const run = await reply();

    expect(run).toMatchObject({ branch: BRANCH, tip: repo.git("rev-parse", BRANCH), review: "waiting" });
    expect([repo.git("merge-base", first.tip, BRANCH), repo.workOf(run)]).toEqual([first.tip, files]);
    expect(repo.checkout()).toEqual(before);
  });
}

scenario("what a reply's set-up pulls does not pass for the agent's work", async (box) => {
  const { repo, reply } = await afterFirstRun(box, "touch second", setUp(`${GIT} pull --rebase origin main`));
  repo.withRemote()("theirs");

  const run = await reply();

  expect([run.outcome, repo.workOf(run)]).toEqual(["success", ["A\tfirst", "A\tsecond"]]);
});

scenario("a reset in a reply does not move the branch, even for a while or when all is then killed", async (box) => {
  const { repo, first } = await afterFirstRun(box, `git reset --hard main; touch second; ${WAIT}`);
  const crashing = box.start(["reply", "1", "go on"]);
  await until("the agent has reset", () => box.has("waiting"));
  const { pid } = await box.json(["describe", "job"]);
  crashing.kill("SIGKILL");
  await crashing.done;
  process.kill(-pid, "SIGKILL");
  expect(repo.git("rev-parse", BRANCH)).toBe(first.tip);

  await box.serve();

  const run = await box.untilRun("job", ({ id, ended_at }) => id === 2 && ended_at);
  expect([run.reason, repo.git("rev-parse", `${BRANCH}^`), repo.workOf(run)]).toEqual([
    "lost",
    first.tip,
    ["A\tsecond"],
  ]);
});

scenario("a reply to a branch that is checked out fails before any agent starts", async (box) => {
  const { repo, first, reply } = await afterFirstRun(box, "touch second");
  repo.git("checkout", "-q", BRANCH);

  expect((await reply()).message).toContain(`it is checked out in ${repo.path}`);
  expect([repo.git("rev-parse", BRANCH), box.calls("agent").length]).toEqual([first.tip, 1]);
});

for (const [how, meddle] of [
  ["checks out", (_, repo) => repo.git("checkout", "-q", BRANCH)],
  ["commits to", (box, repo) => commitAsUser(box, repo, "users")],
]) {
  scenario(`when the user ${how} the branch during a reply, the work goes to another`, async (box) => {
    const { repo, reply } = await afterFirstRun(box, `touch second; ${WAIT}`);
    const replying = reply();
    await until("the agent works", () => box.has("waiting"));
    meddle(box, repo);
    const users = repo.git("rev-parse", BRANCH);
    box.write("go", "");

    const run = await replying;

    expect(run).toMatchObject({
      branch: "harness/job/2",
      message: expect.stringContaining("work is on harness/job/2"),
    });
    expect([repo.git("rev-parse", BRANCH), repo.workOf(run)]).toEqual([users, ["A\tfirst", "A\tsecond"]]);
  });
}

scenario("a reply to a loop does not answer for the paths that the user changed", async (box) => {
  const script = `echo fixed > src/app.txt; echo '{"verdict": "pass", "reason": "fine"}'`;
  const { repo, reply } = await afterFirstRun(box, script, '[harness.job.loop]\nallowed_paths = ["src"]');
  commitAsUser(box, repo, "users");

  const run = await reply();

  expect([run.outcome, repo.workOf(run)]).toEqual(["success", ["A\tfirst", "M\tsrc/app.txt", "A\tusers"]]);
});
