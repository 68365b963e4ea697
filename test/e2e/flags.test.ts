import { expect } from "bun:test";
import { everywhere, flagsOn, GIT, Project } from "../support/anywhere.ts";
import { scenario } from "../support/sandbox.ts";

const KEY = "sk-0123456789abcdefghij";
const MARKERS = "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n";
const PUBLISHES = { on_success: 'echo "$HARNESS_BRANCH $(cat "$HARNESS_ANSWER_FILE")" >>~/published' };
const WORKFLOW = "mkdir -p .github/workflows; echo on: push >>.github/workflows/ci.yml; echo Added CI.";
const NEEDS_HUMAN = { outcome: "failed", reason: "needs_human" };

scenario("a rebase that is left in conflict is not published or retried, and waits for an answer", async (box) => {
  const repo = new Project(box);
  repo.git("switch", "-qc", "other");
  repo.commit({ "src/app.txt": "theirs\n" });
  repo.git("switch", "-q", "main");
  repo.keys = { ...PUBLISHES, retries: 2, retry_delay: "0s", pause_after: 1 };

  const run = await repo.work(`echo mine >src/app.txt; ${GIT} commit -qam mine; ${GIT} rebase other >&2 || echo Done.`);

  expect(run).toMatchObject({ ...NEEDS_HUMAN, id: 1, message: expect.stringContaining("markers in src/app.txt") });
  expect(flagsOn(run)).toEqual({ conflict_markers: ["src/app.txt"] });
  expect(await box.json(["tasks"])).toMatchObject([{ state: "waiting", waiting_for: "answer", runs: [1] }]);
  expect(await box.json(["describe", "job"])).toMatchObject({ state: "idle", consecutive_failures: 0 });
  expect(await box.run(["publish", "1"])).toMatchObject({ code: 1, stderr: expect.stringContaining("markers") });
  expect(box.has("published")).toBe(false);

  const mended = await repo.work("echo both >src/app.txt; echo Resolved.", ["reply", "1", "resolve it"]);
  expect(mended).toMatchObject({ outcome: "success", flags: [], branch: run.branch });
  expect(box.read("published")).toBe("harness/job/1 Resolved.\n");
});

scenario("markers that fail the check are not retried either", async (box) => {
  const repo = new Project(box);
  repo.keys = { check: "! grep -r '<<<' src", retries: 1, retry_delay: "0s" };

  const run = await repo.work(`printf '${MARKERS}' >src/app.txt`);

  expect(run).toMatchObject({ ...NEEDS_HUMAN, id: 1, message: expect.stringMatching(/markers.*check exited/) });
});

scenario("an underlined heading and the base's own markers, edited or moved, are not flagged", async (box) => {
  const repo = new Project(box, { "a.fixture": MARKERS, "b.fixture": `${MARKERS}b\n` });

  const run = await repo.work("printf 'Heading\\n=======\\n' >new.md; echo more >>a.fixture; mv b.fixture c.fixture");

  expect(run).toMatchObject({ outcome: "success", flags: [] });
});

everywhere("a committed key keeps the branch back, and the next run has a new one", async (box, project) => {
  const repo = project();
  repo.keys = { ...PUBLISHES, env: { API_KEY: KEY } };

  const run = await repo.work('echo "key = $API_KEY" >"sé tings"; echo Done.');

  expect(run).toMatchObject(NEEDS_HUMAN);
  expect(flagsOn(run)).toEqual({ secret: ["sé tings"] });
  expect(JSON.stringify(run)).not.toContain(KEY);
  expect((await box.run(["publish", "1"])).stderr).toContain("it committed a secret");
  expect(box.has("published")).toBe(false);

  const next = await repo.work("echo clean >clean.txt; echo Done.", ["reply", "1", "without the key"]);
  expect(next).toMatchObject({ outcome: "success", flags: [], branch: "harness/job/2" });
  expect(repo.git("log", "--format=", "--name-only", `main..${next.branch}`)).toBe("clean.txt");
  expect((await box.run(["logs", "2", "--prompt"])).stdout).toContain("you are on a new branch");
  expect(await repo.states()).toEqual(["superseded", "waiting"]);
});

for (const [where, script, paths] of [
  ["a commit that a later one undoes", `echo $API_KEY >k; git add k; ${GIT} commit -qm a; rm k; echo x >x`, ["k"]],
  ["a commit's message", `echo x >x; git add x; ${GIT} commit -qm "use $API_KEY"`, []],
  ["a binary file", "printf '\\0\\1%s\\0' $API_KEY >k.bin", ["k.bin"]],
  ["a copy of the checkout's .env", "cp ~/repo/.env .; git add -f .env", [".env"]],
]) {
  scenario(`a secret in ${where} is found`, async (box) => {
    const repo = new Project(box, { ".gitignore": ".env\n" });
    box.write("repo/.env", "STRIPE=sk_live_9876543210zyxwv\n");
    repo.keys = { env: { API_KEY: KEY } };

    const run = await repo.work(script);

    expect(run).toMatchObject(NEEDS_HUMAN);
    expect(flagsOn(run).secret).toEqual(paths);
  });
}

scenario("a password that the base has, a short one, and an address or a name in .env are not flagged", async (box) => {
  const repo = new Project(box, { "compose.yml": `password: ${KEY}\n`, ".gitignore": ".env\n" });
  box.write("repo/.env", "APP_URL=http://localhost:3000\nMAIL_FROM=noreply@example.com\nMODEL=claude-sonnet-4-5\n");
  repo.keys = { env: { DB_PASSWORD: KEY, OTHER_TOKEN: "short-one" } };

  const run = await repo.work("echo $DB_PASSWORD $OTHER_TOKEN $(cat ~/repo/.env) >setup.md");

  expect(run).toMatchObject({ outcome: "success", flags: [] });
});

scenario("a run that fails by itself keeps its reason, and has its secret flagged", async (box) => {
  const repo = new Project(box);
  repo.keys = { env: { API_KEY: KEY } };

  const run = await repo.work("echo $API_KEY >k; exit 3");

  expect([run.reason, flagsOn(run)]).toEqual(["exit", { secret: ["k"] }]);
});

everywhere("a new workflow waits for publish, which clears it until it changes again", async (box, project) => {
  const repo = project();
  repo.keys = PUBLISHES;

  const run = await repo.work(WORKFLOW);
  expect(run).toMatchObject(NEEDS_HUMAN);
  expect(flagsOn(run)).toEqual({ protected: [".github/workflows/ci.yml"] });
  expect((await box.json(["describe", "1"])).next).toContain("harness publish 1");
  expect(box.has("published")).toBe(false);

  const published = await repo.work("exit 9", ["publish", "1"]);
  expect(published).toMatchObject({ id: 2, trigger: "publish", outcome: "success", flags: [], tip: run.tip });
  expect(box.read("published")).toBe("harness/job/1 Added CI.\n");
  expect(await box.json(["tasks"])).toMatchObject([{ waiting_for: "review", runs: [1, 2] }]);
  expect([(await box.run(["publish", "1"])).code, (await box.run(["publish", "2"])).code]).toEqual([1, 1]);

  const more = await repo.work("echo more >more.txt; echo More.", ["reply", "2", "more"]);
  expect(more).toMatchObject({ outcome: "success", flags: [], branch: run.branch });
  expect(await repo.work(WORKFLOW, ["reply", "3", "again"])).toMatchObject(NEEDS_HUMAN);
});

scenario("protected files pass where nothing is published, or where allow_flags says so", async (box) => {
  const repo = new Project(box);
  const script = "mkdir .claude; touch .claude/settings.json harness.toml CLAUDE.md";
  expect(await repo.work(script)).toMatchObject({ outcome: "success", flags: [] });

  repo.keys = { ...PUBLISHES, allow_flags: ["protected", "conflict_markers"] };
  const run = await repo.work(`${script}; printf '${MARKERS}' >fixture`);

  expect([run.outcome, flagsOn(run)]).toEqual(["success", { protected: [".claude/settings.json", "harness.toml"] }]);
  expect(box.has("published")).toBe(true);
});

scenario("the user's unpushed commits keep a branch back, unless worktree_base chose them", async (box) => {
  const repo = new Project(box);
  repo.withRemote();
  repo.keys = PUBLISHES;
  expect(await repo.work("echo a >a")).toMatchObject({ outcome: "success", flags: [] });
  repo.commit({ "private.txt": "not yet\n" });

  const run = await repo.work("echo b >b");
  expect(run).toMatchObject({ ...NEEDS_HUMAN, message: expect.stringContaining("1 commit that no remote has") });
  expect(flagsOn(run)).toEqual({ unpushed: ["private.txt"] });
  expect(await repo.work("true")).toMatchObject({ outcome: "success", branch: null });

  await box.run(["publish", "2"]);
  expect(await repo.work("echo c >c", ["reply", "4", "more"])).toMatchObject({ outcome: "success", flags: [] });
  repo.keys = { ...PUBLISHES, worktree_base: "main" };
  expect(await repo.work("echo d >d")).toMatchObject({ outcome: "success", flags: [] });
});

scenario("publish repeats a failed on_success through the API, past a cap, and with no agent", async (box) => {
  const repo = new Project(box);
  repo.keys = { on_success: "test -e ~/online; echo $HARNESS_BRANCH >~/published", max_runs_per_day: 1 };
  expect(await repo.work("echo >>~/agents; echo a >a")).toMatchObject({ reason: "on_success" });
  expect(await box.json(["publish", "1"])).toMatchObject({ id: 2, reason: "on_success" });
  box.write("online", "");
  await box.serve();

  expect(await box.api("POST", "/v1/runs/1/publish")).toMatchObject({ status: 409 });
  expect(await box.api("POST", "/v1/runs/2/publish")).toMatchObject({ status: 200, body: { id: 3 } });

  await box.untilRun("job", ({ outcome }) => outcome === "success");
  expect([box.read("published"), box.read("agents")]).toEqual(["harness/job/1\n", "\n"]);
  expect(await box.json(["accept", "3"])).toMatchObject([{ into: "main" }]);
});

scenario("publish repeats an on_success that was cut short, but not a check that was", async (box) => {
  const repo = new Project(box);
  const waits = (name) => `test -e ~/${name} || { echo $$ >~/${name}; sleep 600; }`;
  repo.keys = { check: waits("checking"), on_success: `${waits("pushing")}; touch ~/published` };
  repo.configure("echo a >a");
  for (const name of ["checking", "pushing"]) {
    const run = box.start(["run", "job"]);
    await box.untilPid(name);
    run.kill("SIGINT");
    await run.done;
  }

  expect(await box.run(["publish", "1"])).toMatchObject({ code: 1, stderr: expect.stringContaining("it ended as") });
  expect((await box.json(["describe", "2"])).next).toContain("harness publish 2");
  expect([(await box.json(["publish", "2"])).outcome, box.has("published")]).toEqual(["success", true]);
});

scenario("markers that were mended by hand no longer keep a branch from being accepted", async (box) => {
  const repo = new Project(box);
  const { branch } = await repo.work(`printf '${MARKERS}' | tee a >b`);

  for (const [file, code] of Object.entries({ a: 1, b: 0 })) {
    repo.git("switch", "-q", branch);
    repo.commit({ [file]: "mended\n" });
    repo.git("switch", "-q", "main");
    expect((await box.run(["accept", "1"])).code).toBe(code);
  }
});

scenario("publish refuses a failed check, a rejected branch and commits that nothing checked", async (box) => {
  const repo = new Project(box);
  repo.keys = { ...PUBLISHES, check: "test ! -e bad" };
  await repo.work(`touch bad; ${WORKFLOW}`);
  await repo.work(WORKFLOW);
  await box.run(["reject", "2"]);
  const { branch } = await repo.work(WORKFLOW);
  repo.git("switch", "-q", branch);
  repo.commit({ bad: "" });
  repo.git("switch", "-q", "main");

  expect((await box.run(["publish", "1"])).stderr).toContain("it ended as check");
  expect((await box.run(["publish", "2"])).stderr).toContain("it has been rejected");
  expect((await box.json(["publish", "3"])).message).toContain("has moved since it was checked");
  expect(box.has("published")).toBe(false);
});

everywhere("ignored files that the agent made are kept, and no others", async (box, project) => {
  const repo = project({ ".gitignore": "out/\nnode_modules/\n*.log\n" });
  repo.keys = { worktree_setup: "mkdir out; touch out/old setup.log", check: "rm -r out; touch check.log" };

  const run = await repo.work(
    "mkdir -p node_modules/a out/__pycache__; touch node_modules/a/i.js out/__pycache__/x; ln -s ../README.md out/link; echo report >'out/a b.txt'",
  );

  const kept = `${box.state}/runs/1/ignored`;
  expect(run).toMatchObject({ outcome: "success", branch: null, message: expect.stringContaining(kept) });
  expect(flagsOn(run)).toEqual({ ignored_files: ["out/a b.txt"] });
  expect(box.read(`${kept}/out/a b.txt`)).toBe("report\n");
});

scenario("a run says where the work is when its agent did it in the checkout, or on another branch", async (box) => {
  const repo = new Project(box);
  box.write("repo/earlier.txt", "the user's\n");

  const edited = await repo.work("echo fixed >~/repo/src/app.txt; rm ~/repo/docs/guide.md");
  const committed = await repo.work(`cd ~/repo; echo x >x; git add x; ${GIT} commit -qm x`);
  const aside = await repo.work(`git switch -qc mine; echo y >y; git add y; ${GIT} commit -qm y; git switch -q -`);

  expect(edited.message).toBe(
    `The checkout ${repo.path} changed during the run, by you or by the agent: docs/guide.md, src/app.txt`,
  );
  expect(committed.message).toEndWith("by the agent: x");
  expect(aside.message).toContain("the branch mine, which has commits");
  expect(await repo.work("echo z >z")).toMatchObject({ message: null });
});

everywhere("the subject is the answer's first line, and no commit closes, mentions or skips", async (_box, project) => {
  const repo = project();

  const run = await repo.work(`echo a >a; git add a; ${GIT} commit -qm 'Closes #7 [ci skip]'; echo b >b
printf '## I did not fix #39\\n\\nAsk @alice. [skip ci]\\n'`);

  const [last, ...earlier] = repo.git("log", "-z", "--format=%B", `main..${run.branch}`).split("\0");
  expect(last).toMatch(/^I did not fix # 39\n\nAsk @ alice\. \(skip ci\)\n\njob: run 1(, tick 1)?\n$/);
  expect(earlier.join("")).toBe(run.ticks ? "" : "Closes # 7 (ci skip)\n");
});

scenario("commits that the agent merges in keep their messages", async (box) => {
  const repo = new Project(box);
  repo.git("switch", "-qc", "other");
  const theirs = repo.commit({ theirs: "" }, "Fixes #1");
  repo.git("switch", "-q", "main");

  const run = await repo.work(`${GIT} merge -q --no-ff -m 'Fixes #2' other`);

  expect(repo.git("log", "-1", "--format=%s %P", run.branch)).toBe(`Fixes # 2 ${run.base} ${theirs}`);
});
