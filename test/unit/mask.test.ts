import { expect, test } from "bun:test";
import fc from "fast-check";
import { CUT } from "../../src/platform/line-reader.ts";
import { maskOf } from "../../src/platform/mask.ts";

const inJson = (text) => JSON.stringify(text).slice(1, -1);
const asCode = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;

test.each([
  ["& as Go writes it", ["pa55&word<1>"], String.raw`a pa55\u0026word\u003c1\u003E z`, "a *** z"],
  ["/ as PHP writes it", ["abc/def/ghi"], String.raw`a abc\/def\/ghi z`, "a *** z"],
  ["an emoji as Python writes it", ["clé-🔑-secret"], String.raw`a cl\u00e9-\ud83d\udd11-secret z`, "a *** z"],
  ["JSON inside JSON", ['pa55"&word'], String.raw`{\"k\":\"pa55\\\"\\u0026word\"}`, String.raw`{\"k\":\"***\"}`],
  ["a secret that starts another", ["token-123", "token-123&456"], String.raw`token-123\u0026456 token-123`, "*** ***"],
  ["secrets that overlap", ["abcdefgh12", "gh12345678"], "a abcdefgh12345678 z", "a *** z"],
  ["a secret that overlaps itself", ["abcdabcd"], "a abcdabcdabcd z", "a *** z"],
  ["colours in the end of the longer", ["token-123", "token-123456"], "a token-1234\x1b[31m56 z", "a *** z"],
  ["a secret between colours", ["token-123"], "\x1b[31mtoken-123\x1b[m", "\x1b[31m***\x1b[m"],
  ["a line of a key", ["-----\nMIIEvQIBADAN\n-----"], "a MIIEvQIBADAN z", "a *** z"],
  ["both sides of a cut", ["key-93be17d4-a0c6"], `a key-9${CUT}-a0c6 z`, `a ***${CUT}*** z`],
  ["cuts through an escape", ["key-93be&17d4-a0c6"], `a key-93be\\u00${CUT}2617d4-a0c6 z`, `a ***${CUT}*** z`],
  [
    "nothing else",
    ["token-123", "short"],
    `short token-12 \\u0026 tok${CUT}123`,
    `short token-12 \\u0026 tok${CUT}123`,
  ],
])("masking covers %s", (_, secrets, text, masked) => {
  expect(maskOf(secrets)(text)).toBe(masked);
});

test("a secret is hidden whole, whichever of its characters are escaped and however deep the JSON", () => {
  const secret = fc.string({ unit: fc.constantFrom(...'abnu0&/"\\é🔑'), minLength: 8, maxLength: 30 });
  const layers = fc.array(fc.infiniteStream(fc.boolean()), { maxLength: 3 });
  fc.assert(
    fc.property(secret, layers, (value, choices) => {
      const printed = choices.reduce(
        (text, spelt) => text.replace(/./gs, (unit) => (spelt.next().value ? asCode(unit) : inJson(unit))),
        value,
      );

      expect(maskOf([value])(`< ${printed} >`)).toBe("< *** >");
    }),
    { seed: 56, numRuns: 500 },
  );
});
