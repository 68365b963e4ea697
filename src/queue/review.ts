/** What the queue knows of the morning review: which branches wait, and when too many do. */
import type { OneShot } from "../config/model.ts";
import type { Run, Trigger } from "../store/run.ts";
import { plural } from "../text/words.ts";
import type { Refusal } from "./admit.ts";
import type { Transaction } from "./transaction.ts";

/** Puts the branch of a run that has just ended up for review. Returns the record as it then is. */
export function offerForReview({ store }: Transaction, run: Run): Run {
  return run.branch === null ? run : store.runs.update(run.id, { review: "waiting" });
}

/** Why the review keeps this firing from starting, if it does. */
export function refusalByReview({ store }: Transaction, harness: OneShot, trigger: Trigger): Refusal | null {
  if (harness.maxUnreviewed === null || ["manual", "reply", "retry"].includes(trigger)) return null;
  const waiting = store.runs.waiting().filter((run) => run.harness === harness.name).length;
  if (waiting < harness.maxUnreviewed) return null;
  return { reason: "unreviewed", message: `${plural(waiting, "run")} of it waiting for \`harness review\`` };
}
