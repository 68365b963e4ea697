import { expect } from "bun:test";
import { chmodSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { HARNESS, optionalProgram } from "../support/programs.ts";
import { scenario } from "../support/sandbox.ts";
import { harnesses, job } from "../support/toml.ts";

const TEXT = 'Summarise the "week" for $USER.\n\n- café\n';

// Root reads any file, unless it gives up the capabilities that let it.
const IS_ROOT = process.getuid() === 0;
const SETPRIV = IS_ROOT && optionalProgram("setpriv");
const UNPRIVILEGED = IS_ROOT ? [SETPRIV, "--bounding-set=-all", "--inh-caps=-all", ...HARNESS] : HARNESS;

scenario("a prompt file's contents are the agent's final argument, and the run keeps a copy", async (box) => {
  box.replay("claude", "claude-success");
  box.write("p.md", TEXT);
  box.config(job({ prompt_file: "~/p.md" }));

  const run = await box.json(["run", "job"]);
  box.write("p.md", "something else");

  expect(box.calls("claude")).toMatchObject([
    { argv: ["-p", "--verbose", "--output-format", "stream-json", TEXT], stdin: "" },
  ]);
  expect(run).toMatchObject({ outcome: "success", prompt_sha256: Bun.SHA256.hash(TEXT, "hex") });
  expect((await box.run(["logs", "job", "--prompt"])).stdout).toBe(TEXT);
});

scenario("prompt beside prompt_file fails the load, with the place shown", async (box) => {
  box.write("p.md", TEXT);
  box.config(job({ prompt: "go", prompt_file: "~/p.md" }));

  const { code, stderr } = await box.run(["validate"]);

  expect(code).toBe(2);
  expect(
    stderr,
  ).toStartWith(`~/.config/harness/harness.toml:4:15: error: harness "job": prompt and prompt_file are both set
  4 | prompt_file = "~/p.md"
    |               ^^^^^^^^
  Keep one of them.`);
});

const UNUSABLE = {
  "does not exist": () => {},
  "is empty": (box) => box.write("p.md", ""),
  "is blank": (box) => box.write("p.md", "\ufeff \r\n\t\n"),
  "is a directory": (box) => mkdirSync(box.path("p.md")),
  "is not a regular file": (box) => Bun.spawnSync(["mkfifo", box.path("p.md")]),
  "is over the limit of 8 MiB": (box) => box.write("p.md", "x".repeat(8 * 1024 * 1024 + 1)),
  "cannot be read (permission denied)": (box) => chmodSync(box.write("p.md", TEXT), 0),
};

for (const [fault, arrange] of Object.entries(UNUSABLE)) {
  const needsDrop = fault.includes("permission");
  scenario(
    `a prompt file that ${fault} fails the load with a located error`,
    async (box) => {
      arrange(box);
      const file = box.config(job({ prompt_file: "~/p.md" }));

      const { code, stdout } = await box.run(["validate", "--json"], { program: needsDrop ? UNPRIVILEGED : HARNESS });

      expect(code).toBe(2);
      const message = `prompt_file ${fault}: ${box.path("p.md")}`;
      expect(JSON.parse(stdout)).toMatchObject({
        ok: false,
        problems: [{ severity: "error", file, line: 3, column: 15, harness: "job", message }],
      });
    },
    { skip: needsDrop && IS_ROOT && !SETPRIV },
  );
}

scenario("the one-shot keys load beside prompt_file alone, and each fails with no prompt", async (box) => {
  const keys = { schedule: "@daily", model: "m", auto_accept: true, max_turns: 3, quiet: false };
  box.write("p.md", TEXT);
  box.config(job({ prompt_file: "~/p.md", workdir: "~", ...keys }));
  expect(await box.json(["validate"])).toEqual({ ok: true, problems: [] });

  box.config(job({ workdir: "~", ...keys }));
  const { problems } = await box.json(["validate"]);
  expect(problems.map((each) => each.message)).toEqual(Object.keys(keys).map((key) => `${key} requires a prompt`));
});

scenario("~ expands in a path, and $HOME does not, which the error says", async (box) => {
  box.write("p.md", TEXT);
  box.config(
    harnesses({
      tilde: { harness: "claude-code", prompt_file: "~/p.md" },
      variable: { harness: "claude-code", prompt_file: "$HOME/p.md" },
    }),
  );

  const { problems } = await box.json(["validate"]);

  expect(problems).toMatchObject([{ harness: "variable", remedy: expect.stringContaining("$HOME is not expanded") }]);
});

scenario("a relative path starts from the file that declares it, whatever the cwd", async (box) => {
  box.replay("claude", "claude-success");
  box.write("etc/harness.toml", `[server]\nharness_d = "more"\n${job({ prompt_file: "p.md" })}`);
  box.write("etc/more/a.toml", harnesses({ extra: { harness: "claude-code", prompt_file: "p.md" } }));
  for (const folder of ["etc", "etc/more", "elsewhere"]) box.write(`${folder}/p.md`, `in ${folder}`);

  await box.run(["--config", "../etc/harness.toml", "run", "job"], { cwd: "elsewhere" });
  await box.run(["--config", "../harness.toml", "run", "job"], { cwd: "etc/more" });
  await box.run(["--config", "../etc/harness.toml", "run", "extra"], { cwd: "elsewhere" });

  expect(box.calls("claude").map((call) => call.argv.at(-1))).toEqual(["in etc", "in etc", "in etc/more"]);
});

scenario("a file deleted after the load fails that start, launches nothing, and is flagged", async (box) => {
  box.replay("claude", "claude-success");
  const path = box.write("p.md", TEXT);
  box.config(job({ prompt_file: "~/p.md" }));
  await box.serve();
  rmSync(path);

  expect(await box.json(["trigger", "job", "--wait"])).toMatchObject({
    outcome: "failed",
    reason: "prompt",
    message: `harness "job": prompt_file does not exist: ${path}`,
  });
  expect(box.calls("claude")).toEqual([]);
  expect((await box.run(["list"])).stdout).toContain("~/p.md (missing)");
  expect(await box.json(["list"])).toMatchObject([{ prompt_file: path, prompt_missing: true }]);
});

scenario("editing the file changes the next scheduled run, with no reload", async (box) => {
  box.write("p.md", "first");
  box.config(
    `[daemon]\nwatch_config = false\n${job({ command: ["cat"], prompt_file: "~/p.md", schedule: "@every 1s" })}`,
  );
  const serve = await box.serve();
  await box.untilRun("job", (run) => run.answer === "first");

  box.write("p.md", "second");

  expect(await box.untilRun("job", (run) => run.answer === "second")).toMatchObject({ trigger: "schedule" });
  expect(serve.stdout).not.toContain("reloaded");
});

scenario("a prompt file's contents are in no listing, API reply or state file but the run's copy", async (box) => {
  box.replay("claude", "claude-success");
  box.write("p.md", "CONFIDENTIAL plans");
  box.config(job({ prompt_file: "~/p.md" }));
  const serve = await box.serve(["--json"]);
  await box.run(["trigger", "job", "--wait"]);

  const verbs = [["list"], ["describe", "job"], ["runs"]].flatMap((verb) => [verb, [...verb, "--json"]]);
  const routes = ["overview", "harnesses", "harnesses/job", "harnesses/job/runs"];
  const shown = await Promise.all([
    ...verbs.map(async (verb) => (await box.run(verb)).stdout),
    ...routes.map(async (route) => JSON.stringify((await box.api("GET", `/v1/${route}`)).body)),
  ]);

  for (const text of [...shown, serve.stdout]) {
    expect(text).toContain("job");
    expect(text).not.toContain("CONFIDENTIAL");
  }
  const files = [...new Bun.Glob("**").scanSync(box.state)];
  expect(files.filter((file) => readFileSync(`${box.state}/${file}`).includes("CONFIDENTIAL"))).toEqual([
    "runs/1/prompt.md",
  ]);
});

scenario("an inline prompt that looks like a mention, a path or a template is passed on as text", async (box) => {
  const prompts = ["@claude look", "/etc/hosts", "~/p.md {cwd} $HOME"];
  box.replay("claude", "claude-success");
  box.config(harnesses({ ...prompts.map((prompt) => ({ harness: "claude-code", prompt })) }));

  for (const name of prompts.keys()) await box.run(["run", `${name}`]);

  expect(box.calls("claude").map((call) => call.argv.at(-1))).toEqual(prompts);
});

scenario("files saved with a BOM and CRLF, under accents and spaces, give what clean ones give", async (box) => {
  const asOnWindows = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
  box.replay("claude", "claude-success");
  box.write("Mes tâches/résumé hebdo.md", asOnWindows(TEXT));
  box.write("Mes tâches/clés privées.env", asOnWindows('FIRST=1\nexport SECOND="café au lait"\n'));
  const toml = job({ prompt_file: "résumé hebdo.md", env_file: "clés privées.env" });
  const config = box.write("Mes tâches/harness.toml", asOnWindows(toml));

  expect(await box.run(["--config", config, "run", "job"])).toMatchObject({ code: 0, stderr: "" });

  const [call] = box.calls("claude");
  expect(call.argv.at(-1)).toBe(TEXT);
  expect(call).toMatchObject({ cwd: box.path("Mes tâches"), env: { FIRST: "1", SECOND: "café au lait" } });
});

scenario("a config, prompt or env file in UTF-16 gets a message that says so", async (box) => {
  const utf16 = (text) => Buffer.from(text, "utf16le");
  box.write("p.md", utf16(`\ufeff${TEXT}`));
  box.write("keys.env", utf16("A=1\n"));
  box.config(job({ prompt_file: "~/p.md", env_file: "~/keys.env" }));
  const other = box.write("other.toml", utf16(`\ufeff${job({ prompt: "go" })}`));

  const results = await Promise.all([box.json(["validate"]), box.json(["validate", "--config", other])]);

  expect(results.flatMap((result) => result.problems).map((each) => each.message)).toEqual(
    ["prompt_file", "env_file", "the config file"].map((what) =>
      expect.stringMatching(`^${what} is not UTF-8.*UTF-16`),
    ),
  );
});
