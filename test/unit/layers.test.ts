import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "../support/programs.ts";

const SOURCE = join(ROOT, "src");
const documented = readFileSync(join(ROOT, "docs/architecture.md"), "utf8").matchAll(/^\| `(\w+)(?:\/|\.ts)` +\|/gm);
const LAYERS = [...[...documented].map((match) => match[1]), "version"];
const layerOf = (path) => path.split(/[/.]/)[0];

/** Each import, type-only and dynamic ones too, as `[importing file, specifier]`. */
const IMPORTS = [...new Bun.Glob("**/*.ts").scanSync(SOURCE)].flatMap((file) =>
  [...readFileSync(join(SOURCE, file), "utf8").matchAll(/(?:\bfrom |\bimport\()"([^"]+)"/g)].map((match) => [
    file,
    match[1],
  ]),
);

test("imports point down the table of layers in the docs", () => {
  const upward = IMPORTS.filter(([file, specifier]) => {
    if (!specifier.startsWith(".") || join(dirname(file), specifier).startsWith("..")) return false;
    const [from, to] = [file, join(dirname(file), specifier)].map((path) => LAYERS.indexOf(layerOf(path)));
    return from < 0 || to < from;
  });

  expect(upward).toEqual([]);
});

test.each([
  ["toml-eslint-parser", "config"],
  ["@commander-js/extra-typings", "cli"],
  ["croner", "schedule"],
])("only one layer imports %s", (library, layer) => {
  const importers = IMPORTS.filter(([, specifier]) => specifier === library).map(([file]) => layerOf(file));

  expect([...new Set(importers)]).toEqual([layer]);
});
