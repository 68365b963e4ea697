import { expect } from "bun:test";
import { add, backlog } from "../support/backlog.ts";
import { atGate, GATE, prints, result } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { job } from "../support/toml.ts";

const BRANCH = "harness/job/1";
const GIT = "git -c user.name=Me -c user.email=me@example.com";
const STAYS = "echo $$ >~/pid; exec sleep 600";
const answers = (text) => prints(result(text, { session_id: "s" }));
const open = (script, id = "1") => ["open", id, "--", "sh", "-c", script];

async function afterRun(box, agent = `touch theirs\n${answers("Done.")}`, keys = {}) {
  const repo = new Repository(box);
  box.stub("claude", agent);
  box.config(job({ prompt: "go", workdir: "~/repo", worktree: true, ...keys }));
  await box.run(["run", "job"]);
  return repo;
}

/** Kills `open` and then its command, as a crash of the machine would. */
async function crash(box, script) {
  const opened = box.start(open(`${script}; ${STAYS}`));
  const pid = await box.untilPid("pid");
  opened.kill("SIGKILL");
  process.kill(pid, "SIGKILL");
  await opened.done;
}

scenario("open commits what the user leaves, in the agent's folder, and accept checks it", async (box) => {
  const keys = { workdir: "~/repo/src", check: "test ! -e bad", worktree_setup: ["touch", "set-up"] };
  const repo = await afterRun(box, undefined, keys);
  const before = repo.checkout();

  const script = `pwd; ls; touch own; git add own; ${GIT} commit -qm 'Fixes #12'; touch bad; mkdir ignored; echo n >ignored/notes; exit 3`;
  const { code, stdout, stderr } = await box.run(open(script));

  expect([code, stdout]).toEqual([3, `${box.calls("claude")[0].cwd}\napp.txt\ntheirs\n`]);
  expect(stderr.replaceAll(box.state, "STATE")).toMatchInlineSnapshot(`
    "Run 1 is open in STATE/worktrees/1. What you leave there is committed to harness/job/1.
    Its set-up has not been run: touch set-up
    To go on with the agent's session: claude --resume s
    Your edits are on harness/job/1: \`harness diff 1\` shows the whole change. The files that git ignores are kept in STATE/runs/1/ignored-by-hand.
    "
  `);
  expect(repo.git("log", "--format=%s", `main..${BRANCH}`)).toBe("Edit by hand, after run 1\nFixes #12\nDone.");
  expect(box.read(`${box.state}/runs/1/ignored-by-hand/src/ignored/notes`)).toBe("n\n");
  expect(repo.checkout()).toEqual(before);
  expect((await box.json(["review"]))[0].diffstat).toStartWith("3 files");
  expect((await box.json(["review"]))[0].proof_summary).toBe("edited by hand after its check");
  expect((await box.run(["accept", "1"])).stderr).toContain("main would not pass");

  // With no command it is the user's shell.
  await box.run(["open", "1"], { env: { SHELL: box.script("shell", "rm bad") } });
  expect((await box.run(["accept", "1"])).code).toBe(0);
  expect([repo.branches(), box.has("repo/src/own")]).toEqual([["main"], true]);
});

scenario("edits outlive a kill: open finds them as they were, and any look at the task commits them", async (box) => {
  const repo = await afterRun(box);

  await crash(box, "touch first");
  expect((await box.run(open("git status --short"))).stdout).toBe("?? first\n");
  await Bun.file(box.path("pid")).delete();
  await crash(box, "touch second");

  expect((await box.run(["diff", "1", "--stat"])).stdout).toMatch(/first.*second.*theirs/s);
  expect(repo.checkout().folders).toEqual([]);
});

scenario("a closed terminal commits the edits", async (box) => {
  const repo = await afterRun(box);
  const opened = box.start(open(`touch mine; ${STAYS}`));
  await box.untilPid("pid");

  opened.kill("SIGHUP");

  expect((await opened.done).code).toBe(129);
  expect(repo.changesOn(BRANCH)).toEqual(["A\tmine", "A\ttheirs"]);
});

scenario("while its shell lives nothing is decided, and a queued reply waits and lets others pass", async (box) => {
  const repo = await afterRun(box, `touch theirs; ls >~/seen\n${answers("Done.")}`, { params: { n: "0" } });
  const opened = box.start(open(`(cd; ${GATE})\ntouch mine`));
  await atGate(box);
  expect((await box.run(open("true"))).stderr).toContain("still open in another shell");
  opened.kill("SIGKILL");

  for (const verb of [
    ["accept", "1"],
    ["reject", "1"],
    ["reply", "1", "More."],
    ["rerun", "1"],
  ])
    expect((await box.run(verb)).stderr).toContain("`harness open 1` has it open");
  expect((await box.run(["review"])).stderr).not.toContain("worktree");
  await box.run(["reply", "--queue", "1", "More."]);
  await box.serve();
  await box.run(["trigger", "job", "--set", "n=1", "--wait"]);
  expect((await box.json(["tasks"])).find(({ id }) => id === 1)).toMatchObject({
    state: "queued",
    why: expect.stringContaining("has it open"),
  });

  box.write("go", "");
  await box.untilRun("job", (run) => run.id === 2 && run.outcome === "success");
  expect(box.read("seen")).toContain("mine");
  const told = box.calls("claude").find(({ argv }) => argv.includes("--resume")).stdin;
  expect(told).toContain(`git log -p ${repo.git("rev-parse", `${BRANCH}^`)}..HEAD`);
  expect(repo.changesOn(BRANCH)).toEqual(["A\tmine", "A\ttheirs"]);
});

scenario("a task that asked before it changed anything gets a branch only for edits", async (box) => {
  const repo = await afterRun(box, answers("NEEDS YOU: which?"));

  expect((await box.run(["__complete", "--", "fish", "open", ""])).stdout).toStartWith("1\tjob: failed");
  expect((await box.run(["open", "1", "--", "no-such-program"])).code).toBe(1);
  expect(repo.branches()).toEqual(["main"]);
  await box.run(open("touch mine"));

  expect(await box.json(["tasks"])).toMatchObject([{ waiting_for: "answer", branch: BRANCH }]);
  expect((await box.run(["accept", "1"])).code).toBe(0);
  expect((await box.run(["diff", "1", "--stat"])).stdout).toContain("mine");
  expect((await box.run(open("true"))).stderr).toContain("its task is closed (accepted)");
});

scenario("a merge with conflicts, or another branch, stays in its folder until the user has finished", async (box) => {
  const repo = await afterRun(box, `echo theirs >src/app.txt\n${answers("Done.")}`);
  box.write("repo/src/app.txt", "main's\n");
  repo.git(...GIT.split(" ").slice(1), "commit", "-qm", "move on", "src/app.txt");

  const detached = await box.run(open("git switch -q --detach; touch mine"));
  expect([detached.code, detached.stderr]).toEqual([1, expect.stringContaining(`it is not on ${BRANCH}`)]);
  expect((await box.run(open(`git switch -q -; ${GIT} merge main`))).stderr).toContain("it has conflicts");
  expect((await box.json(["tasks"]))[0].why).toContain("has it open");
  await box.run(open("echo both >src/app.txt; git add -u"));

  expect(repo.git("rev-parse", `${BRANCH}^2`)).toBe(repo.git("rev-parse", "main"));
  expect(repo.changesOn(BRANCH)).toEqual(["A\tmine", "M\tsrc/app.txt"]);
});

scenario("open refuses a task that is running, a branch in use, and a run with no worktree", async (box) => {
  const repo = await afterRun(box);
  const refusal = async (id) => {
    const { code, stderr } = await box.run(open("touch ~/ran", id));
    expect([code, box.has("ran")]).toEqual([1, false]);
    return stderr;
  };

  box.stub("claude", `(cd; ${GATE})\n${answers("Done.")}`);
  const replying = box.start(["reply", "1", "More."]);
  await atGate(box);
  expect(await refusal("1")).toContain("run 2, of the same task, is still running");
  expect(await refusal("2")).toContain("it is still running");
  box.write("go", "");
  await replying.done;

  repo.git("worktree", "add", "-q", box.path("own"), BRANCH);
  expect(await refusal("2")).toContain(`checked out in ${box.path("own")}`);
  box.config(job({ prompt: "go" }));
  await box.run(["run", "job"]);
  expect(await refusal("3")).toContain("no worktree");
  expect(await refusal("4")).toContain("there is no run 4");
});

scenario("an added task that changed nothing is not closed while it is open, and then has a branch", async (box) => {
  backlog(box, { work: "true" });
  await add(box, "Is it safe?", "--now");
  const opened = box.start(open(`touch mine; (cd; ${GATE})`));
  await atGate(box);

  expect((await box.run(["accept", "1"])).stderr).toContain("has it open");
  box.write("go", "");
  await opened.done;

  expect([(await box.run(["accept", "1"])).code, box.has("repo/mine")]).toEqual([0, true]);
});
