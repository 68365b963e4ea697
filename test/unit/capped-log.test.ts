import { afterAll, expect, test } from "bun:test";
import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import fc from "fast-check";
import { CappedLog } from "../../src/run/launch/capped-log.ts";

const folder = mkdtempSync(`${tmpdir()}/capped-`);
const path = `${folder}/log`;
afterAll(() => rmSync(folder, { recursive: true }));

function logOf(text, position = { offset: 0, head: null }) {
  writeFileSync(path, text);
  return new CappedLog(path, position);
}

function drain(log, final = false) {
  let text = "";
  for (let more = log.read(final); more !== ""; more = log.read(final)) text += more;
  return text;
}

test("however writes and cuts fall, each line that can be carried over is read once and whole", () => {
  const lines = fc.array(fc.nat(399), { minLength: 5, maxLength: 30, size: "max" });
  const writes = fc.array(fc.nat(900), { size: "max", maxLength: 20 });
  const property = fc.property(lines, writes, (lengths, sizes) => {
    const text = lengths.map((length, index) => `${String(index % 10).repeat(length)}\n`).join("");
    const log = logOf("");
    let [written, read] = [0, ""];
    for (const size of [...sizes, text.length]) {
      appendFileSync(path, text.slice(written, written + size));
      written += size;
      read += drain(log);
      log.cut(100);
      expect(log.size()).toBeLessThan(600);
    }
    expect(read).toBe(text);
  });
  fc.assert(property, { seed: 1 });
});

test("a backlog that is passed over resumes near its end, with the torn line marked", () => {
  const log = logOf(`${"junk\n".repeat(1000)}final\n`);

  log.skipToLast(9);

  expect(drain(log)).toBe(" […] nk\nfinal\n");
});

test("a watcher that died between a cut and its next save does not cost the kept end", () => {
  const position = { offset: 0, head: null };
  const log = logOf(`${"junk\n".repeat(1000)}final\n`, position);
  drain(log);
  const saved = { ...position };
  log.cut(100);

  expect(drain(new CappedLog(path, saved), true)).toEndWith("final\n");
});
