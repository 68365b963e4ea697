/** Tells a branch's tests, and how they are run, from its code. */
import { basename, extname, normalize } from "node:path";
import { parseObject, text } from "../agents/json.ts";
import { orElse } from "../git/git.ts";
import { fieldsOf } from "../git/repository.ts";
import { pathspecsFor } from "../run/loop/blast-radius.ts";
import type { FileChange, Files } from "../run/worktree/files.ts";
import { type BranchWork, isFile, search, textOf } from "./branch-work.ts";

const MAKEFILE = /^((GNU)?[Mm]akefile|[Jj]ustfile)$/;
/** One of these can turn tests off merely by being added. */
const TEST_CONFIG =
  /^(\.?pytest\.(ini|toml)|conftest\.py|tox\.ini|noxfile\.py|(jest|vitest|playwright|cypress|karma|ava)\.(config|conf|workspace)\..*|\.mocharc.*|\.rspec|phpunit\.xml.*|nextest\.toml)$/;
/** Files that say how tests are run in some of their parts, and name dependencies in others. */
const MANIFEST = /^(package\.json|pyproject\.toml|setup\.cfg|Cargo\.toml)$/;
const TEST_KEYS = ["scripts", "jest", "mocha", "ava"];
const TEST_SECTION = /^\[(tool[.:](pytest|tox)|\[test\])/;

/** A test that loses such a name is no longer run, though it stays in its folder. */
const FOUND_BY_NAME = /(^|\/)test_[^/]*$|[._](test|spec)\.\w+$/;

/** A word that a shell would start, or that an interpreter is given to run. */
const STARTED =
  /(?:[;&|(\n]|\b(?:(?:ba|da|z)?sh|node|python[\d.]*|ruby|perl|php|tsx|bun|deno|run|exec|env)(?: +-(?!n |-check)\S+)* )(?=\s*(?:\w+=\S* +)*["']?([\w./-]+))/g;

/** Where tests begin inside a source file: Rust's and its doc tests, Python's doctests, Vitest's and Zig's. */
const INLINE_TESTS = '#\\[(cfg\\(test\\)|([a-z_]+::)?test)\\]|^ *//[/!] ```|^ *>>> |import\\.meta\\.vitest|^test "';

export interface SortedChanges {
  tests: FileChange[];
  /** The files that say how tests are run, each with what it would be on either side if only that part were swapped. */
  runners: (FileChange & { oldWay: string; newWay: string })[];
  /** A manifest may be among these too. */
  code: FileChange[];
  /** The tests that are gone, and have not merely moved. */
  deleted: string[];
  baseHasTests: boolean;
}

export async function sortChanges(work: BranchWork, check: string[], testPaths: string[]): Promise<SortedChanges> {
  const { tree, base, changes, moves } = work;
  const { files, site, tip } = tree;
  const testsBetween = async (from: string, to: string): Promise<Set<string>> => {
    const args = ["diff-tree", "-r", "-z", "--name-only", from, to, "--", ...pathspecsFor(site.prefix, testPaths)];
    return new Set(fieldsOf(await files.git(args, { encoding: "latin1" })));
  };
  const testNames = await testsBetween(base, tip);
  const baseHasTests = (await testsBetween(await files.git(["mktree"]), base)).size > 0;
  const isOfCheck = startedBy(check.join(" "));
  const manifest = await files.git(["cat-file", "blob", `${base}:${site.prefix}package.json`]).catch(orElse(""));
  const isOfTestScript = startedBy(text(parseObject(manifest)?.scripts?.test));
  // That script may also start the tests themselves, or the code.
  const isTestRunner = (path: string): boolean =>
    isOfTestScript(path) && /test|check/.test(path) && !testNames.has(path);

  const sorted: SortedChanges = { tests: [], runners: [], code: [], deleted: [], baseHasTests };
  for (const change of changes) {
    const { path, before, after } = change;
    const name = basename(path);
    const isNamed = MAKEFILE.test(name) || isOfCheck(path) || isTestRunner(path);
    // Where the base lacks the script or the Makefile, it has no way of its own.
    if (isNamed || TEST_CONFIG.test(name))
      sorted.runners.push({ ...change, oldWay: isNamed && !isFile(before) ? after : before, newWay: after });
    else if (testNames.has(path)) sorted.tests.push(change);
    else {
      sorted.code.push(change);
      if (MANIFEST.test(name) && isFile(before) && isFile(after))
        sorted.runners.push(...(await runnerIn(files, change)));
    }
  }
  const isStillRun = (from: string, to: string): boolean =>
    testNames.has(to) && extname(to) === extname(from) && (FOUND_BY_NAME.test(to) || !FOUND_BY_NAME.test(from));
  const moved = new Set([...moves].flatMap(([to, from]) => (isStillRun(from, to) ? from : [])));
  sorted.deleted = sorted.tests.flatMap(({ path, after }) => (isFile(after) || moved.has(path) ? [] : path));
  return sorted;
}

/** Tells whether a path is that of a script which the command starts. */
function startedBy(command: string): (path: string) => boolean {
  const scripts = [...`;${command}`.matchAll(STARTED)].flatMap(([, word = ""]) =>
    /[./]/.test(word) ? normalize(word) : [],
  );
  return (path) => scripts.some((script) => `/${path}`.endsWith(`/${script}`));
}

/** None when the manifest has changed only in other ways, such as a dependency's version. */
async function runnerIn(files: Files, change: FileChange): Promise<SortedChanges["runners"]> {
  const blend = change.path.endsWith(".json") ? blendJson : blendSections;
  const [before, after] = [await textOf(files, change.before), await textOf(files, change.after)];
  if (blend(after, before) === blend(after, after)) return [];
  const stored = async (input: string): Promise<string> =>
    `100644 ${await files.git(["hash-object", "-w", "--stdin"], { input })}`;
  return [{ ...change, oldWay: await stored(blend(after, before)), newWay: await stored(blend(before, after)) }];
}

/** `manifest`, with the parts that say how tests are run taken from `other`. */
function blendJson(manifest: string, other: string): string {
  try {
    const [own, theirs] = [JSON.parse(manifest), JSON.parse(other)];
    return JSON.stringify({ ...own, ...Object.fromEntries(TEST_KEYS.map((key) => [key, theirs[key]])) });
  } catch {
    return other;
  }
}

function blendSections(manifest: string, other: string): string {
  const sections = (source: string, ofTests: boolean): string[] =>
    source.split(/^(?=\[)/m).flatMap((section) => (TEST_SECTION.test(section) === ofTests ? section.trimEnd() : []));
  return `${[...sections(manifest, false), ...sections(other, true)].join("\n")}\n`;
}

/** Whether the branch may have changed tests inside its source files, which cannot be swapped apart from the code. */
export async function changesInlineTests(files: Files, code: FileChange[]): Promise<boolean> {
  const sources = code.filter(({ path }) => /\.(rs|py|[cm]?[jt]sx?|zig)$/.test(path));
  const marksIn = await search(
    files,
    sources.flatMap(({ before, after }) => [before, after]),
    ["-I", "-E"],
    [INLINE_TESTS],
  );
  const testsIn = async (side: string): Promise<string> => {
    const [first] = marksIn(side);
    const source = first ? await textOf(files, side) : "";
    return source.slice(source.indexOf(first ?? ""));
  };
  for (const { before, after } of sources) if ((await testsIn(before)) !== (await testsIn(after))) return true;
  return false;
}
