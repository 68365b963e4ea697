import { expect, test } from "bun:test";
import { execFileSync } from "node:child_process";
import { appendFileSync, mkdtempSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { crush } from "../../src/agents/crush.ts";
import { pathsIn } from "../../src/platform/files.ts";
import { readRecords } from "../../src/run/launch/side-log.ts";
import { anthropic } from "../agents/mock/anthropic.ts";
import { chat } from "../agents/mock/chat.ts";
import { gemini } from "../agents/mock/gemini.ts";
import { responses } from "../agents/mock/responses.ts";

/** A folder of side files, with a reader that keeps its place. */
function open() {
  const folder = mkdtempSync(join(tmpdir(), "side-"));
  let offset = 0;
  function take() {
    const { records, end } = readRecords(pathsIn(folder), offset);
    const hasMore = end > offset;
    offset = end;
    return hasMore ? [...records.map((record) => JSON.parse(record)), ...take()] : [];
  }
  return { path: (name) => join(folder, name), take, [Symbol.dispose]: () => rmSync(folder, { recursive: true }) };
}

test("each record is read once and whole, on one line or indented, wherever the writes are divided", () => {
  const record = fc.tuple(fc.string({ unit: "grapheme" }), fc.constantFrom(0, 2));
  fc.assert(
    fc.property(fc.array(record), fc.integer({ min: 7, max: 90 }), (records, size) => {
      using side = open();
      const objects = records.map(([text]) => ({ inner: { text } }));
      const bytes = Buffer.from(objects.map((each, at) => `${JSON.stringify(each, null, records[at][1])}\n`).join(""));
      const read = [];
      for (let at = 0; at < bytes.length; at += size) {
        appendFileSync(side.path("log"), bytes.subarray(at, at + size));
        read.push(...side.take());
      }

      expect(read).toEqual(objects);
    }),
    { seed: 1, numRuns: 40 },
  );
});

test("a log that is rotated loses no record", () => {
  using side = open();
  writeFileSync(side.path("crush.log"), '{"n":1}\n');
  side.take();
  appendFileSync(side.path("crush.log"), '{"n":2}\n');
  renameSync(side.path("crush.log"), side.path("crush-2026-01-01T00-00-00.000.log"));
  writeFileSync(side.path("crush.log"), '{"n":3}\n');

  expect(side.take()).toEqual([{ n: 2 }, { n: 3 }]);
});

test("a record that is too long is passed over", () => {
  using side = open();
  writeFileSync(side.path("log"), `{"n":"${"x".repeat(9 * 1024 * 1024)}"}\n{"n":2}\n`);

  expect(side.take()).toEqual([{ n: 2 }]);
});

test("a pipe is not waited for, and a symlink is not followed", () => {
  using side = open();
  using elsewhere = open();
  writeFileSync(elsewhere.path("file"), '{"n":1}\n');
  execFileSync("mkfifo", [side.path("a")]);
  symlinkSync(elsewhere.path("file"), side.path("b"));

  expect(side.take()).toEqual([]);
});

test.each(Object.entries({ anthropic, chat, gemini, responses }))("crush's log of a %s response is read", (_, api) => {
  const usage = { input: 100, cached: 2000, cacheWrite: 300, output: 20, thinking: 5000 };
  const eventsOf = (answer) =>
    crush.readSide({ msg: "HTTP Response", body: api.stream({ usage, ...answer }, { id: 1, model: "m" }) }, {});

  expect(eventsOf({ text: "Done." })).toMatchObject([{ tokens: { input: 2400, output: 5020, cacheRead: 2000 } }]);
  expect(eventsOf({ call: { name: "bash", args: {} } })).toMatchObject([{ type: "call" }]);
  expect(eventsOf({ text: "Ha", cutOff: true })[1].reason).toMatch(/length|max_\w*tokens/i);
  expect(eventsOf({ text: "Ha", filtered: true })[1].reason).toMatch(/refusal|content_filter|SAFETY/);
  expect(eventsOf({ text: "A tit", cutOff: true, usage: { ...usage, output: 40, thinking: 0 } })).toHaveLength(1);
});
