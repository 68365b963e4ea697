import { expect } from "bun:test";
import { cpSync, renameSync, rmSync } from "node:fs";
import { expectRefusal, Reviewed, wrapGit } from "../support/review.ts";
import { scenario } from "../support/sandbox.ts";
import { processesIn, until } from "../support/wait.ts";

const FIX = "echo fixed > src/app.txt";

scenario("accept fast-forwards, then merges, and the checkout's other changes survive", async (box) => {
  const repo = new Reviewed(box);
  const first = await repo.night(FIX);
  await repo.night("echo new > new.txt");
  const status = repo.git("status", "--porcelain");
  repo.git("config", "branch.main.mergeOptions", "--squash");

  expect(await box.run(["accept", "1", "2"])).toEqual({
    code: 0,
    stdout: "run 1 accepted, merged into main\nrun 2 accepted, merged into main\n",
    stderr: "",
  });

  expect(repo.git("log", "-1", "--format=%an: %s")).toBe("Harness: Merge branch 'harness/job/2' into main");
  expect(repo.git("rev-parse", "main^")).toBe(first.tip);
  expect([box.read("repo/src/app.txt"), box.read("repo/new.txt")]).toEqual(["fixed\n", "new\n"]);
  expect([repo.git("status", "--porcelain"), repo.branches()]).toEqual([status, ["main"]]);
  expect(await box.json(["accept", "1"])).toMatchObject([{ run: { review: "accepted" }, repeated: true, into: null }]);
  expect((await box.run(["diff", "1"])).stdout).toContain("-broken\n+fixed\n");
  await expectRefusal(box, repo, ["reject", "1"], /it has been accepted/);
});

scenario(
  "a target that is checked out nowhere is moved alone, and one in a linked worktree with its files",
  async (box) => {
    const repo = new Reviewed(box);
    await repo.night(FIX);
    await repo.night("echo new > new.txt");
    repo.git("switch", "-qc", "other");
    const { files } = repo.checkout();

    await box.run(["accept", "1"]);
    repo.git("worktree", "add", "-q", box.path("linked"), "main");
    renameSync(box.path("linked"), box.path("unmounted"));
    await expectRefusal(box, repo, ["accept", "2"], /main is checked out in .*linked, which is missing/);
    renameSync(box.path("unmounted"), box.path("linked"));
    await box.run(["accept", "2"]);

    expect([box.read("linked/src/app.txt"), box.read("linked/new.txt")]).toEqual(["fixed\n", "new\n"]);
    expect([repo.git("-C", box.path("linked"), "status", "--porcelain"), repo.checkout().files]).toEqual(["", files]);
  },
);

scenario(
  "a conflict or a file in the way changes nothing, and the other runs named are still accepted",
  async (box) => {
    const repo = new Reviewed(box);
    await repo.night(FIX);
    await repo.night("echo theirs > README.md");
    await repo.night("echo theirs > untracked.txt");
    await repo.night("mkdir ignored; echo theirs > ignored/key; git add -f ignored/key");
    await repo.night("echo new > new.txt");
    repo.commit({ "src/app.txt": "mended\n" });
    box.write("repo/ignored/key", "mine\n");
    repo.git("config", "merge.autoStash", "true");

    await expectRefusal(box, repo, ["accept", "1"], /run 1 is not accepted: it conflicts with main in src\/app.txt\./);
    await expectRefusal(box, repo, ["accept", "2"], /local changes .* README.md/);
    await expectRefusal(box, repo, ["accept", "3"], /untracked .* untracked.txt/);
    await expectRefusal(box, repo, ["accept", "4"], /ignored\/key/);

    const { code, stdout } = await box.run(["accept", "1", "99", "5", "--json"]);
    expect([code, JSON.parse(stdout).map(({ run }) => run.id)]).toEqual([1, [5]]);
  },
);

scenario("a merge or a rebase in progress on the target is left to finish", async (box) => {
  const repo = new Reviewed(box).tidy();
  await repo.night(FIX);
  repo.git("switch", "-qc", "other");
  repo.commit({ "README.md": "theirs\n" });
  repo.git("switch", "-q", "main");
  repo.commit({ "README.md": "ours\n" });

  for (const operation of ["merge", "rebase"]) {
    expect(() => repo.user(operation, "other")).toThrow();
    await expectRefusal(box, repo, ["accept", "1"], new RegExp(`a ${operation} is in progress on main`));
    repo.git(operation, "--abort");
  }
  expect((await box.run(["accept", "1"])).code).toBe(0);
});

scenario("accept names the commits that are not the run's, and leaves a branch that is checked out", async (box) => {
  const repo = new Reviewed(box).tidy();
  repo.git("branch", "release");
  const before = repo.commit({ "wip.txt": "wip\n" }, "work in progress");
  const { branch } = await repo.night(FIX);
  repo.git("switch", "-q", branch);
  const after = repo.commit({ "more.txt": "more\n" }, "touch up");

  expect((await box.run(["diff", "1", "--stat"])).stdout).toMatch(/^ more.txt .*\n src\/app.txt .*\n 2 files changed/);
  await expectRefusal(box, repo, ["reject", "1"], /its branch is checked out in .*repo/);
  await expectRefusal(box, repo, ["accept", "1", "--into", "nope"], /has no local branch nope/);
  await expectRefusal(box, repo, ["accept", "1", "--into", branch], /is its own branch/);

  expect((await box.run(["accept", "1", "--into", "release"])).stdout.split("\n")).toEqual([
    "run 1 accepted, merged into release, with 2 other commits",
    `  ${after.slice(0, 12)} touch up`,
    `  ${before.slice(0, 12)} work in progress`,
    `  ${branch} is not deleted: it is checked out in ${repo.path}`,
    "",
  ]);
  expect(repo.git("rev-parse", "release", "main", branch).split("\n")).toEqual([after, before, after]);
});

scenario(
  "a sparse checkout stays sparse, and a git before 2.38 is named when a merge commit is needed",
  async (box) => {
    const repo = new Reviewed(box).tidy();
    await repo.night(`${FIX}; echo new > docs/new.md; echo edited > docs/guide.md`);
    await repo.night("echo new > new.txt");
    repo.git("sparse-checkout", "set", "src");
    const usage = "usage: git merge-tree <base-tree> <branch1> <branch2>";
    wrapGit(box, `case "$*" in *merge-tree*) echo "${usage}" >&2; exit 129;; esac; exec $git "$@"`);

    expect((await box.run(["accept", "1"])).code).toBe(0);

    expect([box.read("repo/src/app.txt"), box.has("repo/docs")]).toEqual(["fixed\n", false]);
    await expectRefusal(box, repo, ["accept", "2"], /needs git 2.38 or later/);
  },
);

scenario("reject prints a command that brings the branch back, after which it can be accepted", async (box) => {
  const repo = new Reviewed(box);
  const { tip } = await repo.night(FIX);

  const { stdout } = await box.run(["reject", "1"]);

  expect([repo.branches(), await repo.states()]).toEqual([["main"], ["rejected"]]);
  expect((await box.run(["reject", "1"])).stdout).toBe(stdout.replace("rejected", "was already rejected"));
  await expectRefusal(box, repo, ["accept", "1"], /has been deleted. To get it back: git /);
  Bun.spawnSync(["sh", "-c", /to get it back: (.*)/.exec(stdout)[1]], { env: box.env });
  await box.run(["accept", "1"]);
  expect([repo.git("rev-parse", "main"), repo.branches()]).toEqual([tip, ["main"]]);
});

scenario("accepts at once all land, and leave the checkout clean", async (box) => {
  const repo = new Reviewed(box).tidy();
  for (const name of "abc") await repo.night(`echo ${name} > ${name}.txt`);

  const results = await Promise.all(["1", "2", "3", "2"].map((id) => box.run(["accept", id])));

  expect(results.map(({ code, stderr }) => [code, stderr])).toEqual(Array(4).fill([0, ""]));
  expect(repo.git("ls-files", "?.txt")).toBe("a.txt\nb.txt\nc.txt");
  expect(repo.git("rev-list", "--count", "--merges", "main")).toBe("2");
  expect([repo.git("status", "--porcelain"), repo.branches()]).toEqual(["", ["main"]]);
});

// git outlives a killed Harness, so a kill after one call also stands for a kill during it, or before the next.
for (const [verb, which, first, stride, review, app, commits] of [
  ["accept", "odd call", 1, 2, "accepted", "fixed\n", "4"],
  ["accept", "even call", 2, 2, "accepted", "fixed\n", "4"],
  ["reject", "call", 1, 1, "rejected", "broken\n", "2"],
]) {
  scenario(`${verb}, killed at each ${which} of git in turn, is finished by a repeat`, async (box) => {
    const repo = new Reviewed(box);
    await repo.night(FIX);
    repo.commit({ "other.txt": "other\n" });
    await box.run(["review"]);
    const status = repo.git("status", "--porcelain");
    const folders = [repo.path, box.state];
    for (const folder of folders) cpSync(folder, `${folder}.start`, { recursive: true });
    wrapGit(
      box,
      `$git "$@"; status=$?
      [ -z "$KILL_AT" ] || { echo >> ~/calls; [ $(wc -l < ~/calls) != $KILL_AT ] || kill -9 $PPID; }
      exit $status`,
    );

    let call = first - stride;
    for (let wasKilled = true; wasKilled; ) {
      for (const folder of folders) {
        rmSync(folder, { recursive: true });
        cpSync(`${folder}.start`, folder, { recursive: true });
      }
      box.write("calls", "");
      call += stride;
      wasKilled = (await box.run([verb, "1"], { env: { KILL_AT: String(call) } })).code !== 0;
      await until("git has ended", () => processesIn(repo.path).length === 0);

      expect(await box.json([verb, "1"])).toMatchObject([{ run: { review }, branch_kept: null }]);
      expect([box.read("repo/src/app.txt"), repo.git("rev-list", "--count", "main")]).toEqual([app, commits]);
      expect([repo.git("status", "--porcelain"), repo.branches()]).toEqual([status, ["main"]]);
    }
    expect(call).toBeGreaterThan(4);
  });
}
