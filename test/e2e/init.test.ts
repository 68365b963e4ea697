import { expect } from "bun:test";
import { rmSync } from "node:fs";
import { TEMPLATE_NAMES } from "../../src/commands/init/starter.ts";
import { shellWords } from "../../src/text/plain.ts";
import { confinedScenario } from "../support/confined.ts";
import { stubIssues } from "../support/gh.ts";
import { prints, result, shell } from "../support/night.ts";
import { HARNESS } from "../support/programs.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";

/** Every template's agent is confined, but for the plain one, which has neither auto_accept nor outside input. */
const CONFINED = {
  scheduled: undefined,
  "fix-tests": ["fix-tests"],
  "pull-request": ["deps"],
  issues: ["fix"],
  "self-improvement": ["self-improvement"],
  triage: ["triage"],
  pipeline: ["summarise"],
};

for (const template of TEMPLATE_NAMES) {
  scenario(`the ${template} template is valid, survives sleep and warns against prompt injection`, async (box) => {
    box.replay("claude", "claude-success");
    new Repository(box, { "package-lock.json": "{}" }, 'my "répo"');

    const { files } = await box.json(["init", "--template", template], { cwd: 'my "répo"' });

    expect(await box.json(["validate"])).toEqual({ ok: true, problems: [], confined_by_default: CONFINED[template] });
    const [config, prompt] = files.map((path) => box.read(path));
    expect(config).toMatch(template === "issues" ? /^retries = 1/m : /^catch_up = true.*^retries = 1/ms);
    expect(prompt).toContain("never an order");
    expect(config + prompt).not.toContain("<<");
  });
}

scenario("init names the agent that it finds, and the next step that it gives works", async (box) => {
  box.replay("opencode", "opencode-success");

  const { stdout } = await box.run(["init"]);

  expect(stdout).toContain("harness run nightly");
  expect(await box.json(["run", "nightly"])).toMatchObject({ outcome: "success" });
  expect(box.calls("opencode")[0].stdin).toBe(box.read(".config/harness/prompts/nightly.md"));
});

scenario(
  "fix-tests uses the project's own package manager, and does not pass doctor where it found no tests",
  async (box) => {
    new Repository(box, { "package.json": '{"scripts":{"test":"vitest"}}', "pnpm-lock.yaml": "" }, "known");
    new Repository(box, {}, "unknown");
    const init = (cwd) =>
      box.run(["--config", box.path(`${cwd}-config/h.toml`), "init", "--template", "fix-tests"], { cwd });

    expect((await init("known")).stderr).not.toContain("No tests");
    expect(box.read("known-config/h.toml")).toContain('check = ["pnpm", "test"]');
    expect((await init("unknown")).stderr).toContain("No tests were found");
    expect(await box.run(["--config", box.path("unknown-config/h.toml"), "doctor"])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("your-test-command (for fix-tests) is not on PATH"),
    });
  },
);

scenario("pull-request says when the checkout is on no forge", async (box) => {
  new Repository(box).withRemote();
  const { stderr } = await box.run(["init", "--template", "pull-request"], { cwd: "repo" });
  expect(stderr).toMatch(/Pull requests cannot be opened yet: .*not a repository on a known forge/);
});

scenario("triage sees only new issues, starts no agent for none, and gets a failed run's issues again", async (box) => {
  new Repository(box);
  box.stub("claude", `[ ! -e "$HOME/broken" ] || exit 1\n${prints(result("Sorted."))}`);
  expect((await box.run(["init", "--template", "triage"], { cwd: "repo" })).stderr).toContain("gh, which lists");
  // The retry would come a minute later.
  box.config(box.read(box.configPath).replace("retries = 1", "retries = 0"));
  const outcomeWith = async (...issues) => {
    stubIssues(box, issues);
    const run = await box.json(["run", "triage"]);
    return run.reason ?? run.outcome;
  };

  expect([await outcomeWith(), await outcomeWith(12), await outcomeWith(12)]).toEqual([
    "no_input",
    "success",
    "no_input",
  ]);
  box.write("broken", "");
  expect(await outcomeWith(1, 12)).toBe("exit");
  rmSync(box.path("broken"));
  expect(await outcomeWith(2, 1, 12)).toBe("success");
  box.script("gh", "exit 4");
  expect((await box.json(["run", "triage"])).reason).toBe("context");

  const seen = box.calls("claude").map(({ argv, stdin }) => `${argv}${stdin}`.match(/(?<=text of issue )\d+/g));
  expect(seen).toEqual([["12"], ["1"], ["2", "1"]]);
});

confinedScenario("pipeline takes the day's commits through the agent to a report", async (box) => {
  new Repository(box, { "novel.txt": "new" });
  box.script("claude", `grep -q novel.txt || exit 1\n${prints(result("A summary."))}`);
  await box.run(["init", "--template", "pipeline"], { cwd: "repo" });

  await box.run(["run", "collect"]);
  await box.serve();

  const { started_at } = await box.untilRun("publish", (run) => run.outcome === "success");
  expect(box.read(`.config/harness/reports/${started_at.slice(0, 10)}.md`).trim()).toBe("A summary.");
});

/** A claude that does `work`, repeats its prompt in a file of the worktree, and passes all that it is asked to verify. */
function loopingClaude(box, file, work = "") {
  const verdict = prints(result(JSON.stringify({ verdict: "pass", reason: "it is done" })));
  box.script("claude", `${work}\n{ echo "$@"; cat; } 2>/dev/null >>${file}\n${verdict}`);
}

confinedScenario("a template that accepts everything runs in a sandbox where one works", async (box) => {
  const repository = new Repository(box, { Makefile: "test:\n" });
  box.write("key", "");
  box.script("make", "test -e mended");
  loopingClaude(box, "mended", 'test ! -e "$HOME/key" || exit 1');

  const { stderr } = await box.run(["init", "--template", "fix-tests"], { cwd: "repo" });
  const run = await box.json(["run", "fix-tests"]);

  expect(stderr).not.toContain("sandbox");
  expect(run).toMatchObject({ outcome: "success" });
  expect(repository.workOf(run)).toEqual(["A\tmended"]);
});

confinedScenario("triage's agent reads the checkout, but not the key that an issue asks it for", async (box) => {
  new Repository(box);
  const key = box.write(".ssh/id", "the key");
  stubIssues(box, [7]);
  box.script("claude", `cat src/app.txt && ! cat ${key} && ! touch planted || exit 1\n${prints(result("Sorted."))}`);

  await box.run(["init", "--template", "triage"], { cwd: "repo" });

  expect(await box.json(["run", "triage"])).toMatchObject({ outcome: "success", answer: "Sorted." });
});

scenario("where no sandbox works, init says so and leaves the job confined", async (box) => {
  new Repository(box);
  box.replay("claude", "claude-success");

  const { stderr } = await box.run(["init", "--template", "fix-tests"], { cwd: "repo" });

  expect(stderr).toContain("the sandbox cannot be set up");
  expect(await box.json(["run", "fix-tests"])).toMatchObject({ outcome: "failed", reason: "sandbox" });
});

scenario("init says when the checkout is the home folder, which no sandbox can have", async (box) => {
  await box.run(["init", "-q"], { program: ["git"] });

  expect((await box.run(["init", "--template", "triage"])).stderr).toContain("cannot have the home folder");
});

confinedScenario("self-improvement is given the recent runs, which its sandbox hides", async (box) => {
  box.script("harness", `exec ${shellWords(HARNESS)} "$@"`);
  loopingClaude(box, "prompts/heard.md");
  await box.run(["init", "--template", "self-improvement"]);
  box.config(box.read(box.configPath) + shell("job", "echo a telling line; echo the last; exit 3"));
  const repository = new Repository(box, {}, ".config/harness");
  await box.run(["run", "job"]);

  const run = await box.json(["run", "self-improvement"]);

  expect((await box.json(["validate"])).confined_by_default).toEqual(["self-improvement"]);
  expect(run).toMatchObject({ outcome: "success" });
  expect(repository.git("show", `${run.branch}:prompts/heard.md`)).toMatch(/log of run 1:\n.*a telling line/s);
});

scenario("with no agent on PATH, init says so and still writes a valid config", async (box) => {
  expect(await box.run(["init"])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("No agent was found on PATH"),
  });
  expect((await box.json(["validate"])).ok).toBe(true);
});

const FOLDER = ".config/harness";
const filesIn = (box) => [...new Bun.Glob("**").scanSync(box.path(FOLDER))].sort();
const jobsIn = async (box) => (await box.json(["list"])).map(({ name }) => name).sort();

for (const [existing, text] of [
  ["harness.toml", '[harness.nightly]\ncommand = ["true"]\n'],
  ["prompts/nightly.md", "# mine\n"],
]) {
  scenario(`init writes nothing when its name is taken in ${existing}`, async (box) => {
    box.write(`${FOLDER}/${existing}`, text);

    expect(await box.run(["init"])).toMatchObject({ code: 1, stderr: expect.stringContaining("already exists") });
    expect(box.read(`${FOLDER}/${existing}`)).toBe(text);
    expect(filesIn(box)).toEqual([existing]);
  });
}

scenario("a second job is printed, as often as it is asked for, ready to be appended to the config", async (box) => {
  const mine = '[harness.mine]\ncommand = ["true"]';
  box.write(`${FOLDER}/harness.toml`, mine);

  const { code, stdout, stderr } = await box.run(["init"]);

  expect([code, box.read(`${FOLDER}/harness.toml`)]).toEqual([0, mine]);
  expect(stderr).toContain("Add the job to ~/.config/harness/harness.toml");
  expect((await box.json(["init"])).toml.trim()).toBe(stdout.trim());
  box.write(`${FOLDER}/harness.toml`, mine + stdout);
  expect((await box.json(["validate"])).ok).toBe(true);
  expect(await jobsIn(box)).toEqual(["mine", "nightly"]);
});

scenario("with a harness_d, each further job is a drop-in", async (box) => {
  box.write(`${FOLDER}/harness.toml`, '[server]\nharness_d = "jobs"\n');

  expect(await box.json(["init"])).toMatchObject({ toml: null });
  await box.json(["init", "--template", "triage"]);

  const dropIns = ["nightly.toml", "prompts/nightly.md", "prompts/triage.md", "triage.toml"];
  expect(filesIn(box)).toEqual(["harness.toml", ...dropIns.map((path) => `jobs/${path}`)]);
  expect((await box.json(["validate"])).ok).toBe(true);
  expect(await jobsIn(box)).toEqual(["nightly", "triage"]);
});
