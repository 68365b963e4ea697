import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { OUTLINE_FILE, outlineText } from "../../.ci/outline.ts";

test("completion's outline is that of the declared verbs; `npm run outline` writes it again", async () => {
  expect(readFileSync(OUTLINE_FILE, "utf8")).toBe(await outlineText());
});
