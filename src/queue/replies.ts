/** Firings that start from an earlier run: a reply to it, and running it again. */

import type { AgentKind } from "../agents/kinds.ts";
import { advice } from "../alerts/raise.ts";
import type { OneShot } from "../config/model.ts";
import { inputOf } from "../model/input.ts";
import type { Run } from "../model/run.ts";
import { hasBranch } from "../store/runs.ts";
import type { Store } from "../store/store.ts";
import { UsageError } from "../text/errors.ts";
import { inputFor } from "./commands.ts";
import { Refused, type Reply, recordOf, replyOf, replyUnderWay } from "./review.ts";
import { submit } from "./submit.ts";
import type { Transaction } from "./transaction.ts";

/** The harness that made a run, as the config has it now. Throws when it cannot run again. */
export function harnessOfRun(store: Store, id: number, harnessOf: (name: string) => OneShot | undefined): OneShot {
  const name = recordOf(store, id).harness;
  const harness = harnessOf(name);
  if (!harness) throw new UsageError(`run ${id} was of "${name}", which is no longer a one-shot in the config`);
  if (harness.error !== null) throw new UsageError(`"${name}" cannot run: ${harness.error}`);
  return harness;
}

/** Queues a message to the agent of run `id`. It waits for a place among the harness's runs. Throws when it cannot be answered. */
export function reply(tx: Transaction, harness: OneShot, id: number, message: string): Run {
  const earlier = endedRun(tx, id);
  if (message.trim() === "" || message.includes("\0")) throw new UsageError("the message is blank, or is not text");
  if (harness.prompt === null) throw new UsageError(`"${harness.name}" takes no prompt, so it cannot take a reply`);
  if (earlier.promptSha256 === null) throw new Refused(`run ${id} started no agent, so there is nobody to reply to`);
  if (earlier.review === "superseded")
    throw new Refused(`a later run has carried on from run ${id}. \`${advice("review")}\` shows which to reply to`);
  const { agent, model, sessionId, answer, worktreePath } = earlier;
  return submitReply(tx, harness, earlier, {
    ...{ to: id, message, sessionId, answer, worktreePath },
    agent: agent === null ? null : { kind: agent as AgentKind, model },
  });
}

/** Queues a run by hand with the input of run `id`. */
export function rerun(tx: Transaction, harness: OneShot, id: number): Run {
  const earlier = endedRun(tx, id);
  const [reply, { params }] = [replyOf(earlier), inputOf(earlier)];
  const { input, payloadId } = earlier;
  if (!reply) {
    if (payloadId !== null && !tx.store.payloads.get(payloadId))
      throw new Refused(`the payload of run ${id} is no longer kept; see keep_runs`);
    inputFor(harness, { params });
    return submit(tx, harness, { trigger: "manual", input, payloadId });
  }
  // The branch may have moved on since, under a later run.
  const isSameBranch = (run: Run): boolean => run.branch === earlier.branch && run.repository === earlier.repository;
  const holder = tx.store.runs.waiting().find(isSameBranch) ?? tx.store.runs.get(reply.to) ?? earlier;
  return submitReply(tx, harness, holder, reply);
}

function endedRun({ store }: Transaction, id: number): Run {
  const run = recordOf(store, id);
  if (run.endedAt === null) throw new Refused(`run ${id} is still ${run.outcome}`);
  return run;
}

/** `holder` is the run whose branch, if it still waits, is continued. */
function submitReply(tx: Transaction, harness: OneShot, holder: Run, reply: Omit<Reply, "branch">): Run {
  const underWay =
    tx.store.runs.activeOf(harness.name).find((run) => run.replyTo === holder.id) ??
    (hasBranch(holder) && replyUnderWay(tx.store, holder));
  if (underWay) throw new Refused(`run ${underWay.id}, a reply to run ${holder.id}, is still ${underWay.outcome}`);
  const { branch: name, repository, base, target, tip } = holder;
  const waits = holder.review === "waiting" && name !== null;
  if (waits && !harness.worktree)
    throw new Refused(`"${harness.name}" no longer has a worktree, so it cannot continue the branch ${name}`);
  const publishedTip = holder.outcome === "success" ? tip : (replyOf(holder)?.branch?.publishedTip ?? null);
  const branch = waits && repository && base ? { name, repository, base, target, publishedTip } : null;
  const input = JSON.stringify({ ...inputOf(holder), reply: { ...reply, branch } });
  return submit(tx, harness, { trigger: "reply", replyTo: holder.id, input, payloadId: holder.payloadId }, []);
}
