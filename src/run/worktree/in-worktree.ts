import { statOf } from "../../platform/files.ts";
import { messageOf } from "../../text/errors.ts";
import type { Job } from "../context.ts";
import { runHelper } from "../step/helper.ts";
import { failure, RunEnded, type Verdict } from "../verdict.ts";
import { chooseSite, createWorktree, finishBranch, removeWorktree } from "./site.ts";
import { Worktree } from "./worktree.ts";

type Work = (tree: Worktree) => Promise<Verdict>;

interface Ending {
  verdict: Verdict;
  tip: string;
  findings: Job["findings"];
}

/** Does `work` in a fresh worktree. Afterwards the folder is gone, and the branch is at the worktree's `tip`. */
export async function inWorktree(job: Job, work: Work): Promise<Verdict> {
  const { harness, run } = job;
  const site = await job.once("site", () =>
    chooseSite(harness.workdir, job.store.worktreeOf(run.id), harness.name, run.id),
  );
  const gitFolder = await job.once("worktree", () =>
    createWorktree(site).catch(async (error) => {
      await removeWorktree(site);
      await finishBranch(site, site.base).catch(() => {});
      throw error;
    }),
  );
  job.publish({ branch: site.branch });
  const tree = new Worktree(site, gitFolder);

  // Written down before the folder goes, since whoever adopts the run could not work it out again without one.
  const { verdict, tip, findings } = await job
    .once("ended", () => toEnding(job, tree, work))
    .catch((error) => {
      // Removing the folder now could destroy work that is in no commit.
      const left = statOf(site.path) ? `. The worktree is left at ${site.path}` : "";
      throw new RunEnded(failure("spawn", `${messageOf(error)}${left}`));
    });

  const diffstat = await job.once("branch", () => finishBranch(site, tip));
  Object.assign(job.findings, findings, { branch: diffstat && site.branch, diffstat });
  try {
    await removeWorktree(site);
    return verdict;
  } catch (error) {
    const leftover = `The worktree could not be removed: ${messageOf(error)}`;
    return { ...verdict, message: verdict.message ? `${verdict.message}. ${leftover}` : leftover };
  }
}

async function toEnding(job: Job, tree: Worktree, work: Work): Promise<Ending> {
  const verdict = await prepare(job, tree)
    .then(() => work(tree))
    .catch((error) => {
      if (error instanceof RunEnded) return error.verdict;
      throw error;
    });
  const message = verdict.message && job.maskMessage(verdict.message);
  return { verdict: { ...verdict, message }, tip: tree.tip, findings: job.findings };
}

async function prepare(job: Job, tree: Worktree): Promise<void> {
  const argv = job.harness.worktree?.setup;
  if (argv) {
    const { verdict } = await runHelper(job, { key: "worktree_setup", argv, cwd: tree.cwd });
    if (verdict.outcome !== "success") throw new RunEnded(verdict);
  }
  tree.baseline = await job.once("baseline", () => tree.takeBaseline());
}
