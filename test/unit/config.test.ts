import { describe, expect, test } from "bun:test";
import { problemLines } from "../../src/commands/print/problems.ts";
import { noColour } from "../../src/text/paint.ts";
import { loader, oneShot, script } from "../support/config.ts";
import { harnesses, job } from "../support/toml.ts";

const { box, load, loadClean, expectOnly } = loader();

const shown = (toml) =>
  load(toml)
    .problems.flatMap((problem) => problemLines(problem, noColour))
    .join("\n");

describe("one mistake makes one error, with a way out", () => {
  test.each([
    ['Did you mean "max_turns"?', oneShot({ max_turn: 3 })],
    ['Did you mean "claude-code"?', oneShot({ harness: "claude-cod" })],
    ['Did you mean "harness"?', '[harnesses.a]\nharness = "codex"'],
    ["the harness key is missing", harnesses({ a: { prompt: "go" } })],
    ["the generic kind takes no prompt", oneShot({ harness: "generic" })],
    ["args is for residents", oneShot({ args: ["x"] })],
    ['cannot have restart = "always"', oneShot({ restart: "always" })],
    ["enabled = true cannot stand beside schedule", oneShot({ schedule: "@daily", enabled: true })],
    ["it can never fire", oneShot({ schedule: "0 0 30 2 *" })],
    ["not a known time zone", oneShot({ schedule: "@daily", timezone: "Mars/Olympus" })],
    ["must be a duration", oneShot({ timeout: "5 minutes" })],
    ["0 or more Write it without quotes", oneShot({ max_turns: "3" })],
    ["true or false Change the value", oneShot({ quiet: "no" })],
    ["not blank", oneShot({ prompt: " " })],
    ["Write a list", job({ command: "ls -l" })],
    ["model is not set", script({ command: ["tool", "{model}"] })],
    ["command needs a prompt", script({ command: ["tool", "{prompt}"] })],
    ["does not apply to the codex kind", oneShot({ harness: "codex", command: ["x"], extra_args: ["x"] })],
    ["Put the value of PORT in quotes", script({ env: { PORT: 80 } })],
    ["not a usable name", harnesses({ "a/b": { command: ["tool"] } })],
    ["this harness has no name", '[harness]\nharness = "codex"\nprompt = "go"'],
    ["Use single brackets", '[[harness]]\nprompt = "go"'],
    ["Declare a harness as [harness.a]", '[a]\ncommand = ["tool"]'],
    ["harness_d does not exist", '[server]\nharness_d = "nowhere"'],
    ["Keep one of the two definitions", script() + script()],
    ["Replace the curly quotes", "[harness.a]\nprompt = “go”"],
    ["Double the backslash", '[harness.a]\nworkdir = "C:\\src"'],
    ["Remove the Markdown fence", `\`\`\`toml\n${script()}\`\`\``],
    ["LF or CRLF line ends", script().replaceAll("\n", "\r")],
  ])("%s", (words, toml) => void expectOnly("error", toml, words));
});

test.each([
  ["weekly_cost", "weekly_cost_usd"],
  ["monthly_cost", "monthly_cost_usd"],
  ["dialy_cost_usd", "daily_cost_usd"],
  ["yearly_cost_usd", undefined],
  ["total_cost_usd", undefined],
  ["max_runs_per_week", undefined],
])("no looser limit is suggested for %s", (key, meant) => {
  const [{ remedy }] = load(oneShot({ [key]: 5 })).problems;
  expect(/Did you mean "(.*)"/.exec(remedy)?.[1]).toBe(meant);
});

test("a duration may be in weeks", () => {
  expect(loadClean(script({ stale_after: "1w2d" })).harnesses[0].staleAfterMs).toBe(9 * 86_400_000);
});

describe("what loads but would surprise draws a warning", () => {
  test.each([
    ["use `harness pause`", oneShot({ schedule: "@daily", enabled: false })],
    ["catch_up has no effect without schedule", oneShot({ catch_up: true })],
    ["workdir does not exist", oneShot({ workdir: "nowhere" })],
    ["workdir is not a folder", oneShot({ workdir: "harness.toml" })],
    ["acts without asking in", oneShot({ auto_accept: true })],
    ["codex cannot write files", oneShot({ harness: "codex" })],
    ["max_turns is not enforced", script({ prompt: "go", max_turns: 3 })],
    ["model is not passed on", script({ prompt: "go", model: "m" })],
    ["fails on a model with no provider", oneShot({ harness: "opencode", model: "sonnet" })],
    ["every run will fail", oneShot({ harness: "opencode", prompt_delivery: "argv" })],
    ["Did you mean {prompt}?", script({ command: ["tool", "{promt}"] })],
    [
      "the shell will run the prompt as code",
      script({ command: ["bash", "-lc", "tool {prompt_content}"], prompt: "go" }),
    ],
    ["Give each word an item of its own", script({ check: ["npm test"] })],
    ['"0 0 1-7 * +0" for both, or "0 0 1-7 * 0" for either', script({ schedule: "0 0 1-7 * */7" })],
    ['"TZ=UTC 0 0 */2 * +1" for both, or "TZ=UTC 0 0 1-31/2 * 1"', script({ schedule: "TZ=UTC 0 0 */2 * 1" })],
    ["the home folder is not expanded in BIN", script({ env: { BIN: "$HOME/bin" } })],
    ["$PATH is not expanded", script({ env: { PATH: "/opt/bin:$PATH" } })],
  ])("%s", (words, toml) => void expectOnly("warning", toml, words));

  test("an env file's doubtful lines are named, and never quoted", () => {
    box.write("keys.env", 'A=hunter#2\nhunter2\nB="two\nlines"\nC=“hunter2”\nPATH=${PATH}:/hunter2\nD=fine # note\n');
    const text = shown(script({ env_file: "keys.env" }));
    expect(text.match(/(?<=keys\.env, line )\d/g)).toEqual(["1", "2", "5", "6"]);
    expect(text).not.toContain("hunter");
  });

  test.each([
    ['V="{\\"on\\":true}"', "a backslash"],
    ['export V="$HOME/bin"', "a $"],
    ["V=$(pass show key)", "a $"],
    ["V=a\\ b", "a backslash"],
    ["V=~/bin", "the ~"],
    ['V="at `date`"', "a backtick"],
    ["V=abc;", "a ;"],
    ["V=abc && run", "an operator"],
    ["V=abc\\", "a backslash"],
  ])("the env file line %s", (line, what) => {
    box.write("shell.env", `A='$HOME \\"'\nB="5$" # $HOME\nC=C:\\temp\n${line}`);
    expectOnly("warning", script({ env_file: "shell.env" }), `line 4: ${what} in the value of V is kept as it stands`);
  });

  test.each([
    ["V=`hunter2`", "run no command"],
    ['V="hunter2\\new\\rx"', "gets a carriage return"],
    ['V="hunter2', "has no closing quote"],
    ["V='hunter2\nW='x'", "has no closing quote"],
    ["export V=1 W=hunter2", "takes in the next NAME=value"],
    ['V="1" W="hunter2"', "goes on after its closing quote"],
    ["V='hunter2';", "goes on after its closing quote"],
  ])("the env file line %j, whose value is not shown", (line, words) => {
    box.write("shell.env", line);
    const { problems } = expectOnly("warning", script({ env_file: "shell.env" }), words);
    expect(JSON.stringify(problems)).not.toContain("hunter2");
  });

  test("but not an ordinary env file", () => {
    const quoted = ['A="a\\nb\\r\\nc"', "B='x\ny'", 'C="x; D=1" # it\'s E=2', "F='`x` \\r'", 'G=""', 'H="\nx\n"'];
    const bare = ["I=Jo Smith", "J=https://host/?a=1&b=2", 'K={"a": 1}', "L=-Da=1 -Db=2", "M=a;b # N=1;", "O="];
    const lists = ["P=Server=db;Database=app;", "Q=host=db user=app", "R=Mozilla/5.0 (X11; Linux)", "S=a=1; b=2"];
    box.write("plain.env", [...quoted, ...bare, ...lists].join("\n"));
    loadClean(script({ env_file: "plain.env" }));
  });

  test("each key of the Go project that has no use here, and its file still loads", () => {
    const { problems, harnesses } = load(`
      [server]
      enabled = true
      listen = ":2222"
      authorized_keys = []
      authorized_keys_file = "keys"
      host_key = "host"
      [[server.key]]
      key = "ssh-ed25519 AAAA"
      [daemon]
      otel_endpoint = "localhost:4318"
      [shell]
      harness = "generic"
      backend = "tmux"
      tmux_socket = "s"
      harvest_trajectory = true
      mcp_allow = ["read"]`);
    expect(problems.map((each) => each.severity)).toEqual(Array(11).fill("warning"));
    expect(harnesses).toMatchObject([{ name: "shell", mode: "resident", error: null }]);
  });
});

test("all problems come at once in the file's order, and a sound harness is unharmed by them", () => {
  const tables = { a: { command: ["x"], timeout: -1, nope: 1 }, b: { command: ["x"] }, c: { harness: "codx" } };
  const config = load(harnesses(tables));
  expect(config.problems.map(({ line, column, harness }) => [line, column, harness])).toEqual([
    [3, 11, "a"],
    [4, 1, "a"],
    [8, 11, "c"],
  ]);
  expect(config.harnesses.filter((each) => each.error === null).map((each) => each.name)).toEqual(["b"]);
});

test.each([
  '[harness]\na = { command = ["x"], modle = "m", env = { K = "hunter2" } }',
  '[harness.a]\ncommand = ["x"]\nenv = "K=hunter2"',
  '[harness.a]\ncommand = ["x"]\nenvironment = "K=hunter2"',
  '[harness.a]\ncommand = ["x"]\nAPI_KEY = "hunter2"',
  "[harness.a.env]\nK = hunter2",
  '[harness.a]\nenv = {\n  K = "hunter2\n}',
  '[notify]\nurl = "https://example.com/hunter2',
  '[notify]\nurl = "example.com/hunter2"',
  '[notify]\nheartbeat_url = "https://example.com/hunter2',
  '[forge."github.com"]\ntoken = hunter2',
  '[forge]\n"github.com" = { token = "hunter2", poll = "soon" }',
])("the error in %j shows no secret", (toml) => {
  expect(shown(toml)).toContain(": error: ");
  expect(shown(toml)).not.toContain("hunter2");
});

test.each([
  '[project]\nname = "x"\nversion = "1"\n[harness]\nmode = "strict"',
  '[project]\nname = "x"\n[server]\nport = 80\n[safety]\nlevel = 1',
  'name = "x"\ndescription = "y"',
])("%j is called another tool's file", (toml) => expectOnly("error", toml, "some other tool's harness.toml"));

test("a file of comments is empty, and no name is special", () => {
  expect(load("# nothing yet\n")).toMatchObject({ harnesses: [], problems: [] });
  const names = ["__proto__", "constructor", "harness", "a.b"];
  const config = load(names.map((name) => `[harness."${name}"]\ncommand = ["x"]\n`).join(""));
  expect([config.problems, config.harnesses.map((each) => each.name)]).toEqual([[], names]);
});

test.each([
  ["&&", "write check as one string", script({ check: ["npm", "test", "&&", "npm", "run", "lint"] })],
  ["||", "write context as one string", oneShot({ context: ["grep", "x", "log", "||", "true"] })],
  ["&&", "write on_success as one string", script({ on_success: ["make", "&&", "ssh", "host", "deploy"] })],
  ["&&", '["sh", "-c", "…"]', script({ command: ["make", "&&", "make", "install"] })],
  ["&&", '["sh", "-c", "…"]', oneShot({ extra_args: ["&&", "true"] })],
  ["||", '["sh", "-c", "…"]', oneShot({ fallback: { command: ["a", "||", "b"] } })],
  ["&&", '["sh", "-c", "…"]', harnesses({ job: { argv: ["tool", "&&", "other"] } })],
  ["||", '["sh", "-c", "…"]', harnesses({ job: { harness: "generic", args: ["-c", "tool", "||", "true"] } })],
  ["&&", '["sh", "-c", "…"]', '[notify]\ncommand = ["log", "&&", "mail"]'],
])("%s as an item of a list is an error that says to %s", (operator, remedy, toml) => {
  const { problems } = expectOnly("error", toml, `"${operator}" would be passed on as an argument`);
  expect(problems[0].remedy).toContain(remedy);
});

test("an operator may stand in a script or after ssh, and any other than && and || in a list", () => {
  loadClean(script({ check: ["sh", "-c", "a && b > c"] }));
  loadClean(script({ check: ["/usr/bin/find", ".", "-exec", "rm", "{}", ";"] }));
  loadClean(script({ check: ["ssh", "host", "cd", "app", "&&", "make"] }));
  loadClean(script({ check: ["grep", "-c", ">", "seqs.fa"] }));
  loadClean(script({ check: ["cut", "-d", "|", "-f1"] }));
  loadClean(harnesses({ job: { harness: "generic", executable: "tmux", args: ["new", ";", "split-window"] } }));
  loadClean(harnesses({ job: { harness: "generic", executable: "/bin/ssh", args: ["host", "a", "||", "b"] } }));
});

test.each(["precondition", "context", "worktree_setup", "check", "on_success"])(
  "%s may be a string, with no placeholder in it",
  (key) => {
    const withScript = (text) => oneShot({ worktree: true, params: { a: "" }, [key]: text });

    loadClean(withScript("gh pr list --template '{{.title}}' | head && echo \"$HARNESS_PARAM_A\""));
    for (const braces of ["{{params.a}}", "{{ run.id }}", "{{event.path?}}", "{{run.idd}}", "{{literal_open}}"])
      expectOnly(
        "error",
        withScript(`echo ${braces}`),
        `${key} is a string for sh, which takes no placeholder such as ${braces}`,
      );
    for (const wrong of [" ", [], true]) expectOnly("error", withScript(wrong), `${key} must be a command`);
  },
);

test("defaults and durations load as documented", () => {
  expect(load(script()).harnesses).toMatchObject([
    { workdir: box.home, timeoutMs: 3_600_000, idleTimeoutMs: 0, onOverlap: "skip", keepRuns: 20, retries: 0 },
  ]);
  expect(load(script({ timeout: "1h30m", idle_timeout: 90, restart: "on-failure" })).harnesses).toMatchObject([
    { timeoutMs: 5_400_000, idleTimeoutMs: 90_000, retries: 2 },
  ]);
});

test("what is too big or too deep is refused by its limit", () => {
  expectOnly("error", "#".repeat(2 * 1024 * 1024 + 1), "over the limit of 2 MiB");
  for (const length of [2_000_000, 9_000_000]) {
    expectOnly("error", oneShot({ prompt: "x".repeat(length) }), "A long prompt goes in a prompt_file");
  }
  for (const depth of [40, 50_000]) {
    expectOnly("error", `a = ${"[".repeat(depth)}${"]".repeat(depth)}`, "nest more than 32 deep");
  }
  expectOnly("error", `[${"a.".repeat(40)}a]`, "nest more than 32 deep");
});

test("drop-ins load in name order, hold harnesses only, and may not repeat a name", () => {
  const named = (name) => harnesses({ [name]: { command: ["x"] } });
  box.write("d/20.toml", `${named("second")}${named("job")}[daemon]\n`);
  box.write("d/10.toml", named("first"));
  for (const ignored of [".#10.toml", "10.toml~", "notes.md"]) box.write(`d/${ignored}`, "not toml");

  const config = load(`[server]\nharness_d = "d"\n${script()}`);

  expect(config.harnesses.map((each) => each.name)).toEqual(["job", "first", "second"]);
  expect(config.problems).toMatchObject([
    { file: box.path("d/20.toml"), line: 3, message: expect.stringContaining("harness.toml:3:2") },
    { line: 5, message: "[daemon] belongs in the main config only" },
  ]);
});

test('"claude" means "claude-code", in a fallback too, and keeps the model of a preset with the other name', () => {
  const preset = '[preset.base]\nharness = "claude-code"\nmodel = "opus"\n';
  const [{ agent }] = load(preset + oneShot({ harness: "claude", extends: "base" })).harnesses;
  const [{ fallbacks }] = load(`${oneShot({ harness: "codex" })}\nfallback = [{ harness = "claude" }]`).harnesses;

  expect([agent.kind, agent.model, fallbacks[0].kind]).toEqual(["claude-code", "opus", "claude-code"]);
});
