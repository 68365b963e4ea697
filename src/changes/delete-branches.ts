/** A decision is recorded first and its branches are deleted after, so whoever comes next finishes what a kill cut short. */

import { Repository } from "../git/repository.ts";
import { replyUnderWay } from "../queue/review.ts";
import type { BranchRun } from "../store/runs.ts";
import type { Store } from "../store/store.ts";
import { messageOf } from "../text/errors.ts";
import { wouldBeLost } from "./merged.ts";

/** Deletes the branches whose time has come. Returns, by run, why one is still there. */
export async function deleteDueBranches(store: Store): Promise<Map<number, string>> {
  const kept = new Map<number, string>();
  for (const run of store.runs.withBranchToDelete()) {
    try {
      const reason = await deleteBranch(store, run);
      if (reason) kept.set(run.id, reason);
      store.runs.update(run.id, { goesWith: null });
    } catch (error) {
      kept.set(run.id, `${messageOf(error)}. It will be tried again`);
    }
  }
  return kept;
}

/** Returns the reason for leaving a branch alone for good. */
async function deleteBranch(store: Store, run: BranchRun): Promise<string | undefined> {
  const repository = await Repository.open(run.repository);
  const head = repository.headOf(run.branch);
  if (head === undefined) return undefined;
  if (head !== run.tip) return "it has other commits now";
  if (run.review === "accepted" && (await wouldBeLost(repository, run))) return "its target no longer has its work";
  if (replyUnderWay(store, run)) return "a reply has begun on it";
  const heir = store.runs.waiting().find((each) => each.repository === run.repository && each.branch === run.branch);
  if (heir) return `run ${heir.id} has carried it on`;
  const checkout = await repository.checkoutOf(run.branch);
  if (checkout) return `it is checked out in ${checkout.path}`;
  await repository.git(["branch", "--delete", "--force", run.branch]).catch(async (error) => {
    // Another process may have been doing the same.
    if ((await Repository.open(run.repository)).headOf(run.branch)) throw error;
  });
  return undefined;
}
