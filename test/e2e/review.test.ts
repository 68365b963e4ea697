import { expect } from "bun:test";
import { mkdirSync, renameSync, rmSync } from "node:fs";
import { abridgeResult } from "../../src/run/activity.ts";
import { atGate, GATE } from "../support/night.ts";
import { HARNESS } from "../support/programs.ts";
import { Reviewed, wrapGit } from "../support/review.ts";
import { scenario } from "../support/sandbox.ts";
import { passTime } from "../support/store.ts";
import { until } from "../support/wait.ts";

const COMMIT = "git add -A; git -c user.name=A -c user.email=a@example.com commit -qm step";
const ownFile = 'echo "$HARNESS_RUN_ID" > "$HARNESS_RUN_ID.txt"';
const waitingIds = async (box, ...args) => (await box.json(["review", ...args])).map((run) => run.id);

scenario("review lists every branch, a failed run's too, and Tab and logs take their numbers", async (box) => {
  const repo = new Reviewed(box, '[harness.2]\ncommand = ["echo", "named two"]');
  await repo.night(`${ownFile}; printf 'All \\033[8mgood'`);
  await repo.night("echo fixed > src/app.txt; exit 3");
  await repo.night("echo nothing to do");
  await box.run(["run", "2"]);
  const offered = async (...words) => (await box.run(["__complete", "--", "fish", ...words])).stdout;

  const { stdout } = await box.run(["review"]);

  expect(stdout).toMatch(/\n1 +job +✓ success +~\/repo +1 file \+1 .*\n +by hand\n +“All good”\n/);
  expect(stdout).toMatch(/\n2 +job +✗ failed \(exit\) +~\/repo +1 file \+1 -1 .*\n +by hand\n +.*status 3/);
  expect((await box.run(["tasks"])).stdout).toMatchInlineSnapshot(`
    "Waiting for you
      1  ✓ job: by hand  1 file +1
      2  ✗ job: by hand  1 file +1 -1 · exit: exited with status 3
    "
  `);
  expect((await box.json(["describe", "1"])).next).toEqual([
    "harness diff 1",
    "harness accept 1",
    "harness reply 1 MESSAGE",
    "harness reject 1",
  ]);
  expect([await waitingIds(box, "job"), await waitingIds(box, "2")]).toEqual([[1, 2], []]);
  expect(await offered("accept", "2", "")).toBe("1\tjob: success, 1 file changed, 1 insertion(+)\n");
  expect(await offered("logs", "3")).toContain("3\tjob: success, nothing to do\n");
  expect((await box.run(["logs", "3"])).stdout).toContain("nothing to do");
  expect((await box.run(["logs", "2"])).stdout).toContain("named two");
  expect(await box.run(["logs", "9"])).toMatchObject({ code: 1, stderr: expect.stringContaining("no run 9") });
  expect(await box.run(["diff", "3"])).toMatchObject({ code: 1, stderr: "harness: run 3 left no branch\n" });
  expect((await box.run(["accept", "job"])).code).toBe(2);
});

scenario(
  "diff is git's own bytes in a pipe, and on a terminal goes through the pager with its escapes shown",
  async (box) => {
    const repo = new Reviewed(box);
    const { base, tip } = await repo.night("printf 'caf\\351\\n\\033[8mhidden\\r\\n' > 日本.txt");
    repo.git("config", "core.pager", "cat > ~/paged");
    repo.git("config", "color.diff.new", "blue");

    const piped = Bun.spawnSync([...HARNESS, "diff", "1"], { env: box.env }).stdout;
    const onTerminal = Bun.spawn([...HARNESS, "diff", "1"], { env: { ...box.env, TERM: "xterm" }, terminal: {} });

    expect(piped.toString("latin1")).toEndWith("+caf\xe9\n+\x1b[8mhidden\r\n");
    expect(await onTerminal.exited).toBe(0);
    onTerminal.terminal.close();
    expect(box.read("paged")).toContain("\x1b[34m+␛[8mhidden␍\x1b[m\n");
    expect(await box.json(["diff", "1"])).toMatchObject({ base, tip, text: expect.stringContaining("b/日本.txt") });
  },
);

scenario(
  "a branch that is merged, squashed or rebased by hand is accepted, and one deleted is rejected",
  async (box) => {
    const repo = new Reviewed(box).tidy();
    const twoCommits = `${ownFile}; ${COMMIT}; echo more >> $HARNESS_RUN_ID.txt`;
    for (let run = 1; run <= 8; run++) await repo.night(twoCommits);
    const branch = (id) => `harness/job/${id}`;
    const squash = (id) => [repo.user("merge", "--squash", branch(id)), repo.user("commit", "-qm", `squash ${id}`)];
    expect(await waitingIds(box)).toHaveLength(8);

    repo.commit({ "other.txt": "other\n" });
    repo.user("merge", "-q", branch(1));
    squash(2);
    repo.git("branch", "-D", branch(2));
    repo.user("cherry-pick", `${branch(3)}~2..${branch(3)}`);
    repo.user("cherry-pick", `${branch(4)}~`);
    repo.commit({ "2.txt": "edited since\n", "3.txt": "edited since\n" });
    // As a fetch leaves it, after a pull request was squashed together with a reviewer's edit.
    repo.git("switch", "-q", "--detach");
    squash(5);
    box.write("repo/other.txt", "reviewed\n");
    repo.user("commit", "-qa", "--amend", "--no-edit");
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD");
    // A pushed copy is not a merge, and neither is a branch that was put back to its base.
    repo.git("update-ref", `refs/remotes/origin/${branch(6)}`, branch(6));
    repo.git("branch", "-D", branch(6));
    repo.git("branch", "-f", branch(7), `${branch(7)}~2`);
    repo.git("branch", "-m", branch(8), "mine");

    const digest = (await box.run(["digest"])).stdout;

    expect(digest).toContain("2 branches wait for review");
    expect((await repo.states()).join(" ")).toBe(
      "accepted accepted accepted waiting accepted rejected waiting accepted",
    );
    expect((await box.run(["runs"])).stdout).toContain("rejected: branch harness/job/6 (");
    expect(repo.branches()).toContain(branch(1));
  },
);

scenario("a second look starts one git, and a repository that is out of reach decides nothing", async (box) => {
  const repo = new Reviewed(box);
  for (let run = 1; run <= 3; run++) await repo.night(ownFile);
  await box.run(["review"]);
  wrapGit(box, 'echo >> ~/calls; exec $git "$@"');

  expect([await waitingIds(box), box.read("calls")]).toEqual([[1, 2, 3], "\n"]);

  // An empty mount point, in a home folder that is a repository itself.
  repo.git("init", "-q", box.home);
  renameSync(repo.path, box.path("away"));
  mkdirSync(repo.path);
  expect((await box.run(["review"])).stderr).toContain("~/repo cannot be reached");
  rmSync(repo.path, { recursive: true });
  expect((await box.run(["accept", "1"])).stderr).toContain("cannot reach the repository");
  expect((await box.run(["reject", "2"])).stdout).toContain("harness/job/2 is not deleted: cannot reach");
  renameSync(box.path("away"), repo.path);
  expect([await waitingIds(box), repo.branches()]).toEqual([
    [1, 3],
    ["harness/job/1", "harness/job/3", "main"],
  ]);
});

scenario("only a retry that succeeds supersedes, and accept keeps the older branches", async (box) => {
  const repo = new Reviewed(box, 'retries = 2\nretry_delay = "1s"').tidy();
  await repo.night(`${ownFile}; [ $HARNESS_RUN_ID = 6 ]`);
  await repo.night(`${ownFile}; [ $HARNESS_RUN_ID = 6 ]`);

  expect((await repo.states()).join(" ")).toBe("waiting waiting waiting superseded superseded waiting");
  expect((await box.run(["accept", "4"])).stderr).toContain("superseded");
  expect(repo.branches()).toHaveLength(7);

  repo.user("cherry-pick", "harness/job/4");
  expect((await box.run(["accept", "6"])).stdout).toContain("harness/job/5, of an earlier attempt, is not deleted");
  expect(repo.branches()).toEqual([...[1, 2, 3, 5].map((id) => `harness/job/${id}`), "main"]);
});

scenario("the branches of failed attempts go with a retry that is rejected, and stay after a merge", async (box) => {
  const repo = new Reviewed(box, 'retries = 1\nretry_delay = "0s"');
  for (const id of [2, 4]) await repo.night(`${ownFile}; [ $HARNESS_RUN_ID = ${id} ]`);

  await box.run(["reject", "2"]);
  repo.git("merge", "-q", "harness/job/4");

  expect(await repo.states()).toEqual(["superseded", "rejected", "superseded", "accepted"]);
  expect(repo.branches()).toEqual(["harness/job/3", "harness/job/4", "main"]);
});

scenario("a waiting run outlasts keep_runs and history", async (box) => {
  const repo = new Reviewed(box, 'keep_runs = 1\n[daemon]\nhistory = "1d"');
  await repo.night(`${ownFile}; echo first answer`);
  for (let run = 2; run <= 3; run++) await repo.night("true");
  expect([1, 2].map((id) => box.has(`${box.state}/runs/${id}`))).toEqual([true, false]);
  passTime(box, "2d");

  await box.serve();

  await until("the history is pruned", async () => (await repo.states()).length === 1);
  expect(await waitingIds(box)).toEqual([1]);
  expect((await box.run(["logs", "1"])).stdout).toContain("first answer");
});

scenario("accept merges a branch whose merge by hand was undone, and does not just delete it", async (box) => {
  const repo = new Reviewed(box).tidy();
  const { branch, tip } = await repo.night(ownFile);
  repo.git("merge", "-q", branch);
  expect(await repo.states()).toEqual(["accepted"]);
  repo.git("reset", "-q", "--hard", "HEAD~1");

  expect((await box.run(["accept", "1"])).stdout).toBe("run 1 accepted, merged into main\n");

  expect([repo.git("rev-parse", "main"), repo.branches()]).toEqual([tip, ["main"]]);
});

scenario("max_unreviewed skips firings until a branch is merged by hand, with nobody looking", async (box) => {
  const repo = new Reviewed(box, 'max_unreviewed = 1\nschedule = "@every 1s"');
  box.script("agent", `${ownFile}; echo >> ~/nights`);
  await box.serve();
  const skip = await box.untilRun("job", (run) => run.reason === "unreviewed" && run.count > 1);
  expect([skip.outcome, box.read("nights")]).toEqual(["skipped", "\n"]);

  repo.git("merge", "-q", "harness/job/1");

  await until("it runs again", () => box.read("nights") === "\n\n");
});

scenario(
  "max_unreviewed fetches before it skips, so a branch that was merged on the server frees its place",
  async (box) => {
    const publish = 'on_success = ["git", "push", "-q", "origin", "{{run.branch}}"]';
    const repo = new Reviewed(
      box,
      `max_unreviewed = 1\nschedule = "@every 1s"\nworktree_base = "origin/main"\n${publish}`,
    );
    repo.withRemote();
    box.script("agent", `${ownFile}; echo >> ~/nights`);
    await box.serve();
    await box.untilRun("job", (run) => run.reason === "unreviewed");

    repo.git("-C", `${repo.path}.git`, "update-ref", "refs/heads/main", "harness/job/1");

    await until("it runs again", () => box.read("nights") === "\n\n");
  },
);

scenario(
  "while a reply is under way its branch cannot be decided, and afterwards only the reply waits",
  async (box) => {
    const repo = new Reviewed(box);
    await repo.night(ownFile);
    box.script("agent", `${ownFile}; cd; ${GATE}`);
    await box.serve();

    const { body } = await box.api("POST", "/v1/runs/1/reply", '{"message": "once more"}');

    expect(body).toMatchObject({ id: 2, trigger: "reply", reply_to: 1 });
    await atGate(box);
    for (const verb of ["accept", "reject"])
      expect((await box.run([verb, "1"])).stderr).toContain("run 2, a reply, is under way");
    box.write("go", "");
    await box.untilRun("job", (run) => run.id === 2 && run.ended_at);
    expect(await repo.states()).toEqual(["superseded", "waiting"]);

    expect((await box.api("POST", "/v1/runs/2/rerun")).body).toMatchObject({ id: 3, reply_to: 2 });
    await box.untilRun("job", (run) => run.id === 3 && run.ended_at);
    expect((await box.run(["accept", "3"])).stdout).toBe("run 3 accepted, merged into main\n");
    expect([repo.git("ls-files", "?.txt"), repo.branches()]).toEqual(["1.txt\n2.txt\n3.txt", ["main"]]);
  },
);

scenario("review and doctor list the worktrees that belong to no live run", async (box) => {
  const repo = new Reviewed(box);
  box.write(`${box.state}/worktrees/1/work.txt`, "left by an earlier store\n");
  const night = repo.night(`cd; ${GATE}`);
  await atGate(box);

  const [review, doctor] = [await box.run(["review"]), await box.run(["doctor"])];

  box.write("go", "");
  await night;
  for (const text of [review.stderr, doctor.stdout])
    expect(text.match(/worktrees\/\S+(?=\s+belongs)/g)).toEqual(["worktrees/1"]);
});

scenario("the control API lists, shows and decides", async (box) => {
  const repo = new Reviewed(box);
  for (let run = 1; run <= 3; run++) await repo.night(ownFile);
  repo.git("branch", "release");
  repo.git("branch", "-D", "harness/job/3");
  await box.serve();

  expect((await box.api("GET", "/v1/review")).body.map((run) => run.id)).toEqual([1, 2]);
  expect((await box.api("GET", "/v1/runs/1/diff?stat=true")).body.text).toStartWith(" 1.txt | 1 +");
  expect((await box.api("POST", "/v1/runs/1/accept", '{"into": "release"}')).body.into).toBe("release");
  expect((await box.api("POST", "/v1/runs/2/reject")).body.run.review).toBe("rejected");
  expect((await box.api("GET", "/v1/runs/1")).body.review).toBe("accepted");
  expect((await box.api("POST", "/v1/runs/1/reject")).status).toBe(409);
  expect((await box.api("GET", "/v1/runs/9/diff")).status).toBe(404);
});

scenario("a tool's result keeps its first and last lines", () => {
  expect(abridgeResult("a\r\n\nb\nc\nd\ne\nf\ng\n")).toBe("a\nb\n[… 3 lines]\nf\ng");
  expect(abridgeResult("x".repeat(5000)).length).toBeLessThanOrEqual(200);
});
