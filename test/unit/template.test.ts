import { expect, test } from "bun:test";
import fc from "fast-check";
import { substitute, TOKENS, uses } from "../../src/agents/template.ts";

const SEEDED = { seed: 4, numRuns: 300 };
const token = fc.constantFrom(...TOKENS);
const hazard = fc.constantFrom("$&", "$1", "$$", "$`", "'", '"', "\\", "$(id)", "\n", "{", "}", "é😀");
const anyText = fc
  .array(
    fc.oneof(
      fc.string(),
      hazard,
      token.map((name) => `{${name}}`),
    ),
  )
  .map((parts) => parts.join(""));
const values = fc.record(Object.fromEntries(TOKENS.map((name) => [name, anyText])));
const literal = fc.constantFrom("--flag=", " ", "{}", "${HOME}", "${name}", '{"a":1}', "{promt}", "{ cwd }", "$&", "}");

test("each token becomes its value, once, and all else stays as it is", () => {
  const element = fc.array(
    fc.oneof(
      literal.map((text) => ({ text })),
      token.map((name) => ({ name })),
    ),
  );
  fc.assert(
    fc.property(fc.array(element), values, (elements, given) => {
      const spell = (fill) => elements.map((parts) => parts.map(({ text, name }) => text ?? fill(name)).join(""));
      expect(
        substitute(
          spell((name) => `{${name}}`),
          given,
        ),
      ).toEqual(spell((name) => given[name]));
    }),
    SEEDED,
  );
});

test("neither a longer token nor a shell's variable counts as a use", () => {
  expect(uses(["{prompt_content}", "${prompt}"], "prompt")).toBe(false);
  expect(uses(["--file={prompt}"], "prompt")).toBe(true);
});
