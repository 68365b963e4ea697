import type { RunContext } from "./context.ts";
import { checkMemory } from "./memory.ts";
import { runHelper } from "./step/helper.ts";
import { commandOf } from "./values.ts";
import { LOST, SUCCESS, type Verdict } from "./verdict.ts";

/** The last step of a good run. It runs in `workdir`, once the branch is in place, and starts at most once. */
export async function runOnSuccess(context: RunContext, template: string[]): Promise<Verdict> {
  const { harness, findings, continuation, journal } = context;
  const hasNewWork = findings.branch && findings.tip !== continuation?.branch?.publishedTip;
  if (harness.worktree && !hasNewWork) return SUCCESS;
  // After a power cut it may have run though the journal does not say so.
  if (context.outlivedBoot && !journal.step("on_success")) return LOST;

  // Work that cannot be remembered would be published again by the next run.
  await checkMemory(context);
  const argv = commandOf(context, "on_success", template);
  return (await runHelper(context, { key: "on_success", argv, cwd: harness.workdir })).verdict;
}
