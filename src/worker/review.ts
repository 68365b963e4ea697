/** serve's part in the morning review. */

import { fetchTargets } from "../changes/fetch-targets.ts";
import { refresh } from "../changes/refresh.ts";
import type { Run } from "../model/run.ts";
import { waitAtMost } from "../platform/wait.ts";
import type { Block } from "../queue/blocked.ts";
import { blockByReview } from "../queue/blocked.ts";
import { taskOf } from "../queue/lookup.ts";
import type { Verdict } from "../run/verdict.ts";
import type { Store } from "../store/store.ts";
import { SECOND } from "../text/duration.ts";
import type { Transactor } from "./transactor.ts";

/** When git takes longer than this, the branches that the store counts are taken to wait still. */
const LONGEST_LOOK = 5 * SECOND;

export const refreshBriefly = (store: Store, harness: string): Promise<void> =>
  waitAtMost(
    LONGEST_LOOK,
    refresh(store, { harness }).catch(() => {}),
  );

/**
 * The verdict of a run that `max_unreviewed` skips. The queue cannot decide that, since only git knows whether the
 * branches that the store counts still wait. Null at once for nearly every run, and it never rejects.
 */
export function skipForReview(transactor: Transactor, run: Run): Promise<Verdict | null> | null {
  const { store, definitions } = transactor;
  const harness = definitions.harnessFor(run);
  if (!harness || harness.maxUnreviewed === null) return null;
  const look = async (): Promise<Block | null> => {
    const task = taskOf(store, run);
    // The queue has already applied `max_unreviewed` to a task that waits when blocked.
    if (task.whenBlocked === "wait") return null;
    await refreshBriefly(store, run.harness);
    if (!blockByReview(transactor.snapshot(), harness, task)) return null;
    await fetchTargets(store, harness);
    await refreshBriefly(store, run.harness);
    return blockByReview(transactor.snapshot(), harness, task);
  };
  return look()
    .then((block): Verdict | null => block && { outcome: "skipped", ...block })
    .catch(() => null);
}
