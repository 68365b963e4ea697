import type { Change } from "../model/change.ts";
import type { Run } from "../model/run.ts";
import { endedRun, Refused, taskOf } from "../queue/lookup.ts";
import type { Store } from "../store/store.ts";

/** A run that has ended and left a branch. */
export function branchRun(store: Store, id: number): Run & Pick<Change, "branch" | "repository"> {
  const run = endedRun(store, id);
  const { branch, repository } = run;
  if (branch === null) {
    const isOpen = taskOf(store, run).state.is !== "closed";
    throw new Refused(
      `run ${id} left no branch${isOpen ? `. \`harness describe ${id}\` shows how its task stands` : ""}`,
    );
  }
  if (repository !== null) return { ...run, branch, repository };
  throw new Refused(`the branch of run ${id}, ${branch}, was not found in the repository of "${run.harness}"`);
}
