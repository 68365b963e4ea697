import { messageOf } from "../text/errors.ts";
import { runHelper } from "./helper-step.ts";
import type { Job } from "./job.ts";
import { failure, RunEnded, type Verdict } from "./verdict.ts";
import { chooseSite, createWorktree, finishBranch, removeWorktree, Worktree } from "./worktree.ts";

/** Does `work` in a fresh worktree. Afterwards the folder is gone, and the branch is at the worktree's `tip`. */
export async function inWorktree(job: Job, work: (tree: Worktree) => Promise<Verdict>): Promise<Verdict> {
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

  const verdict = await prepare(job, tree)
    .then(() => work(tree))
    .catch((error) => {
      if (error instanceof RunEnded) return error.verdict;
      // Removing the folder now could destroy work that is in no commit.
      throw new RunEnded(failure("spawn", `${messageOf(error)}. The worktree is left at ${site.path}`));
    });

  const diffstat = await job.once("closed", async () => {
    await removeWorktree(site);
    return finishBranch(site, tree.tip);
  });
  Object.assign(job.findings, { branch: diffstat && site.branch, diffstat });
  return verdict;
}

async function prepare(job: Job, tree: Worktree): Promise<void> {
  const argv = job.harness.worktree?.setup;
  if (!argv) return;
  const { verdict } = await runHelper(job, { key: "worktree_setup", argv, cwd: tree.cwd });
  if (verdict.outcome !== "success") throw new RunEnded(verdict);
  tree.prepared = await job.once("prepared", () => tree.snapshot());
}
