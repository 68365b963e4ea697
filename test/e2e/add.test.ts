/** `harness add`: a repository's backlog, with no harness in any config. */
import { expect } from "bun:test";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { add, backlog, cleanRepository, IN_REPO, TOUCHES, tasksTable } from "../support/backlog.ts";
import { confinedScenario } from "../support/confined.ts";
import { onTerminal } from "../support/dashboard.ts";
import { end, notify, prints, result, untilAlert } from "../support/night.ts";
import { IS_ROOT } from "../support/programs.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";
import { passTime } from "../support/store.ts";
import { Pane } from "../support/tmux.ts";
import { until } from "../support/wait.ts";

const promptOf = ({ argv, stdin }) => stdin || argv.at(-1);
const untilAllWait = (box, count) =>
  until(`${count} tasks wait for the user`, async () => {
    const tasks = await box.json(["tasks"]);
    return tasks.filter(({ state }) => state === "waiting").length === count && tasks;
  });

confinedScenario("with no config, a task is confined, checked as the repository is, and accepted", async (box) => {
  const repo = cleanRepository(box, { Makefile: "test:\n\tgrep fixed src/app.txt\n" });
  box.script("make", "grep fixed src/app.txt");
  box.script("claude", `echo fixed >src/app.txt; touch ${box.path("escaped")}\n${prints(result("I mended it."))}`);

  box.env.IS_SANDBOX = "1";
  expect(await add(box, "Fix", "the app")).toEqual({
    code: 0,
    stdout: "1\n",
    stderr: expect.stringMatching(
      /^Added 1 task to repo\/tasks.\nagent: claude-code · from: main · check: make test \(guessed\) · confined\n.*serve is not running/,
    ),
  });
  await box.serve();

  expect(await untilAllWait(box, 1)).toMatchObject([
    { harness: "repo/tasks", title: "Fix the app", waiting_for: "review", last_run: { outcome: "success" } },
  ]);
  expect((await box.run(["accept", "1"])).code).toBe(0);
  expect([box.read("repo/src/app.txt"), repo.git("log", "-1", "--format=%s")]).toEqual(["fixed\n", "Fix the app"]);
  expect([box.has("escaped"), box.has(box.configPath)]).toEqual([false, false]);
});

scenario("bad input gets a clear error, and adds nothing", async (box) => {
  const repo = backlog(box, { tasks: ["max_queued = 2"] });
  box.write("empty/file", "");
  repo.git("init", "-q", "-b", "main", box.path("empty"));
  repo.git("worktree", "add", "-q", "--detach", box.path("detached"));
  const list = (name, text) => ["--list", box.write(name, text)];
  const cases = [
    [["x"], "~ is not in a git repository", { cwd: "." }],
    [["x"], "main has no commit yet in ~/empty", { cwd: "empty" }],
    [["x"], "~/detached is on no branch (detached HEAD)", { cwd: "detached" }],
    [["x"], "no agent was found on PATH", { env: { PATH: box.path(".tools") } }],
    [["x", "--agent", "codex"], "codex was not found on PATH"],
    [["x", "--agent", "hal"], "Give one of: claude-code"],
    [["x", "--model", ""], "model"],
    [[], "the task has no text"],
    [[" \n"], "the task has no text"],
    [[], "is not UTF-8 text", { stdin: Buffer.from("a\0b") }],
    [["--list", "missing.md"], "does not exist"],
    [list("done.md", "# All done\n- [x] one\n"), "has no item to do"],
    [list("long.md", "- a\n- b\n- c\n"), "3 more would be over max_queued = 2, so none is added"],
    [["x", ...list("one.md", "- a\n")], "or --list, and not both"],
    [["x", "--now", "--at", "11pm"], "cannot be used with"],
    [["x", "--at", "whenever"], "--at"],
  ];

  const results = await Promise.all(cases.map(([args, , how]) => box.run(["add", ...args], { ...IN_REPO, ...how })));

  for (const [at, { code, stdout, stderr }] of results.entries())
    expect([code > 0, stdout, stderr]).toEqual([true, "", expect.stringContaining(cases[at][1])]);
  expect(await box.json(["tasks", "--all"])).toEqual([]);
});

scenario("a list's tasks run one at a time in each repository, and no open text is added twice", async (box) => {
  const gated = `mkdir "$HOME/busy-$(cat name)" || exit 1; until [ -e ~/go ]; do sleep 0.05; done; rm -r "$HOME/busy-$(cat name)"`;
  backlog(box, { work: `${gated}; ${TOUCHES}`, files: { name: "a" } });
  cleanRepository(box, { name: "b" }, "other/repo");
  const list = box.write("TODO.md", "- [ ] One\r\n  with $(more) {{params.x}}\r\n- [x] Done\r\n- Two\r\n- Two\r\n");

  expect((await add(box, "--list", list)).stdout).toBe("1  One\n2  Two\n");
  const again = await box.run(["add", "--json"], { cwd: "repo/src", stdin: Buffer.from("Two\n") });
  expect([JSON.parse(again.stdout), again.stderr]).toMatchObject([
    [{ id: 2 }],
    '"Two" is open already: `harness describe 2`\n',
  ]);
  expect(await box.json(["add", "Two"], { cwd: "other/repo" })).toMatchObject([{ id: 3, harness: "repo-2/tasks" }]);
  await box.serve();
  await until("both repositories are at work", () => box.has("busy-a") && box.has("busy-b"));
  expect(await box.json(["tasks", "repo/tasks"])).toMatchObject([{ id: 1 }, { id: 2, why: "run 1 is under way" }]);
  box.write("go", "");

  expect((await untilAllWait(box, 3)).map(({ runs }) => runs)).toEqual([[1], [2], [3]]);
  expect(promptOf(box.calls("claude")[0])).toEndWith("One\nwith $(more) {{params.x}}");
});

scenario("settings are fixed when a task is added, and no secret is stored with them", async (box) => {
  const secret = "a-token-that-is-secret";
  const env = `env = { MY_TOKEN = "${secret}" }`;
  const repo = backlog(box, { tasks: ['model = "first"', 'check = "test -e on-topic"', env] });
  repo.git("switch", "-qc", "topic");
  box.write("repo/on-topic", "");
  repo.git("add", "-A");
  repo.git("-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qm", "topic");
  box.write("repo/README.md", "not committed\n");

  expect((await add(box, "Later", "--at", "in 2h")).stderr).toContain("uncommitted changes, which a task does not see");
  await add(box, "Sooner", "--model", "asked");
  repo.git("switch", "-q", "main");
  tasksTable(box, 'model = "second"', 'check = "false"', env);
  const serve = await box.serve();
  expect(await untilAllWait(box, 1)).toMatchObject([{ title: "Sooner" }, { title: "Later", state: "queued" }]);
  await end(serve);
  passTime(box, "3h");
  await box.serve();

  expect(await untilAllWait(box, 2)).toMatchObject([{ waiting_for: "review" }, { waiting_for: "review" }]);
  expect(box.calls("claude").map(({ argv, env }) => [argv.join(" "), env.MY_TOKEN])).toEqual([
    [expect.stringMatching(/--model[= ]first/), secret],
    [expect.stringMatching(/--model[= ]asked/), secret],
  ]);
  expect((await box.json(["describe", "1"])).settings).toEqual([
    "agent: claude-code (first)",
    "from: topic",
    "check: test -e on-topic",
    "not confined",
  ]);
  const kept = readdirSync(box.state, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  expect(kept.filter(({ parentPath, name }) => readFileSync(`${parentPath}/${name}`).includes(secret))).toEqual([]);
});

scenario("a task that has lost a variable of its env waits, with an alert, until that is back", async (box) => {
  backlog(box, { tasks: ['env = { A = "b" }'] });
  await add(box, "x");
  tasksTable(box, notify());
  await box.serve();

  await untilAlert(box, "config_error");
  expect(await box.json(["tasks"])).toMatchObject([
    { state: "queued", why: expect.stringMatching(/added with env.A/) },
  ]);
  tasksTable(box, 'env = { A = "c" }');

  await untilAllWait(box, 1);
  expect(box.calls("claude")).toMatchObject([{ env: { A: "c" } }]);
});

scenario("a project's [tasks] counts only once it is up", async (box) => {
  backlog(box, { files: { "harness.toml": '[tasks]\nmodel = "project"\n' }, tasks: ['model = "main"'] });
  await box.serve();

  const before = (await add(box, "x", "--at", "in 1h")).stderr;
  expect((await box.run(["up"], IN_REPO)).code).toBe(0);
  const after = (await add(box, "y", "--at", "in 1h")).stderr;

  expect(before).toMatch(/\(main\)[\s\S]*`harness up` in ~\/repo applies it/);
  expect(after).toContain("(project)");
  expect(after).not.toContain("harness up");
});

scenario("[tasks] is no harness, and refuses the keys that a task has of its own", async (box) => {
  backlog(box, { tasks: ['harness = "claude-code"', 'prompt = "go"', 'retries = "many"'] });

  const { stderr, stdout } = await box.run(["validate"]);

  expect(stdout + stderr).toMatch(/:5:1: .*takes no prompt[\s\S]*\[harness.tasks][\s\S]*:6:11: .*retries/);
  expect(await add(box, "x")).toMatchObject({ code: 2, stdout: "" });
});

scenario("with no check, or a guessed one that fails on the base too, a task is unchecked", async (box) => {
  backlog(box);
  cleanRepository(box, { Makefile: "test:\n" }, "red");
  box.script("make", "exit 1");

  expect((await add(box, "x", "--now")).code).toBe(0);
  expect((await box.run(["add", "y", "--now"], { cwd: "red" })).code).toBe(0);

  expect((await box.json(["review"])).map((run) => run.proof_summary)).toEqual([
    "unchecked",
    "unchecked: make test fails without the change too",
  ]);
  expect((await box.run(["review"])).stdout).toContain("unchecked");
  expect((await box.run(["accept", "1", "2"])).code).toBe(0);
});

scenario("a task that breaks a guessed check fails after one retry, and rerun takes over its text", async (box) => {
  backlog(box, { files: { Makefile: "test:\n" }, work: "touch broken" });
  box.script("make", "! test -e broken");
  await add(box, "x");
  const serve = await box.serve();
  await until("the retry is queued", async () => (await box.json(["tasks"]))[0].runs.length === 2);
  await end(serve);
  passTime(box, "1h");
  await box.serve();
  expect(await untilAllWait(box, 1)).toMatchObject([{ waiting_for: "failure", runs: [1, 2] }]);

  box.script("make", "true");
  expect(await box.json(["rerun", "2"])).toMatchObject({ id: 3, outcome: "success" });

  expect(await box.json(["add", "x"], IN_REPO)).toMatchObject([{ id: 3, state: "waiting" }]);
  await box.run(["reject", "2", "3"]);
  await add(box, "x", "--at", "in 1h");
  expect((await box.run(["rerun", "3"])).stderr).toContain("the same work is open again, as run 4");
});

scenario("a text stays open for as long as any task that was rerun with it does", async (box) => {
  backlog(box);
  await add(box, "x", "--now");
  await box.run(["rerun", "1"]);

  expect((await box.run(["rerun", "1"])).stderr).toContain("the same work is open again, as run 2");
  await box.run(["reject", "2"]);
  expect((await add(box, "x")).stdout).toBe("1\n");
  await box.run(["rerun", "1"]);
  expect((await add(box, "x")).stdout).toBe("3\n");
});

scenario("a guessed check is tried on the base with the base's dependencies", async (box) => {
  const manifest = (dependency) => JSON.stringify({ scripts: { test: "run" }, dependency });
  const files = (dependency) => ({ "package.json": manifest(dependency), ".gitignore": "node_modules\n" });
  const work = `echo '${manifest("broken too")}' >package.json; npm install`;
  backlog(box, { files: files("sound"), work, tasks: ["retries = 0"] });
  cleanRepository(box, files("broken"), "red");
  box.script("npm", 'if [ "$1" = test ]; then grep -q sound node_modules; else cp package.json node_modules; fi');

  const [broke, wasRed] = await Promise.all(["repo", "red"].map((cwd) => box.json(["add", "x", "--now"], { cwd })));

  expect(broke).toMatchObject([{ waiting_for: "failure", last_run: { reason: "check" } }]);
  expect(wasRed).toMatchObject([{ waiting_for: "review", why: expect.stringMatching(/fails without the change too/) }]);
});

confinedScenario("a guessed set-up cannot read the checkout's ignored files", async (box) => {
  cleanRepository(box, { "package.json": "{}", ".gitignore": ".env\n" });
  box.script("npm", `echo ran >seen; cat ${box.write("repo/.env", "a-secret\n")} >>seen; true`);
  box.script("claude", `cp seen kept\n${prints(result("done"))}`);

  await add(box, "x", "--now");

  expect((await box.run(["diff", "1"])).stdout).toEndWith("@@\n+ran\n");
});

scenario("a task outlives the linked worktree that it was added in, and a run's worktree takes none", async (box) => {
  const repo = backlog(box);
  repo.git("worktree", "add", "-q", "-b", "topic", box.path("linked"));
  expect(await box.json(["add", "x"], { cwd: "linked" })).toMatchObject([{ harness: "repo/tasks" }]);
  repo.git("worktree", "remove", box.path("linked"));
  await box.serve();
  await untilAllWait(box, 1);

  expect((await box.run(["open", "1", "--", ...box.program, "add", "y"])).stderr).toContain("is a run's folder");
  expect((await box.run(["accept", "1"])).stdout).toContain("merged into topic");
});

scenario("add says what will keep the task from running, and tasks says when nobody watches one", async (box) => {
  backlog(box, { work: "touch ~/began; sleep 60" });
  const byHand = box.start(["add", "x", "--now"], IN_REPO);
  await until("the agent has begun", () => box.has("began"));
  byHand.kill("SIGKILL");
  await until("the task has lost its watcher", async () =>
    /nobody is watching/.test((await box.run(["tasks"])).stdout),
  );
  expect(/refuses auto_accept as root/.test(byHand.stderr)).toBe(IS_ROOT);
  await box.run(["pause", "repo/tasks"]);

  const { stderr } = await box.run(["add", "y"], { ...IN_REPO, env: { IS_SANDBOX: "1" } });
  expect([stderr.includes("It waits: paused by hand"), stderr.includes("as root")]).toEqual([true, false]);
  tasksTable(box, 'harness = "codex"');
  const list = ["--list", box.write("list.md", "- a\n- b\n"), "--at", "in 1h"];
  expect((await add(box, ...list)).stderr).toContain("codex was not found on PATH");
  expect((await box.run(["digest"])).stdout).toMatch(/… repo\/tasks at .* ×2\n/);
});

scenario("a task that changes nothing waits with its answer, and accept only closes it", async (box) => {
  const repo = backlog(box, { work: "true" });

  const { stdout, stderr } = await add(box, "Is it safe?", "--now", "--json");

  expect(JSON.parse(stdout)).toMatchObject([{ waiting_for: "review", why: "no change: done", branch: null }]);
  expect(stderr).toContain("It changed nothing. `harness accept 1` closes it.");
  expect(await box.json(["review"])).toMatchObject([{ id: 1, title: "Is it safe?" }]);
  expect((await box.run(["digest"])).stdout).toContain("1 answer waits for review");
  expect((await box.run(["diff", "1"])).stderr).toContain("left no branch. `harness describe 1`");
  expect(await add(box, "Is it safe?", "--now")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/is open already/),
  });
  expect((await box.run(["accept", "1"])).stdout).toBe("the task of run 1 is accepted\n");
  expect([await box.json(["tasks"]), repo.git("rev-list", "--count", "main")]).toEqual([[], "1"]);
  expect((await add(box, "Is it safe?")).stdout).toBe("2\n");
});

scenario("a task whose branch is gone fails alone, and a backlog can be paused but not triggered", async (box) => {
  const repo = backlog(box, { tasks: ["retries = 0"] });
  repo.git("switch", "-qc", "gone");
  await add(box, "On a branch");
  repo.git("switch", "-q", "main");
  repo.git("branch", "-qD", "gone");
  await add(box, "On main");
  await box.run(["pause", "repo/tasks"]);
  await box.serve();

  expect(await box.json(["list"])).toMatchObject([{ name: "repo/tasks", state: "paused" }]);
  for (const verb of ["trigger", "run"])
    expect((await box.run([verb, "repo/tasks"])).stderr).toContain("only has the tasks that `harness add` gives it");
  await box.run(["resume", "repo/tasks"]);

  expect(await untilAllWait(box, 2)).toMatchObject([
    { waiting_for: "failure", why: expect.stringMatching(/the branch gone/) },
    { waiting_for: "review" },
  ]);
});

scenario("where no sandbox can be set up, add says so at once, and --no-sandbox runs without", async (box) => {
  backlog(box);
  rmSync(box.configPath);

  expect(await add(box, "x", "--now")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/nothing is added.*--no-sandbox/),
  });
  expect((await add(box, "y")).stderr).toContain("It waits, since");
  const errors = (await box.json(["doctor"])).checks.filter(({ status }) => status === "error");
  expect(["sandbox", "config"].map((name) => errors.some(({ topic }) => topic === name))).toEqual([true, false]);
  expect(await add(box, "z", "--now", "--no-sandbox")).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/not confined/),
  });
});

scenario("the API adds a task, and serve starts it", async (box) => {
  expect(await box.run(["serve", "--config", "mistyped.toml"])).toMatchObject({ code: 2 });
  const repo = new Repository(box);
  box.stub("claude", `${TOUCHES}\n${prints(result("done"))}`);
  await box.serve();
  const post = (body) => box.api("POST", "/v1/tasks", JSON.stringify({ folder: repo.path, sandbox: false, ...body }));

  expect(await post({ text: "From afar", model: "m" })).toMatchObject({ status: 200, body: { id: 1 } });
  expect(await post({ text: "From afar" })).toMatchObject({ status: 200, body: { id: 1 } });
  expect(await post({ text: "Later", at: "2099-01-01T00:00:00Z" })).toMatchObject({ body: { state: "queued" } });
  const refused = [
    { text: "" },
    { text: "x", folder: "repo" },
    { text: "x", agent: "hal" },
    { text: "x", agnet: "codex" },
    { text: "x", folder: box.bin },
  ];
  expect((await Promise.all(refused.map(post))).map(({ status }) => status)).toEqual([400, 400, 400, 400, 409]);

  expect(await untilAllWait(box, 1)).toMatchObject([{ title: "From afar" }, { title: "Later" }]);
});

onTerminal("the dashboard opens on what waits, adds a task, and cancels one that is queued", async (box) => {
  backlog(box, { work: "true" });
  await add(box, "Is it safe?", "--now");
  const pane = new Pane(box, []);
  await pane.shows(/Waiting for you.*\n› 1 +✓ Is it safe\? +no change: done/);

  pane.press("v");
  await pane.shows(/› 1 +repo\/tasks[\s\S]*done[\s\S]*It changed nothing/);
  pane.press("a");
  await pane.shows("Close the task of run 1, which changed nothing?");
  pane.press("n", "q");
  await pane.shows("1 answer waits: v reviews");

  pane.press("+");
  await pane.shows("Add a task");
  pane.type("Tidy up");
  pane.press("Enter");
  await pane.shows(/› task +Tidy up[\s\S]*is not in a git repository/);
  pane.press("Tab");
  pane.type("~/repo");
  pane.press("Enter");
  await pane.shows(/Queued.*\n +2 +Tidy up[\s\S]*Added run 2 · agent: claude-code/);
  pane.press("Down", "s");
  await pane.shows("Stop run 2?");
  pane.press("y");
  await pane.shows(/› 1 /);
  pane.press("a", "y");
  await pane.shows("No task is open.");
  expect((await box.json(["tasks", "--all"])).map(({ why }) => why)).toEqual(["cancelled", "accepted"]);

  pane.press("q", "d");
  await pane.shows("only has the tasks that");
  pane.press("p");
  await pane.shows("repo/tasks: paused");
});

scenario("Tab offers reject every task that it can close, and accept those that wait for review", async (box) => {
  backlog(box, { work: "[ $HARNESS_RUN_ID = 1 ] || exit 1", tasks: ["retries = 0"] });
  for (const args of [["Answered", "--now"], ["Failed", "--now"], ["Queued"], ["Later", "--at", "in 1h"]])
    await add(box, ...args);
  const offered = async (...words) =>
    (await box.run(["__complete", "--", "fish", ...words, ""])).stdout.trim().split("\n");

  expect(await offered("reject")).toEqual([
    "1\trepo/tasks: success, Answered",
    "2\trepo/tasks: failed, Failed",
    "3\trepo/tasks: queued, Queued",
    "4\trepo/tasks: queued, Later",
  ]);
  expect(await offered("accept")).toEqual(["1\trepo/tasks: success, Answered"]);
  expect(await offered("tasks")).toEqual(["repo/tasks"]);
  expect(await offered("add", "--agent")).toContain("codex");
});
