import { expect } from "bun:test";
import { confinedScenario } from "../support/confined.ts";
import { expectMerged, moveMain, RESOLVES } from "../support/merging.ts";
import { Reviewed } from "../support/review.ts";
import { scenario } from "../support/sandbox.ts";
import { GIT, setUp } from "../support/worktree-job.ts";

const FIX = "echo fixed > src/app.txt";
const PASS = `[ $HARNESS_ROLE != verify ] || echo '{"verdict": "pass", "reason": "fine"}'`;
const LOOP = '[harness.job.loop]\nmax_lines = 10\nallowed_paths = ["src"]';
const PUSH = 'on_success = ["git", "push", "-q", "origin", "{{run.branch}}"]';

function reply(box, script) {
  box.script("agent", script);
  return box.json(["reply", "1", "go on"]);
}

for (const [name, more, kind] of [
  ["after a set-up", setUp("echo made > made.txt"), scenario],
  ["in the sandbox", "sandbox = true", confinedScenario],
]) {
  kind(
    `a reply's agent is handed the conflict with its target ${name}, and the merge has both parents`,
    async (box) => {
      const repo = new Reviewed(box, more);
      const first = await repo.night(FIX);
      const main = moveMain(box, repo);

      const run = await reply(box, `echo "$@"; cat; git status --porcelain src; ${RESOLVES}`);

      expectMerged(repo, first, run, main);
      expect(run.answer).toMatch(/go on\n\nYour branch conflicts with main.*<data-\w+>\nsrc\/app.txt\n<\/data-/s);
      expect(run.answer).toEndWith(`UU src/app.txt\n1\n${main}`);
      expect((await box.run(["diff", "2", "--stat"])).stdout).toMatch(/^ src\/app.txt .*\n 1 file changed/);
      expect((await box.run(["accept", "2"])).code).toBe(0);
    },
  );

  kind(`a merge that the agent stages and does not commit ${name} has both parents`, async (box) => {
    const repo = new Reviewed(box, more);
    const first = await repo.night(FIX);
    const main = repo.commit({ "others.txt": "others\n" });

    expectMerged(
      repo,
      first,
      await reply(box, `${GIT} merge --no-commit main; echo both > src/app.txt; git add src`),
      main,
    );
  });
}

for (const [name, move, script] of [
  ["that Harness began", moveMain, RESOLVES],
  [
    "of its own",
    (_, repo) => repo.commit({ "others.txt": "line\n".repeat(600) }),
    `${GIT} merge main; echo both > src/app.txt`,
  ],
]) {
  scenario(`a loop does not answer for the work that came with a merge ${name}`, async (box) => {
    const repo = new Reviewed(box, LOOP);
    const first = await repo.night(`${FIX}; ${PASS}`);
    const main = move(box, repo);

    expectMerged(repo, first, await reply(box, `[ $HARNESS_ROLE != implement ] || { ${script}; }; ${PASS}`), main);

    const run = await box.json(["reply", "2", "again"]);
    box.script("agent", `echo mine >> others.txt; ${PASS}`);
    expect([run.outcome, (await box.json(["reply", "3", "stray"])).reason]).toEqual(["success", "out_of_scope"]);
  });
}

scenario("a merge that the agent aborts, or that no agent gets to see, leaves the branch as it was", async (box) => {
  const repo = new Reviewed(box);
  const first = await repo.night(FIX);
  moveMain(box, repo);

  expect(await reply(box, "git merge --abort")).toMatchObject({ outcome: "success", tip: first.tip, base: first.base });
  box.script("agent", "");
  box.write(Bun.which("agent", { PATH: box.env.PATH }), "#!/no/such/shell\n", 0o755);
  expect(await box.json(["reply", "2", "again"])).toMatchObject({
    outcome: "failed",
    tip: first.tip,
    base: first.base,
  });
});

scenario("a conflict that the agent leaves unresolved fails the reply, and is not accepted", async (box) => {
  const repo = new Reviewed(box);
  await repo.night(FIX);
  moveMain(box, repo);

  const flags = [{ kind: "conflict_markers", paths: ["src/app.txt"] }];
  expect(await reply(box, "true")).toMatchObject({ reason: "needs_human", flags });
  expect((await box.run(["accept", "2"])).code).toBe(1);
});

/** Run 1 is pushed, and a teammate has its branch checked out. Returns git in that clone. */
async function pushed(box) {
  const repo = new Reviewed(box, PUSH).tidy();
  const addFile = repo.withRemote();
  const first = await repo.night(FIX);
  const teammate = (...args) => repo.user("-C", `${repo.path}-teammate`, ...args);
  teammate("fetch", "-q");
  teammate("switch", "-q", first.branch);
  return { repo, first, addFile, teammate };
}

scenario("a reply takes in what was added to the pushed branch, so its own push goes through", async (box) => {
  const { repo, first, addFile, teammate } = await pushed(box);
  const theirs = addFile("theirs.txt");

  const run = await reply(box, "cp theirs.txt copy.txt");
  expect([run.outcome, repo.git("rev-parse", `${run.tip}^@`)]).toEqual(["success", theirs]);

  teammate("pull", "-q");
  addFile("later.txt");
  repo.git("switch", "-q", first.branch);
  repo.commit({ "mine.txt": "mine\n" });
  repo.git("switch", "-q", "main");
  box.script("agent", "cat later.txt mine.txt");
  const last = await box.json(["reply", "2", "go on"]);
  expect(last).toMatchObject({ outcome: "success", answer: "a teammate's later.txt\nmine" });
  expect(repo.git("ls-remote", "origin", first.branch)).toStartWith(last.tip);
});

scenario(
  "a reply merges a target that has moved only on the remote, and goes on when that is out of reach",
  async (box) => {
    const { repo, first, addFile, teammate } = await pushed(box);
    teammate("switch", "-q", "main");
    const main = addFile("src/app.txt");

    expectMerged(repo, first, await reply(box, RESOLVES), main);

    repo.git("remote", "set-url", "origin", box.path("gone"));
    box.script("agent", "true");
    expect(await box.json(["reply", "2", "again"])).toMatchObject({ outcome: "success" });
  },
);

scenario("a pushed copy that conflicts with the branch is the agent's to merge", async (box) => {
  const { repo, first, addFile } = await pushed(box);
  const theirs = addFile("src/app.txt");
  repo.git("switch", "-q", first.branch);
  const mine = repo.commit({ "src/app.txt": "mine\n" });
  repo.git("switch", "-q", "main");

  const run = await reply(box, `echo "$@"; cat; ${RESOLVES}`);

  expect(run).toMatchObject({ outcome: "success", answer: expect.stringContaining("conflicts with its pushed copy") });
  expect(repo.git("rev-parse", `${run.tip}^@`).split("\n")).toEqual([mine, theirs]);
});

scenario("other work that was pushed under the branch's name is not taken in", async (box) => {
  const { repo, first, addFile, teammate } = await pushed(box);
  teammate("reset", "-q", "--hard", "origin/main");
  teammate("push", "-qf");
  addFile("unrelated.txt");

  expect(await reply(box, "true")).toMatchObject({ tip: first.tip });
  expect(repo.workOf(first)).toEqual(["M\tsrc/app.txt"]);
});
