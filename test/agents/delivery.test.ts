import { expect, test } from "bun:test";
import { openHarness } from "./support/harness.ts";

test.concurrent.each([
  ["claude", "Read the notes.", ["--allowedTools", "Read"]],
  ["claude", "--help", []],
  ["codex", "-", []],
  ["codex", "review", []],
  ["gemini", "--version", []],
  ["pi", "@claude look", []],
  ["crush", "--help", []],
  ["copilot", "--help", []],
  ["qwen", "review", ["--include-directories", "."]],
  ["qwen", '"Quoted"', []],
])("%s does not mistake the prompt %j for one of its own arguments", async (cli, prompt, extra_args) => {
  await using box = await openHarness({ clis: [cli] });
  box.configure(cli, { prompt, extra_args });

  expect(await box.json("run", "job")).toMatchObject({ outcome: "success" });
  // copilot and qwen add lines around it.
  expect(box.turns[0].user.flatMap((text) => text.split("\n"))).toContain(prompt);
});
