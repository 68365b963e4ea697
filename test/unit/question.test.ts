import { expect, test } from "bun:test";
import { questionIn, withoutMarker } from "../../src/model/question.ts";
import { systemPrompt } from "../../src/prompt/system-prompt.ts";

const FENCE = "```";

test.each([
  "NEEDS YOU: Postgres or SQLite?",
  "NEEDS YOU:Postgres or SQLite?",
  "**NEEDS YOU:** Postgres or SQLite?",
  "**NEEDS YOU**: Postgres or SQLite?",
  "**NEEDS YOU: Postgres or SQLite?**",
  "__NEEDS YOU:__\nPostgres or SQLite?",
  "## NEEDS YOU: Postgres or SQLite?",
  "## NEEDS YOU:\n\nPostgres or SQLite?",
  "### **NEEDS YOU**\n\nChoose a database.\n\nBoth would do.",
  "NEEDS YOU:\n\nChoose a database.",
  "NEEDS YOU: Choose one.\n\n- Postgres\n\n- SQLite",
  "NEEDS YOU: Choose one.\n\n1. Postgres\n2. SQLite\n\nI would take the first.",
  "NEEDS YOU: Choose one.\n\n**Option A:** Postgres\n\n**Option B:** SQLite",
  "NEEDS YOU: Choose one.\n\nThere are two:\n\n| Postgres | SQLite |",
  "NEEDS YOU: There is no database yet.\n\nBoth would do.\n\nWhich shall it be?",
  `NEEDS YOU: Run this.\n\n${FENCE}sh\n# as root\n\napt install x\n${FENCE}`,
  "NEEDS YOU: Which database?\n\nNEEDS YOU: Which port?",
])("an answer that ends with %j asks that", (question) => {
  const openings = ["", "I looked.\n\n", "I looked.\n", `${FENCE}\ncode\n${FENCE}\n\n`, `${FENCE}js\nnever closed\n\n`];
  for (const opening of question.includes(FENCE) ? openings.slice(0, -1) : openings)
    for (const newline of ["\n", "\r\n"])
      expect(questionIn(`${opening}${question}\n\n`.replaceAll("\n", newline)), opening).toBe(question);
});

test.each([
  "Done.",
  "Done. Nothing NEEDS YOU: all is well.",
  "`NEEDS YOU:` is now parsed.",
  '"NEEDS YOU:" is now parsed.',
  "NEEDS YOUR review.",
  "Needs you: nothing.",
  "The issue says:\n\n> NEEDS YOU: Which?",
  "It prints:\n\n    NEEDS YOU: Which?",
  `It prints:\n\n${FENCE}\n\nNEEDS YOU: Which?\n${FENCE}`,
  "It prints:\n\n~~~text\nNEEDS YOU: Which?\n~~~",
  `It prints:\n\n\`${FENCE}md\n${FENCE}\nx\n${FENCE}\nNEEDS YOU: Which?\n\`${FENCE}`,
  "NEEDS YOU: Which database?\n\nThen I found it in the README, and finished.",
  "## NEEDS YOU:\n\nWhich database?\n\n## Later\n\nI found it in the README.",
  systemPrompt({ sourceFolder: null, user: null, guarded: true }),
])("%j asks nothing", (answer) => {
  expect(questionIn(answer)).toBeUndefined();
});

test("a question that the answer moved on from is no part of its last one", () => {
  expect(questionIn("NEEDS YOU: Which?\n\nI found out.\n\nNEEDS YOU: The port.")).toBe("NEEDS YOU: The port.");
});

test.each(["NEEDS YOU: Which?", "**NEEDS YOU:** Which?", "**NEEDS YOU: Which?**", "## NEEDS YOU\n\nWhich?"])(
  "%j is shown as its words alone",
  (question) => expect(withoutMarker(question)).toBe("Which?"),
);
