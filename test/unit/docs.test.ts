import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { currentPages } from "../../.ci/reference.ts";
import { SITUATIONS } from "../agents/situations.ts";
import { ROOT } from "../support/programs.ts";

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const PAGES = [...new Bun.Glob("docs/**/*.md").scanSync(ROOT)].filter((page) => !page.startsWith("docs/example/"));

test("the reference's tables are current: `npm run reference` writes them", async () => {
  for (const [path, text] of await currentPages()) expect(read(path)).toBe(text);
});

test("no CLI is excused for passing a failure as a success", () => {
  expect(Object.values(SITUATIONS).flatMap(({ except = {} }) => Object.values(except))).not.toContain("success");
});

test("every link between the pages leads to a page, and to a heading where it names one", () => {
  const anchors = (path) =>
    [...read(path).matchAll(/^#+ (.*)/gm)].map((match) =>
      match[1]
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );

  const broken = ["README.md", "CHANGELOG.md", ...PAGES].flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return existsSync(join(ROOT, target)) && (!anchor || anchors(target).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );

  expect(broken).toEqual([]);
});

test("each page is listed, by the README or by the reference's own index", () => {
  const isListed = (page) =>
    read("README.md").includes(`](${page})`) ||
    read("docs/reference/README.md").includes(`](${relative("docs/reference", page)})`);

  expect(PAGES).toContain("docs/reference/config.md");
  expect(PAGES.filter((page) => !isListed(page))).toEqual([]);
});

test("the manual stays small: at most ten guides, of 12,000 words together", () => {
  const guides = PAGES.filter((page) => dirname(page) === "docs");

  expect(guides.length).toBeLessThanOrEqual(10);
  expect(guides.flatMap((page) => read(page).split(/\s+/)).length).toBeLessThanOrEqual(12_000);
});
