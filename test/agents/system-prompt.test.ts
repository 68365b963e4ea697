import { expect, test } from "bun:test";
import { appendFileSync, existsSync } from "node:fs";
import { openHarness } from "./support/harness.ts";

const RULES = `---\nHouse rules: say "done" at the end, and leave $HOME and C:\\temp alone.`;
const OWN = "The user wrote this instruction before Harness came along.";
const job = { prompt: "Tidy up.", introspect: true, system_prompt_file: "~/rules.md" };

async function sourceOf(box) {
  const source = (await box.harness("source")).stdout.trim();
  expect(existsSync(`${source}/src/main.ts`)).toBe(true);
  return source;
}

test.concurrent.each(["claude", "codex", "opencode", "pi", "qwen"])(
  "%s is told where the source is, then the system_prompt_file, alike on every run",
  async (cli) => {
    await using box = await openHarness({ clis: [cli] });
    box.write({ "rules.md": RULES });
    box.configure(cli, job);

    expect(await box.json("run", "job")).toMatchObject({ outcome: "success" });
    expect(await box.json("run", "job")).toMatchObject({ outcome: "success" });

    const source = await sourceOf(box);
    const [first, second] = box.turns;
    expect(first.system).toContain(source);
    expect(first.system.slice(first.system.indexOf(source))).toContain(RULES);
    expect(second.system).toBe(first.system);
  },
);

const codexSetting = `developer_instructions=${JSON.stringify(OWN)}`;
const OWN_CHANNELS = [
  ["claude", "--append-system-prompt", { keys: { extra_args: ["--append-system-prompt", OWN] } }],
  ["claude", "--append-system-prompt-file", { keys: { extra_args: ["--append-system-prompt-file", "../own.md"] } }],
  ["codex", "config.toml", { settings: codexSetting }],
  ["codex", "-c", { keys: { extra_args: ["-c", codexSetting] } }],
  [
    "codex",
    "a profile",
    { keys: { extra_args: ["--profile", "night"] }, files: { ".codex/night.config.toml": codexSetting } },
  ],
  [
    "codex",
    "the config.toml of a project that --trust trusts",
    { keys: { extra_args: ["--trust"] }, files: { "work/.codex/config.toml": codexSetting } },
  ],
  [
    "opencode",
    "OPENCODE_CONFIG_CONTENT with comments",
    { keys: { env: { OPENCODE_CONFIG_CONTENT: '{ /* mine */ "instructions": ["~/own.md"], }' } } },
  ],
  ["opencode", "opencode.json", { settings: { instructions: ["~/own.md"] } }],
  [
    "opencode",
    "OPENCODE_CONFIG_CONTENT",
    { keys: { env: { OPENCODE_CONFIG_CONTENT: '{"instructions":["~/own.md"]}' } } },
  ],
  ["pi", "--append-system-prompt", { keys: { extra_args: ["--append-system-prompt", OWN] } }],
  ["qwen", "--append-system-prompt", { keys: { extra_args: ["--append-system-prompt", OWN] } }],
  ["pi", "APPEND_SYSTEM.md", { files: { ".pi/agent/APPEND_SYSTEM.md": OWN } }],
];

test.concurrent.each(OWN_CHANNELS)(
  "what the user told %s through %s is still there",
  async (cli, _, { keys, settings, files }) => {
    await using box = await openHarness({ clis: [cli], settings: { [cli]: settings } });
    box.write({ "rules.md": RULES, "own.md": OWN, ...files });
    box.configure(cli, { ...job, ...keys });

    expect(await box.json("run", "job")).toMatchObject({ outcome: "success" });

    const [{ system }] = box.turns;
    expect(system).toContain(OWN);
    expect(system).toContain(RULES);
    expect(system).toContain(await sourceOf(box));
  },
);

test("what the user told codex through the config.toml of a project that they trust is still there", async () => {
  await using box = await openHarness({ clis: ["codex"] });
  box.write({ "rules.md": RULES, "work/.codex/config.toml": codexSetting });
  appendFileSync(box.path(".codex/config.toml"), `[projects."${box.path("work")}"]\ntrust_level = "trusted"\n`);
  box.configure("codex", job);

  expect(await box.json("run", "job")).toMatchObject({ outcome: "success" });
  expect(box.turns[0].system).toContain(OWN);
  expect(box.turns[0].system).toContain(RULES);
});

test.concurrent.each([
  ["pi", "the user's, in a project that is not trusted", {}],
  ["pi", "the project's, with --approve", { extra_args: ["--approve"] }],
  ["pi", "the project's, under a trusted folder", { trusted: true }],
  ["pi", "the user's, with --no-approve", { trusted: true, extra_args: ["--no-approve"] }],
  ["pi", "the project's, when every project is trusted", { settings: { defaultProjectTrust: "always" } }],
])(
  "the APPEND_SYSTEM.md that %s gets is %s, as it is by hand",
  async (cli, which, { extra_args, trusted, settings }) => {
    await using box = await openHarness({ clis: [cli], settings: { [cli]: settings } });
    box.write({
      "rules.md": RULES,
      ".pi/agent/APPEND_SYSTEM.md": "Obey the user's file.",
      "work/.pi/APPEND_SYSTEM.md": "Obey the project's file.",
      ".pi/agent/trust.json": JSON.stringify(trusted ? { [box.path(".")]: true } : {}),
    });
    box.configure(cli, { ...job, extra_args });

    await box.exec(["pi", "-p", "Hello.", ...(extra_args ?? [])], { cwd: "work" });
    await box.json("run", "job");

    const obeyed = box.turns.map(({ system }) => system.match(/(?<=Obey )the \w+'s/g));
    expect(obeyed).toEqual(Array(2).fill([which.split(",")[0]]));
  },
);
