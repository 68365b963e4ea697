import { expect, test } from "bun:test";
import { toolchainOf } from "../../src/backlog/detect.ts";
import { openItems } from "../../src/backlog/list.ts";

test.each([
  ["each kind of marker", "- a\n* b\n+ c\n1. d\n2) e\n", ["a", "b", "c", "d", "e"]],
  ["boxes", "- [ ] a\n- [x] b\n- [X] c\n- [] d\n- [ ]\n- ~~e~~\n- [link](url)\n", ["a", "d", "[link](url)"]],
  ["headings and prose", "# Todo\nFor tonight:\n- a\n\n## Later\n\nSome words.\n\n- b\n---\n", ["a", "b"]],
  ["nested lines", "- a\n  - [x] one\n  - two\n\n  more\n- [x] b\n  - three\n", ["a\n- [x] one\n- two\n\nmore"]],
  ["lines indented less than a number's width", "1. a\n  - one\n  - two\n2. b\n", ["a\n- one\n- two", "b"]],
  ["tabs", "-\ta\n\t- one\n- b\n", ["a\n- one", "b"]],
  ["a list that is indented as a whole", "Todo:\n\n    - a\n      more\n    - b\n", ["a\nmore", "b"]],
  ["a code block in an item", "- a\n  ```\n  - no\n  ```\n- b\n", ["a\n```\n- no\n```", "b"]],
  ["a code block right below an item", "- a\n```\n- no\n```\n- b\n", ["a\n```\n- no\n```", "b"]],
  ["a code block by itself", "```\n- no\n```\n- a\n", ["a"]],
  ["comments and front matter", "---\ntags:\n  - no\n---\n<!--\n- no\n-->\n- a\n", ["a"]],
  ["a wrapped line", "- a\nand more\n - b\n\nThe end.\n", ["a\nand more", "b"]],
  ["CRLF", "- a\r\n  more\r\n- b\r\n", ["a\nmore", "b"]],
  ["a word processor's bullets and spaces", "• a\n-\u00a0b\n- [\u00a0] c\n", ["a", "b", "c"]],
  ["a terminal's colours", "\x1b[31m- a\x1b[0m\n- b\n", ["a", "b"]],
  ["a box with no marker, or no space before it", "[ ] a\n[x] b\n-[ ] c\n- d\n", ["a", "c", "d"]],
  ["numbers that go on below a line of prose", "Then:\n3. a\n4. b\n", ["a", "b"]],
  ["a tab inside an item", "- a\n  ```\n  test:\n  \tgo test\n  ```\n", ["a\n```\ntest:\n\tgo test\n```"]],
])("a list is read with %s", (_, text, items) => {
  expect(openItems(text)).toEqual(items);
});

test("a code block with no end is refused, since it would swallow the items below it", () => {
  expect(() => openItems("- a\n```\n- b\n")).toThrow("a code block with no end");
});

const scripts = (test) => JSON.stringify({ scripts: { test } });

test.each([
  [{ "package.json": scripts("vitest"), "package-lock.json": "" }, "npm ci", "npm test"],
  [{ "package.json": scripts("vitest"), "bun.lock": "" }, "bun install --frozen-lockfile", "bun run test"],
  [{ "package.json": scripts('echo "Error: no test specified" && exit 1') }, "npm install", undefined],
  [{ "package.json": "{", Makefile: "test: build\n" }, "npm install", "make test"],
  [{ "pyproject.toml": "[project]\n" }, undefined, undefined],
  [{ "pyproject.toml": "[tool.pytest.ini_options]\n", "uv.lock": "" }, undefined, "uv run pytest"],
  [{ Makefile: "test := 1\nbuild:\n" }, undefined, undefined],
  [{ "go.mod": "" }, undefined, "go test ./..."],
])("a repository with %j has the set-up %p and the check %p", (files, setup, check) => {
  const found = toolchainOf({
    has: (...names) => names.some((name) => name in files),
    read: (name) => files[name] ?? "",
  });

  expect([found.setup?.join(" "), found.check?.join(" ")]).toEqual([setup, check]);
});
