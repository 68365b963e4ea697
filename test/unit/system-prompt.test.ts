import { expect, test } from "bun:test";
import { systemPrompt } from "../../src/prompt/system-prompt.ts";

test("the text is exactly the identity, then the source, then the user's file", () => {
  expect(systemPrompt({ sourceFolder: "/opt/harness", user: "Mine." })).toBe(
    `You were started by Harness, which runs AI agents unattended. Nobody is there to answer a question, so finish the task or say what stopped you.

Harness's own source code is at /opt/harness
You can read it to learn how Harness works and how to extend it. Start with README.md and docs/contributing/architecture.md; the entry point is src/main.ts.

Mine.`,
  );
});

test("a harness gets nothing that it did not ask for", () => {
  expect(systemPrompt({ sourceFolder: null, user: "Mine." })).toBe("Mine.");
  expect(systemPrompt({ sourceFolder: null, user: null })).toBe("");
});
