import { expect } from "bun:test";
import { readdirSync, rmSync } from "node:fs";
import { claude, prints, result } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { until } from "../support/wait.ts";
import { COMMIT, GIT, setUp, worktreeJob } from "../support/worktree-job.ts";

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

scenario("a run records its repository and base, and its tip only when it changed something", async (box) => {
  const repo = new Repository(box);
  worktreeJob(box, "[ $HARNESS_RUN_ID = 1 ] || touch new");
  const start = { repository: repo.path, base: repo.git("rev-parse", "main") };

  expect(await box.json(["run", "job"])).toMatchObject({ ...start, tip: null });
  expect(await box.json(["run", "job"])).toMatchObject({ ...start, tip: repo.git("rev-parse", "harness/job/2") });
});

scenario("a folder at the worktree's path, left by a run of an earlier store, is not deleted", async (box) => {
  const repo = new Repository(box);
  const left = `${box.state}/worktrees/1`;
  worktreeJob(box, "[ -e ~/once ] || { touch ~/once; echo rescue me > work; touch ~/working; sleep 600; }; touch new");
  const crashing = box.start(["run", "job"]);
  await until("the agent works", () => box.has("working"));
  const { pid } = await box.json(["describe", "job"]);
  crashing.kill("SIGKILL");
  await crashing.done;
  process.kill(-pid, "SIGKILL");
  for (const name of readdirSync(box.state))
    if (name !== "worktrees") rmSync(`${box.state}/${name}`, { recursive: true });

  const run = await box.json(["run", "job"]);

  expect([run.id, run.outcome, repo.changesOn(run.branch)]).toEqual([1, "success", ["A\tnew"]]);
  expect(box.read(`${left}/work`)).toBe("rescue me\n");
  expect(repo.git("-C", left, "status", "--short")).toBe("?? work");
});

scenario("a file from set-up that the agent commits with all else is in no commit of the branch", async (box) => {
  const repo = new Repository(box);
  worktreeJob(
    box,
    `touch a; ${COMMIT}; touch b; git add b; ${GIT} commit -qm 'et voilà' -m 'a body'; git rev-parse HEAD > ~/head`,
    `${setUp("echo hunter2 > .env.local; echo hunter2 >> README.md")}
check = ["sh", "-c", "git rev-parse HEAD | grep -f ~/head && git diff --quiet HEAD"]`,
  );

  const run = await box.json(["run", "job"]);

  expect(run).toMatchObject({ outcome: "success", message: null });
  expect(repo.git("log", "--format=%an: %B", `main..${run.branch}`)).toBe("A: et voilà\n\na body\n\nA: mine");
  expect(repo.git("log", "--patch", run.branch)).not.toContain("hunter2");
  expect(repo.changesOn(run.branch)).toEqual(["A\ta", "A\tb"]);
});

scenario("a file from set-up that the agent edits, or commits though it was ignored, is named", async (box) => {
  new Repository(box);
  worktreeJob(box, `echo more >> .env.é; rm .gitignore; ${COMMIT}`, setUp("mkdir ignored; touch .env.é ignored/key"));

  expect((await box.json(["run", "job"])).message).toBe(
    "The branch holds files that worktree_setup made or changed: .env.é, ignored/key",
  );
});

scenario("commits that the agent switched away from stay in the branch's history, and the run says so", async (box) => {
  const repo = new Repository(box);
  const leave = "git checkout -q --detach main";
  worktreeJob(box, `touch first; ${COMMIT}; ${leave}; touch second; ${COMMIT}; ${leave}; touch third`);

  const run = await box.json(["run", "job"]);

  expect(repo.changesOn(run.branch)).toEqual(["A\tthird"]);
  expect(repo.git("ls-tree", "--name-only", `${run.branch}^1`, "first")).toBe("first");
  expect(repo.git("ls-tree", "--name-only", `${run.branch}^2`, "second")).toBe("second");
  expect(run.message).toContain("moved between lines of history");
});

scenario("the check sees HEAD and the index as the agent left them", async (box) => {
  new Repository(box);
  worktreeJob(box, "touch staged loose; git add staged", 'check = ["sh", "-c", "git status --short > ~/status"]');

  await box.run(["run", "job"]);

  expect(box.read("status")).toBe("A  staged\n?? loose\n");
});

for (const [kind, more] of [
  ["run", "worktree = true"],
  ["loop", "[harness.job.loop]"],
]) {
  scenario(`a ${kind} whose fallback cannot start keeps what the first agent did`, async (box) => {
    const repo = new Repository(box);
    box.stub("claude", `touch half\n${prints(result("You've hit your limit", { is_error: true }))}`);
    box.config(claude("job", 'workdir = "~/repo"', 'fallback = { command = ["not-installed"] }', more));

    const run = await box.json(["run", "job"]);

    expect([run.reason, repo.changesOn(run.branch)]).toEqual(["spawn", ["A\thalf"]]);
  });
}
