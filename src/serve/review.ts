/** serve's part in the morning review. The review's own code is loaded only when it is first needed. */
import { refusalByReview } from "../queue/review.ts";
import type { Scope } from "../review/refresh.ts";
import type { Assignment, RunReport } from "../run/assignment.ts";
import type { Transactor } from "./transactor.ts";

/** Has the store catch up with the branches that were merged or deleted by hand. */
export async function refreshReview({ store, definitions }: Transactor, scope?: Scope): Promise<void> {
  const { refresh } = await import("../review/refresh.ts");
  await refresh(store, (harness) => definitions.oneShot(harness)?.workdir, scope);
}

/**
 * Carries out a run, unless `max_unreviewed` skips it. The queue cannot decide that, since only git knows whether the
 * branches that the store counts still wait. It never rejects.
 */
export function executeUnlessUnreviewed(transactor: Transactor, assignment: Assignment): Promise<RunReport> {
  const { run, plan } = assignment;
  const harness = transactor.definitions.oneShot(run.harness);
  // An event is not skipped: it has already waited until the review let it through.
  if (!plan || run.place !== null || !harness || harness.maxUnreviewed === null)
    return transactor.host.execute(assignment);
  return refreshReview(transactor, { harness: run.harness })
    .then(() => refusalByReview(transactor.snapshot(), harness, run.trigger))
    .catch(() => null)
    .then((refusal) =>
      refusal ? { verdict: { outcome: "skipped", ...refusal } } : transactor.host.execute(assignment),
    );
}
