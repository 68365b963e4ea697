import { afterAll, describe, expect, test } from "bun:test";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { codex } from "../../src/agents/codex.ts";
import { opencode } from "../../src/agents/opencode.ts";

const home = realpathSync(mkdtempSync(join(tmpdir(), "harness-instructions-")));
afterAll(() => rmSync(home, { recursive: true }));

const request = {
  cwd: home,
  env: { HOME: home },
  extraArgs: [],
  systemPrompt: { text: "ours", path: "/ours.md" },
  parseToml(text) {
    try {
      return Bun.TOML.parse(text);
    } catch {
      return undefined;
    }
  },
};

describe("codex is given our instructions, then", () => {
  const setting = (text) => `developer_instructions = "${text}"\n`;
  const trust = (folder) => `[projects."${join(home, folder)}"]\ntrust_level = "trusted"\n`;
  const files = {
    ".codex/config.toml": setting("user") + trust("known") + trust("."),
    ".codex/night.config.toml": setting("profile"),
    ".codex/silent.config.toml": "",
    "known/.git/HEAD": "",
    "known/.codex/config.toml": setting("project"),
    "known/nested/.codex/config.toml": setting("nested"),
    "linked/.git": `gitdir: ${home}/known/.git/worktrees/linked\n`,
    "linked/.codex/config.toml": setting("worktree"),
    "stranger/.git/HEAD": "",
    "stranger/.codex/config.toml": setting("stranger"),
  };
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), text);
  }

  test.each([
    ["those of config.toml", "plain", [], "user"],
    ["none when config.toml is ignored", "plain", ["--ignore-user-config"], ""],
    ["those of a profile", "plain", ["-p", "night"], "profile"],
    ["those of config.toml when the profile has none", "plain", ["--profile=silent"], "user"],
    ["those of a trusted project, over a profile's", "known/src", ["-p", "night"], "project"],
    ["those of the project's nearest folder", "known/nested/src", [], "nested"],
    ["those of a trusted project's worktree", "linked", [], "worktree"],
    ["never those of a project that is not trusted", "stranger", [], "user"],
    ["those of a project that --trust trusts", "stranger", ["--trust"], "stranger"],
    ["those of a -c with spaces in it", "known", ["-c", 'developer_instructions = "flag"'], "flag"],
    ["those of a -c that is not TOML", "known", ["-c", "developer_instructions=be brief"], "be brief"],
    ["none when -c empties them", "known", ["-c", 'developer_instructions=""'], ""],
  ])("%s", (_, folder, extraArgs, theirs) => {
    const { args } = codex.invoke({ ...request, cwd: join(home, folder), extraArgs });

    expect(args.filter((arg) => arg.startsWith("developer_instructions"))).toEqual([
      `developer_instructions=${JSON.stringify(`ours\n\n${theirs}`.trim())}`,
    ]);
  });
});

test("opencode's inline config may have comments and trailing commas, and strings that only look like them", () => {
  const OPENCODE_CONFIG_CONTENT = `{
    // "Mine
    "instructions": ["docs/**/*.md", "a//b", "say \\",]", /* last */ ],
  }`;

  const { env } = opencode.invoke({ ...request, env: { OPENCODE_CONFIG_CONTENT } });

  expect(JSON.parse(env.OPENCODE_CONFIG_CONTENT)).toEqual({
    instructions: ["/ours.md", "docs/**/*.md", "a//b", 'say ",]'],
  });
});
