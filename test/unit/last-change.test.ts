import { expect, test } from "bun:test";
import { lastChange } from "../../src/platform/files.ts";

test.each([
  ["an exact ctime", 5272.5, 1000, 5272.5, 5272.5],
  ["a write, with ctime in whole seconds", 5000, 5272, 5272, 5272],
  ["a move, with ctime in whole seconds", 5000, 1272, 5000, 6000],
  ["an mtime that was set ahead", 5000, 9272, 5000, 6000],
  ["both times in whole seconds", 5000, 5000, 5000, 6000],
])("a file's last change, by %s", (_, ctimeMs, mtimeMs, from, to) => {
  expect(lastChange({ ctimeMs, mtimeMs })).toEqual({ from, to });
});
