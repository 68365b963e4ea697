/** Runs `check` again, on mixtures of the branch and its base, to see what the branch's own result is worth. */
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { NO_PROOF, type Proof, type ProofResult, UNCHECKED } from "../model/flags.ts";
import { isGuessed } from "../model/input.ts";
import type { RunContext } from "../run/context.ts";
import { lastCheckOf } from "../run/journal.ts";
import { runHelper } from "../run/step/helper.ts";
import { RunEnded, type Verdict } from "../run/verdict.ts";
import { commitCarrier } from "../run/worktree/exchange.ts";
import { type FileChange, readable } from "../run/worktree/files.ts";
import { MINUTE, SECOND } from "../text/duration.ts";
import { shellWords } from "../text/plain.ts";
import { namePaths } from "../text/words.ts";
import { type BranchWork, isFile } from "./branch-work.ts";
import { changesInlineTests, sortChanges } from "./test-files.ts";

const LONGEST_REPEATED = 5 * MINUTE;
/** The reasons with which a run ends whose work is over, and has not passed its check. */
const AFTER_CHECK: Verdict["reason"][] = ["check", "out_of_ticks", "stalled"];

/** What was installed from these stays the branch's in a trial, so the base would not be the base. Cargo and Go install anew. */
const DEPENDENCIES =
  /^(package(-lock)?\.json|pnpm-lock\.yaml|pyproject\.toml|requirements.*\.txt|(?!Cargo).+\.lockb?)$/;

const TRIALS = { "old-tests": "the new code with the base's tests", before: "the base's code" };

/** A file of the branch, and what it is to be for one trial. */
type Swap = Omit<FileChange, "before">;
const undone = ({ path, before }: FileChange): Swap => ({ path, after: before });

/** `weakened` are the tests that were deleted and the files that changed how tests are run, if the old tests fail. */
export async function prove(
  context: RunContext,
  work: BranchWork,
  verdict: Verdict,
): Promise<{ proof: Proof; weakened: string[] }> {
  const { check: argv, testPaths } = context.harness;
  const check = lastCheckOf(context.journal.steps);
  const nothing = { proof: NO_PROOF, weakened: [] };
  if (!argv) return context.input.added ? { ...nothing, proof: { ...NO_PROOF, summary: UNCHECKED } } : nothing;
  const hasBaseDependencies = !work.changes.some(({ path }) => DEPENDENCIES.test(basename(path)));
  // The branch's .gitignore stays, or what only that ignores, such as dependencies, would be cleared away.
  const swappable = (changes: FileChange[]): FileChange[] =>
    changes.filter(({ path }) => basename(path) !== ".gitignore");
  const tryWith = (name: keyof typeof TRIALS, swaps: Swap[], setup?: string[] | null) =>
    trial(context, work, { name, argv, swaps, setup });

  if (verdict.reason === "check" && isGuessed(context.input, "check")) {
    const setup = hasBaseDependencies ? null : context.harness.worktree?.setup;
    const before = await tryWith("before", swappable(work.changes).map(undone), setup);
    const summary = before === "fail" ? `${UNCHECKED}: ${shellWords(argv)} fails without the change too` : null;
    return { ...nothing, proof: { oldTests: null, before, summary } };
  }
  if (!testPaths || !check || check.stopped || work.changes.length === 0) return nothing;
  const canTryBase = check.elapsedMs < LONGEST_REPEATED && hasBaseDependencies;
  if (verdict.outcome !== "success") {
    if (!canTryBase || !check.exit?.code || !AFTER_CHECK.includes(verdict.reason)) return nothing;
    // Without the new tests, which could fail a base that was green.
    const before = await tryWith("before", swappable(work.changes).map(undone));
    return { ...nothing, proof: { oldTests: null, before, summary: before === "fail" ? "was failing already" : null } };
  }

  const { tests, runners, code, deleted, baseHasTests } = await sortChanges(work, argv, testPaths);
  const rerouted = runners.filter(({ before, after, oldWay }) => oldWay !== after && (baseHasTests || isFile(before)));
  const altered = [...tests.filter(({ before }) => isFile(before)), ...rerouted].map(({ path }) => readable(path));
  const hasNewTests = tests.some(({ after }) => isFile(after)) && swappable(code).length > 0;
  if (altered.length === 0 && !hasNewTests) return nothing;
  const hasInline = await changesInlineTests(work.tree.files, code);

  const theOldWay = [...tests.map(undone), ...runners.map(({ path, oldWay }) => ({ path, after: oldWay }))];
  const old = altered.length > 0 ? await tryWith("old-tests", theOldWay) : null;
  const theOldCode = [...swappable(code).map(undone), ...runners.map(({ path, newWay }) => ({ path, after: newWay }))];
  const before = hasNewTests && canTryBase && !hasInline ? await tryWith("before", theOldCode) : null;
  const words = [
    old === "fail" && `passes only with its own changes to ${namePaths(altered)}`,
    before && (before === "fail" ? "fails before, passes after" : "its tests pass without the change"),
  ];
  return {
    proof: {
      oldTests: hasInline && old === "pass" ? null : old,
      before,
      summary: words.filter(Boolean).join("; ") || null,
    },
    weakened: old === "fail" ? [...deleted, ...rerouted.map(({ path }) => path)] : [],
  };
}

/**
 * Runs `check` in the worktree, as a step of the run, on the branch with some files swapped. The branch does not move.
 * Null when `setup`, which installs the dependencies of those files, fails.
 */
async function trial(
  context: RunContext,
  { tree }: BranchWork,
  { name, argv, swaps, setup }: { name: keyof typeof TRIALS; argv: string[]; swaps: Swap[]; setup?: string[] | null },
): Promise<ProofResult | null> {
  const { files, tip, baseline, cwd } = tree;
  const step = `proof-${name}`;
  await context.journal.once(`${step}-ready`, async () => {
    const head = await commitCarrier(files, await files.withChanges(tip, swaps), [tip]);
    // What the set-up made or changed stays, unless the agent's own version of the file does.
    const own = new Set((await files.changes(baseline.head, tip)).map(({ path }) => path));
    for (const { path } of swaps) own.delete(path);
    const setUp = (await tree.setUpChanges()).filter(({ path }) => !own.has(path));
    // Python, among others, takes a file of the same size and the same second for the one that it has compiled.
    await sleep(SECOND - (Date.now() % SECOND) + 20);
    await tree.restore(await files.withChanges(head, setUp), head);
  });
  if (setup) {
    // Under a name of its own it cannot read the checkout's ignored files, as the agent's leftovers might have it do.
    const labels = { name: `${step}-setup`, title: `proof, set-up for ${TRIALS[name]}` };
    const { exitCode } = await runHelper(context, { key: "worktree_setup", ...labels, argv: setup, cwd });
    if (exitCode !== 0) return null;
  }
  return runHelper(context, { key: "check", name: step, title: `proof, ${TRIALS[name]}`, argv, cwd }).then(
    ({ exitCode }) => (exitCode === 0 ? "pass" : "fail"),
    (error) => {
      // A check that overruns its timeout, or cannot start, has failed.
      if (error instanceof RunEnded && error.verdict.reason === "check") return "fail";
      throw error;
    },
  );
}
