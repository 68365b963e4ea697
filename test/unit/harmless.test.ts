import { expect, test } from "bun:test";
import { harmless } from "../../src/text/harmless.ts";

test.each([
  ["Fixes #1, #2 and acme/app#3", "Fixes # 1, # 2 and acme/app# 3"],
  ["closes GH-4 and !5", "closes GH- 4 and ! 5"],
  ["Resolves: https://example.com/a/b/issues/6", "Resolves: what is at https://example.com/a/b/issues/6"],
  ["**Fixes:** <https://a.example/6>", "**Fixes:** what is at <https://a.example/6>"],
  ["closes [it](https://a.example/6)", "closes what is at [it](https://a.example/6)"],
  ["&commat;bob &#x40;bob &#64;bob &num;1", "& commat;bob & #x40;bob &# 64;bob & num;1"],
  ["@bob (@acme/team)", "@ bob (@ acme/team)"],
  ["[skip ci] [CI SKIP] [no ci] [skip actions] [skip-ci]", "(skip ci) (CI SKIP) (no ci) (skip actions) (skip-ci)"],
  ["***NO_CI***\n\nskip-checks: true", "***NO CI***\n\nskip checks: true"],
])("%s does nothing on a forge", (words, expected) => {
  expect([harmless(words), harmless(expected)]).toEqual([expected, expected]);
});

test("other words stay as they are", () => {
  const words = "Mail a@example.com about C#, #1a2b3c, vite@5, [WIP] and https://example.com/issues/6";
  expect(harmless(words)).toBe(words);
});
