import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { wholeProgram } from "../../src/commands/program/program.ts";
import { ROOT } from "../support/programs.ts";

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const PAGES = [...new Bun.Glob("docs/*.md").scanSync(ROOT)];

test("the command line's page has every verb, with its flags on the same row", async () => {
  const program = await wholeProgram();
  const rows = read("docs/cli.md").split("\n");

  const missing = program
    .createHelp()
    .visibleCommands(program)
    .filter((verb) => verb.name() !== "help")
    .filter((verb) => {
      const flags = verb.options.map((option) => option.long);
      return !rows.some(
        (row) => new RegExp(`\`${verb.name()}[\` ]`).test(row) && flags.every((flag) => row.includes(flag)),
      );
    });

  expect(missing.map((verb) => verb.name())).toEqual([]);
});

test("every link between the pages leads to a page, and to a heading where it names one", () => {
  const anchors = (path) =>
    [...read(path).matchAll(/^#+ (.*)/gm)].map((match) =>
      match[1]
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );

  const broken = ["README.md", ...PAGES].flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return existsSync(join(ROOT, target)) && (!anchor || anchors(target).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );

  expect(broken).toEqual([]);
});

test("the README lists every page", () => {
  expect(PAGES.filter((page) => !read("README.md").includes(`](${page})`))).toEqual([]);
});
