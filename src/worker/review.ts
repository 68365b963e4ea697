/** serve's part in the morning review. The review's own code is loaded only when it is first needed. */

import { setTimeout as sleep } from "node:timers/promises";
import type { Scope } from "../changes/refresh.ts";
import type { Run } from "../model/run.ts";
import { refusalByReview } from "../queue/review.ts";
import type { Verdict } from "../run/verdict.ts";
import { SECOND } from "../text/duration.ts";
import type { Transactor } from "./transactor.ts";

/** When git takes longer than this, the branches that the store counts are taken to wait still. */
const LONGEST_LOOK = 5 * SECOND;

/** Has the store catch up with the branches that were merged or deleted by hand. */
export async function refreshReview({ store, definitions }: Transactor, scope?: Scope): Promise<void> {
  const { refresh } = await import("../changes/refresh.ts");
  await refresh(store, (harness) => definitions.oneShot(harness)?.workdir, scope);
}

/**
 * The verdict of a run that `max_unreviewed` skips. The queue cannot decide that, since only git knows whether the
 * branches that the store counts still wait. Null at once for nearly every run, and it never rejects.
 */
export function skipForReview(transactor: Transactor, run: Run): Promise<Verdict | null> | null {
  const harness = transactor.definitions.oneShot(run.harness);
  // An event is not skipped: it has already waited until the review let it through.
  if (run.place !== null || !harness || harness.maxUnreviewed === null) return null;
  const looked = refreshReview(transactor, { harness: run.harness });
  return Promise.race([looked, sleep(LONGEST_LOOK, undefined, { ref: false })])
    .then(() => refusalByReview(transactor.snapshot(), harness, run))
    .then((refusal): Verdict | null => refusal && { outcome: "skipped", ...refusal })
    .catch(() => null);
}
