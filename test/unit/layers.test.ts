import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "../support/programs.ts";

const SOURCE = join(ROOT, "src");
const documented = readFileSync(join(ROOT, "docs/contributing/architecture.md"), "utf8").matchAll(
  /^\| `(\w+)(?:\/|\.ts)` +\|/gm,
);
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

test("no file imports itself by way of others", () => {
  const local = IMPORTS.filter(([, specifier]) => specifier.startsWith("."));
  let edges = local.map(([file, specifier]) => [file, join(dirname(file), specifier)]);
  // What is left when files that import nothing, or that nothing imports, are peeled away is the circles.
  for (let count = Infinity; edges.length < count; ) {
    count = edges.length;
    const [importers, imported] = [0, 1].map((side) => new Set(edges.map((edge) => edge[side])));
    edges = edges.filter(([from, to]) => importers.has(to) && imported.has(from));
  }

  expect(edges).toEqual([]);
});

test("parsing the command line and printing open no store", () => {
  const imports = IMPORTS.filter(([file]) => /^commands\/(program|print)\//.test(file));

  expect(imports).not.toEqual([]);
  expect(imports.filter(([, specifier]) => specifier.endsWith("/store.ts"))).toEqual([]);
});

test("a user with no forge loads nothing that talks to one", () => {
  const needsForge = /^(forge\/|sources\/forge\/|(run|changes)\/pull-request|commands\/doctor\/forges)/;
  const transpiler = new Bun.Transpiler({ loader: "ts" });
  const eager = [...new Set(IMPORTS.map(([file]) => file))].flatMap((file) =>
    transpiler
      .scanImports(readFileSync(join(SOURCE, file), "utf8").replace(/^#!.*/, ""))
      .filter(({ kind }) => kind === "import-statement")
      .map(({ path }) => [file, join(dirname(file), path)]),
  );

  const importers = eager.filter(([, target]) => needsForge.test(target)).map(([file]) => file);
  expect(importers).not.toEqual([]);
  expect(importers.filter((file) => !needsForge.test(file))).toEqual([]);
});

test.each([
  ["toml-eslint-parser", "config"],
  ["@commander-js/extra-typings", "commands"],
  ["croner", "schedule"],
])("only one layer imports %s", (library, layer) => {
  const importers = IMPORTS.filter(([, specifier]) => specifier === library).map(([file]) => layerOf(file));

  expect([...new Set(importers)]).toEqual([layer]);
});
