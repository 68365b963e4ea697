/** A run's `worktree_setup` and `check` once more, on the tree that `accept` would land: by its plan, and as its own steps. */

import { copyFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Catalog } from "../config/catalog.ts";
import type { Runner } from "../config/model.ts";
import { git } from "../git/git.ts";
import type { Change } from "../model/change.ts";
import { flagsOf, proofView, UNCHECKED } from "../model/flags.ts";
import { inputOf } from "../model/input.ts";
import type { Run } from "../model/run.ts";
import { makePrivateFolder, PRIVATE_FILE, statOf } from "../platform/files.ts";
import { endTagged } from "../platform/process-tree.ts";
import { removeFolder } from "../platform/remove-folder.ts";
import { recordOf } from "../queue/lookup.ts";
import type { Assignment, LiveRecord } from "../run/assignment.ts";
import { RunContext } from "../run/context.ts";
import { readJournal } from "../run/journal.ts";
import { copyMemory } from "../run/memory.ts";
import { type Plan, planFor, readPlan } from "../run/plan.ts";
import { runHelper } from "../run/step/helper.ts";
import { type Verdict, verdictOnError } from "../run/verdict.ts";
import { claimPath, createWorktree, giveUpPath, removeWorktree } from "../run/worktree/folder.ts";
import { setUpGit } from "../run/worktree/git.ts";
import { runSetup } from "../run/worktree/in-worktree.ts";
import { locateWorkdir, type Site } from "../run/worktree/site.ts";
import { Worktree } from "../run/worktree/worktree.ts";
import { ENCLOSURES } from "../sandbox/enclosures.ts";
import { type RunFolder, runFolderAt } from "../store/run-folder.ts";
import type { Store } from "../store/store.ts";
import { UserError } from "../text/errors.ts";
import type { Move } from "./land.ts";

export interface Checking {
  /** The config as it is now, which has the values of `env`: those are never stored. */
  catalogFor(run: Run): Catalog;
  /** Told when a check begins. */
  announce?(run: Run): void;
}

/** Throws unless the move's result has passed the check of each of these changes. Checks that are alike are made once. */
export async function checkMerged(
  store: Store,
  move: Move,
  changes: Change[],
  { catalogFor, announce }: Checking,
  signal?: AbortSignal,
): Promise<void> {
  const treeOf = (commit: string): Promise<string | null> =>
    move.repository.ask(["rev-parse", "--verify", "--quiet", `${commit}^{tree}`]);
  const made = new Set<string>();
  for (const { run: id, publishedTip } of changes) {
    const run = recordOf(store, id);
    // Its check is only a guess, and failed on the base too.
    if (proofView(run).proof_summary?.startsWith(UNCHECKED)) continue;
    const isWhole = run.outcome === "success" && !flagsOf(run).some(({ kind }) => kind === "ignored_files");
    if (isWhole && publishedTip && (await treeOf(publishedTip)) === (await treeOf(move.result))) continue;

    const catalog = catalogFor(run);
    const harness = catalog.harnessFor(run);
    const plan = readPlan(store.runFolder(id)) ?? (harness && planFor(harness, inputOf(run), null));
    const likeness = JSON.stringify([{ ...plan?.harness, prompt: null }, plan?.input.params]);
    if (!plan?.harness.check || made.has(likeness)) continue;
    made.add(likeness);
    announce?.(run);
    const folder = runFolderAt(join(store.folder, "accept"));
    const assignment: Assignment = {
      // The time sets its processes and its Pod apart from the run's own.
      run: { ...run, startedAt: Date.now() },
      plan: { ...plan, continuation: null },
      env: harness?.env ?? {},
      settings: catalog.settings,
      record: unrecorded(signal),
      paths: Object.assign(Object.create(store), { runFolder: () => folder }),
      projects: () => catalog.projects,
      now: Date.now,
      emit() {},
    };
    const verdict = await checkOnce(assignment, store.runFolder(id), move);
    signal?.throwIfAborted();
    if (verdict.outcome === "success") continue;
    const what = changes.length > 1 ? `with runs ${changes.map(({ run }) => run).join(", ")} merged` : "with it merged";
    throw new UserError(
      `${move.into} ${verdict.reason === "check" ? "would not pass" : "could not be checked"} ${what}: ${verdict.message}. Its output is in ${folder.path}, and --no-check skips the check`,
    );
  }
}

/** The run has ended, and its record stays as it is. Only agents ask for the rest. */
const unrecorded = (signal?: AbortSignal): LiveRecord =>
  ({ report(_) {}, isOwned: () => true, stopRequest: () => (signal?.aborted ? "operator" : null) }) as LiveRecord;

async function checkOnce(assignment: Assignment, own: RunFolder, move: Move): Promise<Verdict> {
  const folder = assignment.paths.runFolder(assignment.run.id);
  // An accept that was killed has left its check running.
  await clearAway(assignment);
  await removeFolder(folder.path);
  const context = new RunContext(assignment, assignment.plan as Plan);
  try {
    makePrivateFolder(folder.path);
    writeFileSync(folder.answer, context.run.answer ?? "", { mode: PRIVATE_FILE });
    for (const file of ["answer", "event", "payload"] as const)
      if (statOf(own[file])) copyFileSync(own[file], folder[file]);
    await copyMemory(context);
    context.enclosure = await ENCLOSURES.open(context);
    const { verdict } = await runHelper(context, {
      key: "check",
      argv: context.harness.check ?? [],
      cwd: await setUp(context, move),
    });
    return context.enclosure?.judge?.(verdict) ?? verdict;
  } catch (error) {
    const verdict = verdictOnError(error, "spawn");
    return { ...verdict, message: context.environment.maskMessage(verdict.message ?? "") };
  } finally {
    await context.enclosure?.close?.();
    await clearAway(assignment);
  }
}

/** Makes a worktree that is on no branch, and returns the workdir's counterpart. */
async function setUp(context: RunContext, { into, onto, result }: Move): Promise<string> {
  const { harness, journal, tag, run, folder } = context;
  const git = setUpGit(context);
  const checkout = await locateWorkdir(git, harness.workdir);
  await journal.once("for", () => ({ run: { id: run.id, startedAt: run.startedAt }, runner: harness.runner }));
  const site = await journal.once(
    "site",
    (): Site => ({
      ...{ ...checkout, branch: "", start: result, target: into, earlierBase: onto },
      ...{ path: claimPath(null, join(folder.path, "worktree"), tag), owner: tag, sandboxed: Boolean(harness.sandbox) },
    }),
  );
  const tree = new Worktree(git, site, await journal.once("worktree", () => createWorktree(git, site)));
  await runSetup(context, tree.cwd);
  // This undoes a pull or a checkout by the set-up, after which some other tree would be checked.
  if (harness.worktree?.setup) await tree.takeBaseline();
  return tree.cwd;
}

/** Ends the processes, and removes the worktree and the Pod, of the check that the folder's journal tells of. */
async function clearAway(assignment: Assignment): Promise<void> {
  const folder = assignment.paths.runFolder(assignment.run.id);
  const memos = readJournal(folder)?.memos as { site?: Site; for: { run: Run; runner: Runner | null } } | undefined;
  if (!memos?.site) return;
  await endTagged(memos.site.owner);
  if (memos.for.runner) await ENCLOSURES.deletePod({ ...assignment, run: memos.for.run }, memos.for.runner);
  await removeWorktree(git, memos.site).catch(() => {});
  giveUpPath(memos.site);
  await removeFolder(folder.memory);
  rmSync(folder.journal);
}
