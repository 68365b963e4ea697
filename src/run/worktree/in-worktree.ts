import { statOf } from "../../platform/files.ts";
import { messageOf, SetUpError } from "../../text/errors.ts";
import type { RunContext } from "../context.ts";
import { didWork } from "../journal.ts";
import { runHelper } from "../step/helper.ts";
import { failure, RunEnded, type Verdict } from "../verdict.ts";
import { diffstatOf, finishBranch, freeBranch, type Kept, moveBranch } from "./branch.ts";
import { chooseSite } from "./choose-site.ts";
import { createWorktree, giveUpPath, removeWorktree } from "./folder.ts";
import { endEarlierGit, savingGit, setUpGit } from "./git.ts";
import { commitMessage } from "./message.ts";
import { removePrivateRepository } from "./private-repository.ts";
import { resolveCommit } from "./refs.ts";
import { remarksOn, workElsewhere } from "./remarks.ts";
import type { Site } from "./site.ts";
import { Worktree } from "./worktree.ts";

type Work = (tree: Worktree) => Promise<Verdict>;

/** Looks at the branch once the work has ended, however that was. Returns the verdict that the run then has. */
export type Inspect = (context: RunContext, tree: Worktree, ending: Verdict) => Promise<Verdict>;

/** What is known when the work in a worktree is over. */
type WorkDone = Kept & { verdict: Verdict; findings: RunContext["findings"] };

/** Does `work` in a fresh worktree. Afterwards the folder is gone, and the branch is at the worktree's `tip`. */
export async function inWorktree(context: RunContext, inspect: Inspect, work: Work): Promise<Verdict> {
  await endEarlierGit(context);
  const site = await context.journal.once("site", () => chooseSite(setUpGit(context), context));
  try {
    return await atSite(context, site, inspect, work);
  } finally {
    context.requireOwnership();
    giveUpPath(site);
  }
}

async function atSite(context: RunContext, site: Site, inspect: Inspect, work: Work): Promise<Verdict> {
  const { journal } = context;
  const place = { repository: site.repository, worktreePath: site.path, target: site.target };
  context.report(place);
  const gitFolder = await journal.once("worktree", () => create(context, site));
  context.report({ branch: site.branch });
  const tree = new Worktree(savingGit(context), site, gitFolder);

  // Written down before the folder goes, since whoever adopts the run could not work it out again without one.
  const done = await journal
    .once("ended", () => toEnd(context, tree, gitFolder, inspect, work))
    .catch(async (error) => {
      const remarks = await reportAsItStands(context, tree).catch(() => []);
      // Removing the folder now could destroy work that is in no commit.
      const left = statOf(site.path) ? `. The worktree is left at ${site.path}` : "";
      const verdict = withRemarks(failure("spawn", `${messageOf(error)}${left}`), remarks);
      throw new RunEnded(await inspect(context, tree, verdict).catch(() => verdict));
    });
  Object.assign(context.findings, done.findings, place);
  return withRemarks(done.verdict, await clearUp(context, site, done));
}

async function create(context: RunContext, site: Site): Promise<string> {
  const saving = savingGit(context);
  return createWorktree(setUpGit(context), site).catch(async (error) => {
    context.requireOwnership();
    await removeWorktree(saving, site);
    if (!site.earlierBase) await moveBranch(saving, site, null).catch(() => {});
    // A checkout that fills the disk only names the file that it could not write.
    throw /unable to write|out of diskspace/.test(messageOf(error)) ? new SetUpError(messageOf(error)) : error;
  });
}

async function toEnd(
  context: RunContext,
  tree: Worktree,
  gitFolder: string,
  inspect: Inspect,
  work: Work,
): Promise<WorkDone> {
  const { harness, journal, environment } = context;
  const { merge } = tree.site;
  const ending = await orVerdict(async () => {
    await runSetup(context, tree.cwd);
    tree.baseline = await journal.once("baseline", () =>
      new Worktree(setUpGit(context), tree.site, gitFolder).takeBaseline(),
    );
    tree.tip = tree.baseline.head;
    await tree.moveBase();
    context.report({ base: tree.base });
    if (merge) await journal.once("merge", () => tree.beginMerge(merge));
    return work(tree).catch((error) => keepUnfinished(context, tree, error));
  });
  // A merge that no agent got to see would only put its markers on the branch.
  if (merge && !journal.steps.some(didWork)) tree.tip = tree.site.start;
  await tree.moveBase();
  // Before the proof, which has the worktree forget where its HEAD has been.
  const { remarks, usedBranch } = await journal.once("remarks", async () => ({
    remarks: [...(await remarksOn(tree, Boolean(harness.worktree?.setup))), ...(await workElsewhere(context, tree))],
    usedBranch: await tree.usedBranch(),
  }));
  const verdict = withRemarks(await inspect(context, tree, ending), remarks);
  return {
    verdict: { ...verdict, message: verdict.message && environment.maskMessage(verdict.message) },
    base: tree.base,
    tip: tree.tip,
    usedBranch,
    findings: context.findings,
  };
}

const orVerdict = (work: () => Promise<Verdict>): Promise<Verdict> =>
  work().catch((error) => {
    if (error instanceof RunEnded) return error.verdict;
    throw error;
  });

export async function runSetup(context: RunContext, cwd: string): Promise<void> {
  const argv = context.harness.worktree?.setup;
  if (!argv) return;
  const { verdict } = await runHelper(context, { key: "worktree_setup", argv, cwd });
  if (verdict.outcome !== "success") throw new RunEnded(verdict);
}

/** A run can end between an agent's work and its commit, as when the next agent cannot start. A loop sees to its own. */
async function keepUnfinished(context: RunContext, tree: Worktree, error: unknown): Promise<never> {
  const { harness, journal } = context;
  const isUncommitted = !harness.loop && tree.tip === tree.baseline.head && !journal.step("check");
  if (error instanceof RunEnded && isUncommitted) tree.tip = await tree.commitAll(commitMessage(context, ""));
  throw error;
}

/** For a worktree that is left: puts in the findings whatever has reached its branch. Returns what there is to say of that. */
async function reportAsItStands(context: RunContext, tree: Worktree): Promise<string[]> {
  const { site, base } = tree;
  const git = savingGit(context);
  await tree.mendBranch();
  tree.tip = (await resolveCommit(git, site.repository, `refs/heads/${site.branch}`)) ?? base;
  const diffstat = await diffstatOf(git, site, base, tree.tip);
  Object.assign(context.findings, { base, branch: diffstat && site.branch, tip: diffstat && tree.tip, diffstat });
  return remarksOn(tree, Boolean(context.harness.worktree?.setup));
}

/** Puts the work on its branch and in the findings, and removes the folder. Returns what there is to say of that. */
async function clearUp(context: RunContext, site: Site, kept: Kept): Promise<string[]> {
  const { harness, run, journal, findings } = context;
  const git = savingGit(context);
  const finished = await journal.once("branch", () =>
    finishBranch(git, site, kept, (taken) => freeBranch(harness.name, run.id, taken)),
  );
  Object.assign(findings, { base: kept.base, tip: finished && kept.tip, branch: null, diffstat: null }, finished);

  const remarks: string[] = [];
  if (finished && finished.branch !== site.branch)
    remarks.push(`The work is on ${finished.branch}, since ${site.branch} was checked out or moved during the run`);
  await removeWorktree(git, site).catch((error) =>
    remarks.push(`The worktree could not be removed: ${messageOf(error)}`),
  );
  if (site.sandboxed) await removePrivateRepository(context);
  return remarks;
}

function withRemarks(verdict: Verdict, remarks: string[]): Verdict {
  return remarks.length > 0
    ? { ...verdict, message: [verdict.message, ...remarks].filter(Boolean).join(". ") }
    : verdict;
}
