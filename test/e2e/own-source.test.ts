import { expect } from "bun:test";
import { copyFileSync, existsSync, readdirSync, readFileSync, realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { BINARY, HARNESS, ROOT, UNDER_DENO } from "../support/programs.ts";
import { scenario, streamFixture } from "../support/sandbox.ts";

const after = (argv, flag) => argv[argv.indexOf(flag) + 1];
const sourceIn = (text) => /source code is at (.*)/.exec(text)[1];

function introspecting(box, kind, more = "") {
  const cli = kind.replace("-code", "");
  box.replay(cli, `${cli}-success`);
  box.write(".config/harness/rules.md", "Use British spelling.\n");
  box.config(
    `[harness.job]\nharness = "${kind}"\nprompt = "go"\nintrospect = true\nsystem_prompt_file = "rules.md"\n${more}`,
  );
}

scenario("from source, the agent is told of the checkout, through a symlink and from another folder", async (box) => {
  introspecting(box, "claude-code");
  symlinkSync(join(ROOT, "src/main.ts"), box.path("bin/harness"));
  const runtime = UNDER_DENO ? HARNESS.slice(0, -1) : [process.execPath, "--no-env-file"];

  const { stderr } = await box.run(["run", "job"], { program: [...runtime, box.path("bin/harness")], cwd: "/" });

  expect(stderr).toBe("");
  const folder = sourceIn(after(box.calls("claude")[0].argv, "--append-system-prompt"));
  expect(folder).toBe(realpathSync(ROOT));
  expect(existsSync(join(folder, "src/main.ts"))).toBe(true);
});

scenario(
  "a binary moved away from the checkout unpacks its own source, once, even when asked by several at a time",
  async (box) => {
    introspecting(box, "claude-code");
    copyFileSync(BINARY, box.path("moved"));
    const program = [box.path("moved")];

    const printed = await Promise.all([1, 2, 3].map(() => box.run(["source"], { program })));
    await box.run(["run", "job"], { program });

    const folder = sourceIn(after(box.calls("claude")[0].argv, "--append-system-prompt"));
    expect(printed.map(({ stdout }) => stdout.trim())).toEqual([folder, folder, folder]);
    expect(
      readdirSync(box.path(".local/share/harness")).map((name) => box.path(`.local/share/harness/${name}`)),
    ).toEqual([folder]);
    for (const file of ["src/main.ts", "README.md", "docs/contributing/architecture.md"]) {
      expect(readFileSync(join(folder, file), "utf8")).toBe(readFileSync(join(ROOT, file), "utf8"));
    }
  },
  { skip: UNDER_DENO },
);

scenario("without introspect there is no section of Harness's own", async (box) => {
  box.replay("claude", "claude-success");
  box.write(".config/harness/rules.md", "Use British spelling.\n");
  const table = (name) => `[harness.${name}]\nharness = "claude-code"\nprompt = "go"\n`;
  box.config(`${table("bare")}${table("ruled")}system_prompt_file = "rules.md"`);

  await box.run(["run", "bare"]);
  await box.run(["run", "ruled"]);

  const [bare, ruled] = box.calls("claude");
  expect(bare.argv).toEqual(["-p", "--verbose", "--output-format", "stream-json", "go"]);
  expect(after(ruled.argv, "--append-system-prompt")).toBe("Use British spelling.\n");
});

for (const [kind, theirs, received] of [
  [
    "claude-code",
    'extra_args = ["--append-system-prompt", "MINE"]',
    ({ argv }) => after(argv, "--append-system-prompt"),
  ],
  [
    "codex",
    `extra_args = ["-c", 'developer_instructions="MINE"']`,
    ({ argv }) => JSON.parse(after(argv, "-c").replace("developer_instructions=", "")),
  ],
  [
    "pi",
    'extra_args = ["--append-system-prompt", "MINE"]',
    ({ argv }) => argv.filter((_, at) => argv[at - 1] === "--append-system-prompt").join("\n"),
  ],
  [
    "opencode",
    `env = { OPENCODE_CONFIG_CONTENT = '{"instructions": ["MINE"]}' }`,
    ({ env }) =>
      JSON.parse(env.OPENCODE_CONFIG_CONTENT)
        .instructions.map((path) => (existsSync(path) ? path + readFileSync(path, "utf8") : path))
        .join("\n"),
  ],
]) {
  scenario(`${kind} gets the sections in order, beside the user's own, and the same bytes on each run`, async (box) => {
    introspecting(box, kind, theirs);

    await box.run(["run", "job"]);
    await box.run(["run", "job"]);

    const [first, second] = box.calls(kind.replace("-code", "")).map(received);
    expect(first).toMatch(/started by Harness.*source code is at.*British spelling.*MINE/s);
    expect(second).toBe(first);
  });
}

scenario("for a CLI with no channel, introspect is a warning and changes nothing", async (box) => {
  introspecting(box, "gemini", 'auto_accept = true\nworkdir = "~"');

  const { code, stderr } = await box.run(["run", "job"]);

  expect(code).toBe(0);
  expect(stderr).toContain("gemini has no way to append to its system prompt, so introspect does nothing");
  expect(JSON.stringify(box.calls("gemini"))).not.toContain("source code");
});

scenario("a system prompt file that has gone fails the run before any agent starts", async (box) => {
  introspecting(box, "claude-code", `precondition = ["rm", "${box.path(".config/harness/rules.md")}"]`);

  expect(await box.json(["run", "job"])).toMatchObject({
    reason: "prompt",
    message: expect.stringContaining("system_prompt_file does not exist"),
  });
  expect(box.calls("claude")).toEqual([]);
});

scenario(
  "ask gives the first able agent the source, the config and the history, read-only, and records nothing",
  async (box) => {
    box.config('[harness.nightly]\ncommand = ["sh", "-c", "echo disk on fire >&2; exit 4"]');
    await box.run(["run", "nightly"]);
    box.replay("gemini", "gemini-success");
    box.stub(
      "pi",
      `for last; do :; done; cp "$(echo "$last" | grep -o '/[^ ]*history.json')" ~/seen.json; cat '${streamFixture("pi-success")}'`,
    );

    const { code, stdout } = await box.run(["ask", "why did nightly fail? <<config>>"]);

    expect([code, stdout]).toEqual([0, expect.stringContaining("MOCK_FINAL_ANSWER")]);
    const [{ argv }] = box.calls("pi");
    expect(after(argv, "--tools")).toBe("read,grep,find,ls");
    expect(existsSync(join(sourceIn(after(argv, "--append-system-prompt")), "src/main.ts"))).toBe(true);
    expect(argv.at(-1)).toContain(box.configPath);
    expect(argv.at(-1)).toEndWith("why did nightly fail? <<config>>\n");
    expect(JSON.parse(box.read("seen.json")).runs).toMatchObject([
      { message: "exited with status 4: disk on fire", folder: `${box.state}/runs/1` },
    ]);
    expect(await box.json(["runs"])).toHaveLength(1);
  },
);

scenario("ask refuses an agent that cannot be kept from writing, and says when none is installed", async (box) => {
  box.stub("crush", "echo hello");

  expect(await box.run(["ask", "why?", "--agent", "crush"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("read-only mode"),
  });
  expect(await box.run(["ask", "why?"])).toMatchObject({ code: 1, stderr: expect.stringContaining("None is on PATH") });
  expect(box.calls("crush")).toEqual([]);
});
