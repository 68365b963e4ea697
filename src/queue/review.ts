/** What the queue knows of the morning review: which branches wait, and when too many do. */

import type { OneShot } from "../config/model.ts";
import type { Continuation } from "../model/continuation.ts";
import { inputOf } from "../model/input.ts";
import type { Run } from "../model/run.ts";
import { type BranchRun, hasBranch } from "../store/runs.ts";
import type { Store } from "../store/store.ts";
import { UserError } from "../text/errors.ts";
import { plural } from "../text/words.ts";
import type { Refusal } from "./admit.ts";
import type { Snapshot, Transaction } from "./transaction.ts";

/** Puts the branch of a run that has just ended up for review, in place of those that it carries on. Returns the record. */
export function offerForReview({ store }: Transaction, run: Run): Run {
  if (!hasBranch(run)) return run;
  const attempts = run.outcome === "success" ? earlierAttempts(store, run) : [];
  const isReply = replyOf(run) !== undefined;
  for (const older of isReply || attempts.length > 0 ? store.runs.waiting() : []) {
    const isContinued = older.repository === run.repository && older.branch === run.branch;
    if (!isContinued && !attempts.includes(older.id)) continue;
    store.runs.update(older.id, { review: "superseded", goesWith: isContinued ? null : run.id });
    store.runs.passOnBranches(older.id, run.id);
  }
  return store.runs.update(run.id, { review: "waiting" });
}

function earlierAttempts(store: Store, run: Run): number[] {
  const earlier = run.retryOf === null ? undefined : store.runs.get(run.retryOf);
  return earlier ? [earlier.id, ...earlierAttempts(store, earlier)] : [];
}

/** The reply that is queued or running on this run's branch, if one is. */
export function replyUnderWay(store: Store, { harness, repository, branch }: BranchRun): Run | undefined {
  return [...store.runs.activeOf(harness), ...store.backlog.repliesOf(harness)].find((active) => {
    const continued = replyOf(active)?.branch;
    return continued?.repository === repository && continued.name === branch;
  });
}

/** Why the review keeps this firing from starting, if it does. */
export function refusalByReview({ store }: Snapshot, harness: OneShot, run: Run): Refusal | null {
  // A reply adds no branch, and its own cannot be decided until it has run.
  if (harness.maxUnreviewed === null || run.replyTo !== null || ["manual", "retry"].includes(run.trigger)) return null;
  // Branches that were cut short must not keep back the release that is to finish the work.
  const counts = ({ reason }: Run): boolean =>
    run.trigger !== "release" || (reason !== "usage_limit" && reason !== "needs_login");
  const waiting = store.runs.waiting().filter((each) => each.harness === harness.name && counts(each)).length;
  // Each run that is under way may leave a branch too. Of two that have started, the earlier goes on.
  const isAhead = (other: Run): boolean =>
    other.outcome === "running" && other.replyTo === null && (run.outcome === "queued" || other.id < run.id);
  const coming = store.runs.activeOf(harness.name).filter(isAhead).length;
  if (waiting + coming < harness.maxUnreviewed) return null;
  const more = coming > 0 ? `, and ${coming} under way` : "";
  return { reason: "unreviewed", message: `${plural(waiting, "run")} of it waiting for \`harness review\`${more}` };
}

/** The run, or its repository, is not in a state that allows what was asked. */
export class Refused extends UserError {}

export function recordOf(store: Store, id: number): Run {
  const run = store.runs.get(id);
  if (!run) throw new UserError(`there is no run ${id}. \`harness runs\` lists them`);
  return run;
}

export type Reply = { to: number; message: string } & Pick<
  Continuation,
  "agent" | "sessionId" | "answer" | "worktreePath" | "branch"
>;

export const replyOf = (run: Run): Reply | undefined => (inputOf(run) as { reply?: Reply }).reply;

export function continuationOf(run: Run): Continuation | null {
  const reply = replyOf(run);
  if (!reply) return null;
  const { to, message, ...earlier } = reply;
  const messages = [{ from: "user" as const, text: message }];
  return { ...earlier, from: to, why: "message", ending: null, messages, earlierMessages: [], ticks: null };
}
