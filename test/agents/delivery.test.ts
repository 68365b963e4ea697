import { expect, test } from "bun:test";
import { openHarness } from "./support/harness.ts";

test.each([
  ["claude", "Read the notes.", ["--allowedTools", "Read"]],
  ["claude", "--help", []],
  ["codex", "-", []],
  ["codex", "review", []],
  ["gemini", "--version", []],
  ["pi", "@claude look", []],
  ["crush", "--help", []],
])("%s does not mistake the prompt %j for one of its own arguments", async (cli, prompt, extra_args) => {
  await using box = await openHarness({ clis: [cli] });
  box.configure(cli, { prompt, extra_args });

  expect(await box.json("run", "job")).toMatchObject({ outcome: "success" });
  expect(box.turns[0].user).toContain(prompt);
});
