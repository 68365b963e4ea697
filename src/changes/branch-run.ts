import { Refused, recordOf } from "../queue/review.ts";
import { type BranchRun, hasBranch } from "../store/runs.ts";
import type { Store } from "../store/store.ts";

/** The record of a run that has ended and left a branch. */
export function branchRun(store: Store, id: number): BranchRun {
  const run = recordOf(store, id);
  if (run.endedAt === null) throw new Refused(`run ${id} is still ${run.outcome}`);
  if (hasBranch(run)) return run;
  if (run.branch === null) throw new Refused(`run ${id} left no branch`);
  throw new Refused(`the branch of run ${id}, ${run.branch}, was not found in the repository of "${run.harness}"`);
}
