import type { Run } from "../store/run.ts";
import { type BranchRun, hasBranch } from "../store/runs.ts";
import type { Store } from "../store/store.ts";
import { UserError } from "../text/errors.ts";

/** The run, or its repository, is not in a state that allows what was asked. */
export class Refused extends UserError {}

export function recordOf(store: Store, id: number): Run {
  const run = store.runs.get(id);
  if (!run) throw new UserError(`there is no run ${id}. \`harness runs\` lists them`);
  return run;
}

/** The record of a run that has ended and left a branch. */
export function branchRun(store: Store, id: number): BranchRun {
  const run = recordOf(store, id);
  if (run.endedAt === null) throw new Refused(`run ${id} is still ${run.outcome}`);
  if (hasBranch(run)) return run;
  if (run.branch === null) throw new Refused(`run ${id} left no branch`);
  throw new Refused(`the branch of run ${id}, ${run.branch}, was not found in the repository of "${run.harness}"`);
}
