/** Parameters and placeholders, in prompts and in commands. */
import { expect } from "bun:test";
import { claude, prints, result } from "../support/night.ts";
import { Repository } from "../support/repository.ts";
import { scenario } from "../support/sandbox.ts";

const job = (...lines) => ["[harness.job]", ...lines, ""].join("\n");
const HOSTILE = `$(touch ~/pwned) "'; {{run.id}} {cwd} $&\nline two`;

scenario("a parameter reaches the prompt, each command and each step's variables, and stays text", async (box) => {
  for (const name of ["ready", "gather", "tool", "verify", "publish"]) box.stub(name, "echo out");
  box.config(
    job(
      'harness = "command"',
      'params = { issue = "", log_level = "info" }',
      'prompt_template = "Fix {{params.issue}} at {{ params.log_level }}{{event.id?}} {{.Go}} {{prompt}} {name}"',
      'argv = ["tool", "--issue={{params.issue}}", "{name}", "{{prompt}}"]',
      'precondition = ["ready"]',
      'context = ["gather", "{{params.issue}}"]',
      'check = ["verify"]',
      'on_success = ["publish", "{{params.issue}}", "{{run.trigger}} {{run.id}}"]',
    ),
  );

  expect(await box.json(["run", "job", "--set", `issue=${HOSTILE}`])).toMatchObject({ outcome: "success" });

  const [{ argv, stdin }] = box.calls("tool");
  expect([argv[0], argv[1], stdin]).toEqual([`--issue=${HOSTILE}`, "{name}", ""]);
  expect(argv[2]).toStartWith(`Fix ${HOSTILE} at info {{.Go}} {{prompt}} {name}\n`);
  expect((await box.run(["logs", "job", "--prompt"])).stdout).toBe(argv[2]);
  expect([box.calls("gather")[0].argv, box.calls("publish")[0].argv]).toEqual([[HOSTILE], [HOSTILE, "manual 1"]]);
  for (const name of ["ready", "gather", "tool", "verify", "publish"])
    expect(box.calls(name)[0].env).toMatchObject({ HARNESS_PARAM_ISSUE: HOSTILE, HARNESS_PARAM_LOG_LEVEL: "info" });
  expect(box.has("pwned")).toBe(false);
});

scenario("prompt and prompt_file are never expanded, and a run has none of an outer run's input", async (box) => {
  box.stub("tool", "true");
  box.write("p.md", "{{run.id}} {{literal_open}}\n");
  box.config(job('command = ["tool"]', 'prompt_file = "~/p.md"'));
  const env = { HARNESS_PARAM_X: "1", HARNESS_MEMORY_DIR: "/m", HARNESS_EVENT_FILE: "/e", HARNESS_RUN_SOURCE: "watch" };

  await box.run(["run", "job"], { env });

  expect(box.calls("tool")[0].stdin).toBe("{{run.id}} {{literal_open}}\n");
  expect(Object.keys(box.calls("tool")[0].env).filter((name) => name in env)).toEqual([]);
});

scenario("a template file is read at each run, and a value that is absent starts no agent", async (box) => {
  box.stub("tool", "true");
  box.write("p.md", "one {{run.id}}");
  box.config(`[daemon]\nwatch_config = false\n${job('command = ["tool"]', 'prompt_template_file = "~/p.md"')}`);
  await box.serve();
  const runWith = (text) => box.write("p.md", text) && box.json(["trigger", "job", "--wait"]);

  await runWith("\uFEFFtwo {{run.id}}\r\n");

  expect(await runWith("{{run.idd}}")).toMatchObject({
    reason: "prompt",
    message: expect.stringContaining("prompt_template_file: {{run.idd}} is not a placeholder"),
  });
  expect(await runWith("{{event.path}}")).toMatchObject({
    reason: "prompt",
    message: expect.stringContaining("no value"),
  });
  expect(await runWith("{{event.path?}}")).toMatchObject({
    reason: "prompt",
    message: expect.stringContaining("blank"),
  });
  expect(box.calls("tool").map(({ stdin }) => stdin)).toEqual(["two 1\n"]);
});

scenario("a prompt has the run's branch, and the model of the agent that gets it", async (box) => {
  new Repository(box);
  box.replay("claude", "claude-quota", 1);
  box.stub("tool", "touch new");
  box.config(
    job(
      'harness = "claude-code"',
      'model = "first"',
      'fallback = [{ harness = "command", command = ["tool"], model = "second" }]',
      'prompt_template = "{{model}} on {{run.branch}}"',
      'workdir = "~/repo"',
      "worktree = true",
    ),
  );

  expect(await box.json(["run", "job"])).toMatchObject({ outcome: "success", branch: "harness/job/1" });

  expect([box.calls("claude")[0].stdin, box.calls("tool")[0].stdin]).toEqual([
    "first on harness/job/1",
    "second on harness/job/1",
  ]);
});

scenario("a value that would become an option fails the run, unless the config allows for it", async (box) => {
  box.stub("tool", "true");
  const tool = (name, ...lines) => [`[harness.${name}]`, 'params = { x = "--fast" }', ...lines, ""].join("\n");
  const argv = (...words) => `harness = "command"\nprompt = "go"\nargv = ${JSON.stringify(["tool", ...words])}`;
  const refused = {
    bare: argv("{{params.x}}"),
    context: 'command = ["tool"]\nprompt = "go"\ncontext = ["tool", "{{event.id?}}{{params.x}}"]',
    prompt: 'command = ["tool", "{prompt_content}"]\nprompt_template = "{{params.x}} please"',
  };
  const allowed = argv("--x={{params.x}}", "--", "{{params.x}}");
  const tables = Object.entries({ ...refused, allowed });
  box.config(tables.map(([name, keys]) => tool(name, keys)).join(""));

  for (const name of Object.keys(refused))
    expect(await box.json(["run", name, "--set", "x=-rf"])).toMatchObject({
      reason: "prompt",
      message: expect.stringContaining("would be taken for an option"),
    });
  await box.run(["run", "allowed", "--set", "x=-rf"]);
  await box.run(["run", "bare"]);

  expect(box.calls("tool").map((call) => call.argv)).toEqual([["--x=-rf", "--", "-rf"], ["--fast"]]);
});

scenario("a command can take its prompt as a file, by a placeholder or by a variable", async (box) => {
  box.stub("tool", 'cat "${1:-$HARNESS_PROMPT_FILE}"');
  const keys = 'harness = "command"\nprompt_template = "run {{run.id}}"';
  box.config(`[harness.named]\n${keys}\nargv = ["tool", "{{prompt_file}}"]
[harness.variable]\n${keys}\nargv = ["tool"]\nprompt_delivery = "file"`);

  expect(await box.json(["run", "named"])).toMatchObject({ answer: "run 1" });
  expect(await box.json(["run", "variable"])).toMatchObject({ answer: "run 2" });
  expect(box.calls("tool").map(({ stdin }) => stdin)).toEqual(["", ""]);
});

scenario("a dry run fills in the same placeholders, and starts nothing", async (box) => {
  new Repository(box);
  box.stub("claude", prints(result("done")));
  box.stub("gather", "echo data");
  box.config(
    claude("job", 'workdir = "~/repo"', "worktree = true", "memory = true", 'params = { issue = "7" }').replace(
      'prompt = "go"',
      `prompt_template = "Fix {{params.issue}} on {{run.branch}}."
context = ["gather", "{{params.issue}}"]
on_success = ["git", "push", "origin", "{{run.branch}}"]`,
    ),
  );

  const dry = await box.json(["run", "job", "--dry-run"]);

  expect(dry).toMatchObject({ context: ["gather", "7"], on_success: ["git", "push", "origin", "harness/job/RUN"] });
  expect(dry.prompt).toMatch(/^Fix 7 on harness\/job\/RUN\.\n\n## Input\n.*## Memory\n/s);
  expect([dry.delivery, dry.argv.at(-2)]).toEqual(["stdin", "--append-system-prompt"]);
  expect((await box.run(["run", "job", "--dry-run"])).stdout).toMatch(/^context +gather 7\n.*── prompt\nFix 7/s);
  expect([box.calls("claude"), box.calls("gather"), box.has(`${box.state}/memory`)]).toEqual([[], [], false]);
});
