import { statOf } from "../../platform/files.ts";
import { messageOf } from "../../text/errors.ts";
import type { RunContext } from "../context.ts";
import { runHelper } from "../step/helper.ts";
import { failure, RunEnded, type Verdict } from "../verdict.ts";
import { endEarlierGit, savingGit, setUpGit } from "./git.ts";
import { chooseSite, createWorktree, finishBranch, removeWorktree } from "./site.ts";
import { Worktree } from "./worktree.ts";

type Work = (tree: Worktree) => Promise<Verdict>;

/** What is known when the work in a worktree is over. */
interface WorkDone {
  verdict: Verdict;
  tip: string;
  findings: RunContext["findings"];
}

/** Does `work` in a fresh worktree. Afterwards the folder is gone, and the branch is at the worktree's `tip`. */
export async function inWorktree(context: RunContext, work: Work): Promise<Verdict> {
  const { harness, run, journal, paths } = context;
  const [setUp, saving] = [setUpGit(context), savingGit(context)];
  await endEarlierGit(context);
  const site = await journal.once("site", () =>
    chooseSite(setUp, harness.workdir, paths.worktreeOf(run.id), harness.name, run.id),
  );
  const gitFolder = await journal.once("worktree", () =>
    createWorktree(setUp, site).catch(async (error) => {
      context.requireOwnership();
      await removeWorktree(saving, site);
      await finishBranch(saving, site, site.base).catch(() => {});
      throw error;
    }),
  );
  context.publish({ branch: site.branch });
  const tree = new Worktree(saving, site, gitFolder);
  const prepareAndWork = async (): Promise<Verdict> => {
    await runSetup(context, tree.cwd);
    tree.baseline = await journal.once("baseline", () => new Worktree(setUp, site, gitFolder).takeBaseline());
    return work(tree);
  };

  // Written down before the folder goes, since whoever adopts the run could not work it out again without one.
  const { verdict, tip, findings } = await journal
    .once("ended", () => toEnd(context, tree, prepareAndWork))
    .catch((error) => {
      // Removing the folder now could destroy work that is in no commit.
      const left = statOf(site.path) ? `. The worktree is left at ${site.path}` : "";
      throw new RunEnded(failure("spawn", `${messageOf(error)}${left}`));
    });

  const diffstat = await journal.once("branch", () => finishBranch(saving, site, tip));
  Object.assign(context.findings, findings, { branch: diffstat && site.branch, diffstat });
  try {
    await removeWorktree(saving, site);
    return verdict;
  } catch (error) {
    const leftover = `The worktree could not be removed: ${messageOf(error)}`;
    return { ...verdict, message: verdict.message ? `${verdict.message}. ${leftover}` : leftover };
  }
}

async function toEnd(context: RunContext, tree: Worktree, work: () => Promise<Verdict>): Promise<WorkDone> {
  const verdict = await work().catch((error) => {
    if (error instanceof RunEnded) return error.verdict;
    throw error;
  });
  const message = verdict.message && context.environment.maskMessage(verdict.message);
  return { verdict: { ...verdict, message }, tip: tree.tip, findings: context.findings };
}

async function runSetup(context: RunContext, cwd: string): Promise<void> {
  const argv = context.harness.worktree?.setup;
  if (!argv) return;
  const { verdict } = await runHelper(context, { key: "worktree_setup", argv, cwd });
  if (verdict.outcome !== "success") throw new RunEnded(verdict);
}
