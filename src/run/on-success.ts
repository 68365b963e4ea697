import { expand, type Values } from "../prompt/placeholders.ts";
import { messageOf } from "../text/errors.ts";
import { localDay, rfc3339 } from "../text/time.ts";
import type { RunContext } from "./context.ts";
import { runHelper } from "./step/helper.ts";
import { failure, LOST, SUCCESS, type Verdict } from "./verdict.ts";

/** The last step of a good run. It runs in `workdir`, once the branch is in place, and starts at most once. */
export async function runOnSuccess(context: RunContext, template: string[]): Promise<Verdict> {
  const { harness, findings, input, journal } = context;
  const hasNewWork = findings.branch && findings.tip !== input.reply?.branch?.publishedTip;
  if (harness.worktree && !hasNewWork) return SUCCESS;
  // After a power cut it may have run though the journal does not say so.
  if (context.outlivedBoot && !journal.step("on_success")) return LOST;

  let argv: string[];
  try {
    const values = placeholderValues(context);
    argv = template.map((word) => expand(word, values));
  } catch (error) {
    return failure("prompt", `on_success: ${messageOf(error)}`);
  }
  return (await runHelper(context, { key: "on_success", argv, cwd: harness.workdir })).verdict;
}

function placeholderValues({ harness, run, findings, folder }: RunContext): Values {
  return {
    model: findings.model ?? null,
    "harness.name": harness.name,
    "harness.workdir": harness.workdir,
    "run.id": String(run.id),
    "run.trigger": run.trigger,
    "run.started_at": rfc3339(run.startedAt),
    "run.date": run.startedAt === null ? null : localDay(run.startedAt),
    "run.branch": findings.branch ?? null,
    "run.answer_file": folder.answer,
  };
}
