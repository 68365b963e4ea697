/** The pull request and `on_success`: as the last steps of a good run, or as the only ones of a run that `harness publish` asked for. */
import { copyFileSync, writeFileSync } from "node:fs";
import { PRIVATE_FILE, statOf } from "../platform/files.ts";
import type { RunContext } from "./context.ts";
import { checkMemory } from "./memory.ts";
import { runHelper } from "./step/helper.ts";
import { expandCommand } from "./values.ts";
import { failure, LOST, SUCCESS, type Verdict } from "./verdict.ts";
import { setUpGit } from "./worktree/git.ts";
import { resolveCommit } from "./worktree/refs.ts";

/** Whether a run that succeeds with its branch at `tip` has something to publish. */
export const willPublish = ({ harness, continuation }: RunContext, tip: string | null | undefined): boolean =>
  (harness.onSuccess !== null || harness.pullRequest) &&
  (!harness.worktree || (!!tip && tip !== continuation?.branch?.publishedTip));

export async function publish(context: RunContext): Promise<Verdict> {
  const { harness, findings } = context;
  if (!willPublish(context, findings.tip)) return SUCCESS;
  context.report({ owesPublishing: 1 });
  // If the memory could not be kept after publishing, the next run would publish the same work again.
  await checkMemory(context);
  const opened = harness.pullRequest ? await (await import("./pull-request.ts")).publishPull(context) : SUCCESS;
  const verdict =
    harness.onSuccess && opened.outcome === "success" ? await onSuccess(context, harness.onSuccess) : opened;
  if (verdict.outcome === "success") context.report({ owesPublishing: 0 });
  return verdict;
}

/** `on_success` runs in `workdir`, once the branch is in place, and starts at most once. */
async function onSuccess(context: RunContext, command: string[]): Promise<Verdict> {
  // After a power cut the command may have run though the journal does not say so.
  if (context.outlivedBoot && !context.journal.step("on_success")) return LOST;
  const argv = expandCommand(context, "on_success", command);
  return (await runHelper(context, { key: "on_success", argv, cwd: context.harness.workdir })).verdict;
}

/** The run's record came with the branch and the answer of the run whose publishing was kept back. */
export async function publishEarlier(context: RunContext): Promise<Verdict> {
  const { run, folder, paths, journal } = context;
  const { repository, branch, tip, model } = run;
  Object.assign(context.findings, { branch, tip, model });
  const isAsChecked = await journal.once("as-checked", async () => {
    const answer = paths.runFolder(run.retryOf ?? 0).answer;
    if (statOf(answer)) copyFileSync(answer, folder.answer);
    else writeFileSync(folder.answer, run.answer ?? "", { mode: PRIVATE_FILE });
    return (
      !repository || !branch || (await resolveCommit(setUpGit(context), repository, `refs/heads/${branch}`)) === tip
    );
  });
  if (isAsChecked) return publish(context);
  return failure("on_success", `${branch} has moved since it was checked. A reply has it checked and published`);
}
