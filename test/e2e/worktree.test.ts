import { expect } from "bun:test";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { until } from "../support/wait.ts";

function worktreeJob(box, script, more = "", workdir = "~/repo") {
  box.stub("agent", script);
  box.config(`[harness.job]\ncommand = ["agent"]\nprompt = "go"\nworktree = true\nworkdir = "${workdir}"\n${more}`);
}

scenario("a worktree run commits its changes on a branch and leaves a dirty checkout as it was", async (box) => {
  const repo = new Repository(box);
  const before = repo.checkout();
  worktreeJob(
    box,
    "cat README.md; echo fixed > src/app.txt; echo new > 'é new.txt'; rm docs/guide.md; mkdir ignored; touch ignored/x",
  );

  const run = await box.json(["run", "job"]);

  expect(run).toMatchObject({ outcome: "success", answer: "readme", branch: "harness/job/1" });
  expect(repo.changesOn(run.branch)).toEqual(["D\tdocs/guide.md", "M\tsrc/app.txt", 'A\t"\\303\\251 new.txt"']);
  expect(repo.checkout()).toEqual(before);
  for (const verb of ["runs", "digest"]) {
    expect((await box.run([verb])).stdout).toContain(
      "branch harness/job/1 (3 files changed, 2 insertions(+), 2 deletions(-))",
    );
  }
});

scenario("a run that changes nothing leaves no branch", async (box) => {
  const repo = new Repository(box);
  worktreeJob(box, "echo all is well");

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success", branch: null, diffstat: null });
  expect(repo.branches()).toEqual(["main"]);
});

scenario("a workdir below the top of the repository has its counterpart in the worktree", async (box) => {
  const repo = new Repository(box);
  worktreeJob(box, "echo fixed > app.txt", "", "~/repo/src");

  const run = await box.json(["run", "job"]);

  const [{ cwd, env }] = box.calls("agent");
  expect([cwd, env.PWD]).toEqual([`${box.state}/worktrees/1/src`, cwd]);
  expect((await box.json(["run", "job", "--dry-run"])).cwd).toBe(`${box.state}/worktrees/RUN/src`);
  expect(repo.changesOn(run.branch)).toEqual(["M\tsrc/app.txt"]);
});

scenario("the agent's own commits are kept, even on a branch that it switched to", async (box) => {
  const repo = new Repository(box);
  worktreeJob(
    box,
    "git checkout -q --detach; echo a > a; git add a; git -c user.name=A -c user.email=a@example.com commit -qm mine; echo b > b",
  );

  const run = await box.json(["run", "job"]);

  expect(repo.git("log", "--format=%s", run.branch).split("\n")).toEqual(["job: run 1", "mine", "start"]);
  expect(repo.changesOn(run.branch)).toEqual(["A\ta", "A\tb"]);
});

for (const [how, ending, more, outcome] of [
  ["fails", "exit 3", "", "failed"],
  ["times out", "sleep 600", 'timeout = "3s"', "timed_out"],
  [
    "commits and then leaves the branch",
    "git -c user.name=A -c user.email=a@example.com commit -qam half; git checkout -q --detach main",
    "",
    "success",
  ],
  ["fails its check", "", 'check = ["sh", "-c", "touch coverage; exit 1"]', "failed"],
  ["wrecks its link to the repository", "touch $(git rev-parse --git-dir)/index.lock; rm .git", "", "success"],
]) {
  scenario(`the work of a run that ${how} is kept on its branch`, async (box) => {
    const repo = new Repository(box);
    const before = repo.checkout();
    worktreeJob(box, `echo half > src/app.txt; ${ending}`, more);

    const run = await box.json(["run", "job"]);

    expect(run.outcome).toBe(outcome);
    expect(repo.changesOn(run.branch)).toEqual(["M\tsrc/app.txt"]);
    expect(repo.checkout()).toEqual(before);
  });
}

scenario("a workdir outside a repository, or in one with no commit, is named as the fault", async (box) => {
  worktreeJob(box, "true", "", "~/plain");
  box.write("plain/file", "");
  expect(await box.json(["run", "job"])).toMatchObject({
    outcome: "failed",
    message: expect.stringContaining("needs a git repository"),
  });

  Bun.spawnSync(["git", "init", "-q"], { cwd: box.path("plain"), env: box.env });
  expect(await box.json(["run", "job"])).toMatchObject({
    outcome: "failed",
    message: expect.stringContaining("needs a commit"),
  });
  expect(box.calls("agent")).toEqual([]);
});

scenario("worktree_setup runs first, and what it leaves is not committed", async (box) => {
  const repo = new Repository(box);
  worktreeJob(
    box,
    "cat deps/lib > src/app.txt",
    `worktree_setup = ["sh", "-c", "mkdir deps; echo lib > deps/lib; echo x >> README.md"]`,
  );

  const run = await box.json(["run", "job"]);

  expect(repo.changesOn(run.branch)).toEqual(["M\tsrc/app.txt"]);
  expect(repo.git("show", `${run.branch}:src/app.txt`)).toBe("lib");
});

scenario("a failing worktree_setup starts no agent and leaves nothing", async (box) => {
  const repo = new Repository(box);
  const before = repo.checkout();
  worktreeJob(box, "true", `worktree_setup = ["sh", "-c", "touch half; echo no network >&2; exit 2"]`);

  expect(await box.json(["run", "job"])).toMatchObject({
    reason: "exit",
    message: "worktree_setup exited with status 2: no network",
  });
  expect([box.calls("agent"), repo.branches(), repo.checkout()]).toEqual([[], ["main"], before]);
});

scenario(
  "an existing branch of the run's name is not overwritten, and hooks and git's variables are not obeyed",
  async (box) => {
    const repo = new Repository(box);
    repo.git("branch", "harness/job/1");
    box.write("repo/.git/hooks/post-checkout", "#!/bin/sh\nexit 1\n", 0o755);
    const before = repo.checkout();
    worktreeJob(box, "echo fixed > src/app.txt; git add -A");

    const run = await box.json(["run", "job"], {
      env: { GIT_DIR: `${repo.path}/.git`, GIT_INDEX_FILE: `${repo.path}/.git/index` },
    });

    expect(run).toMatchObject({ outcome: "success", branch: "harness/job/1-2" });
    expect(repo.git("rev-parse", "harness/job/1")).toBe(before.main);
    expect(repo.checkout()).toEqual(before);
  },
);

scenario(
  "after a crash that takes the agent too, the next serve keeps its work and removes the folder",
  async (box) => {
    const repo = new Repository(box);
    const before = repo.checkout();
    worktreeJob(box, "echo half > src/app.txt; touch ~/working; sleep 600");
    const crashing = box.start(["run", "job"]);
    await until("the agent works", () => box.has("working"));
    const { pid } = await box.json(["describe", "job"]);
    crashing.kill("SIGKILL");
    await crashing.done;
    process.kill(-pid, "SIGKILL");

    await box.serve();

    expect(await box.untilRun("job")).toMatchObject({
      outcome: "interrupted",
      reason: "lost",
      branch: "harness/job/1",
    });
    expect(repo.changesOn("harness/job/1")).toEqual(["M\tsrc/app.txt"]);
    expect(repo.checkout()).toEqual(before);
  },
);
