/** A decision is recorded first and its branches are deleted after, so whoever comes next finishes what a kill cut short. */

import { Repository } from "../git/repository.ts";
import type { Change } from "../model/change.ts";
import { runUnderWay } from "../queue/close.ts";
import type { Store } from "../store/store.ts";
import { messageOf } from "../text/errors.ts";
import { isInTarget } from "./merged.ts";

/** Deletes the branches whose time has come. Returns, by run, why one is still there. */
export async function deleteDueBranches(store: Store): Promise<Map<number, string>> {
  const kept = new Map<number, string>();
  for (const change of store.changes.dueForDeletion()) {
    try {
      const reason = await deleteBranch(store, change, change.decision === "rejected");
      if (reason) kept.set(change.run, reason);
      store.changes.markCleared(change.id);
    } catch (error) {
      kept.set(change.run, `${messageOf(error)}. It will be tried again`);
    }
  }
  return kept;
}

/** Returns the reason for leaving a branch alone for good. */
async function deleteBranch(store: Store, change: Change, isRejected: boolean): Promise<string | undefined> {
  const repository = await Repository.open(change.repository);
  const head = repository.headOf(change.branch);
  if (head === undefined) return undefined;
  if (head !== change.tip) return "it has other commits now";
  if (!isRejected && !(await isInTarget(repository, change, head))) return "its target does not have its work";
  if (runUnderWay(store, change.task)?.branch === change.branch) return "a reply has begun on it";
  const checkout = await repository.checkoutOf(change.branch);
  if (checkout) return `it is checked out in ${checkout.path}`;
  await repository.git(["branch", "--delete", "--force", change.branch]).catch(async (error) => {
    // Another process may have been doing the same.
    if ((await Repository.open(change.repository)).headOf(change.branch)) throw error;
  });
  return undefined;
}
