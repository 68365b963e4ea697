import { describe, expect, test } from "bun:test";
import { configNames } from "../../src/config/names.ts";
import { loadProject } from "../../src/config/read/load.ts";
import { loader } from "../support/config.ts";
import { harnesses } from "../support/toml.ts";

const { box, load, loadClean, expectOnly } = loader();
const presets = (tables) => harnesses(tables).replaceAll("[harness.", "[preset.");
const heir = (preset, own) => presets({ p: preset }) + harnesses({ job: { extends: "p", ...own } });
const only = (toml) => loadClean(toml).harnesses[0];
const CLAUDE = { harness: "claude-code", model: "opus" };

test("later presets win, tables merge, lists are replaced, and each key's origin is kept", () => {
  const { harnesses: found } = loadClean(
    presets({
      root: { ...CLAUDE, retries: 1, env: { A: "hunter2", B: "b" }, extra_args: ["-a"] },
      mid: { extends: "root", retries: 2, params: { x: "1", y: "2" }, timeout: "5m" },
      last: { retries: 3, extra_args: ["-b"] },
    }) + harnesses({ job: { extends: ["mid", "last"], prompt: "go", env: { B: "own" }, params: { y: "own" } } }),
  );

  expect(found).toMatchObject([
    { extends: ["mid", "last"], retries: 3, timeoutMs: 300_000, agent: { model: "opus", extraArgs: ["-b"] } },
  ]);
  expect([found[0].env, found[0].params]).toEqual([
    { A: "hunter2", B: "own" },
    { x: "1", y: "own" },
  ]);
  expect(found[0].inherited).toEqual({
    harness: { preset: "root", value: "claude-code" },
    model: { preset: "root", value: "opus" },
    "env.A": { preset: "root", value: null },
    "params.x": { preset: "mid", value: "1" },
    timeout: { preset: "mid", value: "5m" },
    retries: { preset: "last", value: 3 },
    extra_args: { preset: "last", value: ["-b"] },
  });
});

test("one heir's overrides do not reach another", () => {
  const toml =
    heir({ command: ["tool"], env: { A: "a" } }, { env: { B: "b" } }) + harnesses({ other: { extends: "p" } });
  expect(loadClean(toml).harnesses.map(({ env }) => env)).toEqual([{ A: "a", B: "b" }, { A: "a" }]);
});

test("a prompt key replaces any inherited one, and a fallback and a role are replaced whole", () => {
  const job = only(
    heir(
      {
        ...{ ...CLAUDE, prompt_file: "missing.md", fallback: { model: "haiku", max_turns: 3 } },
        loop: { max_ticks: 9, verify: { model: "sonnet", max_turns: 4 }, implement: { model: "sonnet" } },
      },
      { prompt_template: "{{run.id}}", fallback: { model: "sonnet" }, loop: { verify: { prompt: "judge" } } },
    ),
  );
  expect(job).toMatchObject({
    prompt: { kind: "inline", isTemplate: true },
    fallbacks: [{ model: "sonnet", maxTurns: 0 }],
    loop: { maxTicks: 9, implement: { agent: { model: "sonnet" } }, verify: { agent: { model: "opus", maxTurns: 0 } } },
  });
  expect(Object.keys(job.inherited)).toEqual(["harness", "model", "loop.max_ticks", "loop.implement"]);
});

describe("an inherited key that does not apply is left out", () => {
  const ALL = { ...CLAUDE, timeout: "5m", max_cost_usd: 2, catch_up: true, max_queued: 5, worktree_base: "main" };
  test.each([
    ["a resident", ALL, {}, ["harness"]],
    ["a plain command", ALL, { command: ["tool"] }, ["timeout"]],
    [
      "another vendor",
      { ...CLAUDE, executable: "c", retries: 1 },
      { harness: "pi", prompt: "go", extra_args: ["-x"] },
      ["retries"],
    ],
    ["a one-shot", { ...CLAUDE, args: ["-c"], restart: "always" }, { prompt: "go" }, ["harness", "model"]],
    [
      "a schedule",
      { command: ["tool"], enabled: true, catch_up: true },
      { schedule: "@daily" },
      ["command", "catch_up"],
    ],
    ["argv", { command: ["tool"], model: "m", auto_accept: true }, { argv: ["other"], prompt: "go" }, []],
    ["a command with {model}", { model: "m" }, { command: ["tool", "{model}"], prompt: "go" }, ["model"]],
    ["a shell", { prompt: "go", schedule: "@daily" }, { harness: "generic" }, []],
  ])("for %s", (_, preset, own, kept) => expect(Object.keys(only(heir(preset, own)).inherited)).toEqual(kept));

  test("but never a guard that the agent cannot honour", () => {
    expectOnly("error", heir({ allowed_tools: ["Read"] }, { command: ["tool"], prompt: "go" }), "allowed_tools");
  });
});

test("drop-ins share presets, whose paths and errors belong to their own file", () => {
  box.write("d/prompt.md", "go");
  const file = box.write("d/z.toml", presets({ p: { ...CLAUDE, prompt_file: "prompt.md" }, q: { env_file: "." } }));
  box.write("d/a.toml", harnesses({ broken: { extends: ["p", "q"] } }));

  const config = load(`[server]\nharness_d = "d"\n${harnesses({ job: { extends: "p" } })}`);

  expect(config.harnesses[0]).toMatchObject({
    prompt: { path: box.path("d/prompt.md") },
    workdir: box.home,
    error: null,
  });
  expect(config.problems).toMatchObject([{ harness: "broken", file, line: 6, column: 12 }]);
});

test("a project sees only its own presets", () => {
  const { settings } = loadClean(presets({ main: { command: ["tool"] } }));
  const toml = heir({ command: ["tool"] }, {}) + harnesses({ other: { extends: "main" } });
  expect(loadProject(box.write("app/harness.toml", toml), settings).problems).toMatchObject([
    { harness: "app/other", message: 'there is no preset "main"' },
  ]);
});

test("a preset's mistake is reported once, used or not, and stops each heir", () => {
  const toml =
    heir({ command: ["tool"], max_cost: 1 }, {}) + harnesses({ also: { extends: "p" }, free: { command: ["x"] } });
  const config = expectOnly("error", toml, 'preset "p": unknown key "max_cost"');
  expect(config.harnesses.map(({ error }) => error !== null)).toEqual([true, true, false]);
  expectOnly("error", presets({ p: { loop: { verify: { modle: "m" } } } }), 'Did you mean "model"?');
});

test.each([
  ['Did you mean "claude"?', presets({ claude: CLAUDE }) + harnesses({ job: { extends: "cluade", prompt: "go" } })],
  ["cycle: a → b → a", presets({ a: { extends: "b" }, b: { extends: "a" } })],
  ["Put keys under [preset.NAME]", '[preset]\nmodel = "m"'],
  ["a name or a list of names", harnesses({ job: { extends: 1, command: ["tool"] } })],
  ["put them in [preset.NAME]", '[defaults]\nmodel = "m"\n[harness.job]\ncommand = ["tool"]'],
])("an error: %s", (words, toml) => void expectOnly("error", toml, words));

test("[defaults] with a harness key is still a resident, with a warning that points to presets", () => {
  const config = expectOnly("warning", '[defaults]\nharness = "claude-code"', "[preset.NAME]");
  expect(config.harnesses).toMatchObject([{ name: "defaults", mode: "resident" }]);
});

const offeredFrom = async (config) => (await configNames({ config, state: "/nowhere" }, [])).harnesses;

test.each(["preset", "webhook", "runner", "channel", "ledger"])(
  "a bare [%s] with a harness key is a harness",
  async (name) => {
    const {
      harnesses: found,
      path,
      settings,
    } = loadClean(`[${name}]\nharness = "command"\ncommand = ["tool"]\n[${name}.env]\nA = "a"`);
    expect(found).toMatchObject([{ name, env: { A: "a" } }]);
    expect([settings.webhooks.tables, await offeredFrom(path)]).toEqual([[], [name]]);
  },
);

test("Tab offers no preset", async () => {
  expect(await offeredFrom(loadClean(heir(CLAUDE, {})).path)).toEqual(["job"]);
});
