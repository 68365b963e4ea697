import { setTimeout as sleep } from "node:timers/promises";
import type { Run } from "../../model/run.ts";
import { isInPod, liveStep } from "../../run/journal.ts";
import { isOwnerDead } from "../../store/owner.ts";
import type { Store } from "../../store/store.ts";
import { SECOND } from "../../text/duration.ts";
import { UserError } from "../../text/errors.ts";

const POLL_MS = 100;
/** Long enough for serve to be restarted under a run. */
const PATIENCE = 10 * SECOND;

/** How a firing came out, given its last record: a retry that was not let through leaves the failure standing. */
export function decisiveRun(store: Store, last: Run, passedOver: (skipped: Run) => void): Run {
  const attempt = last.outcome === "skipped" && last.retryOf !== null && store.runs.get(last.retryOf);
  if (attempt) passedOver(last);
  return attempt || last;
}

/** Calls `look` now and then until the run has ended, and once after. Returns its last record. */
export async function followRun(store: Store, run: Run, look: () => void): Promise<Run> {
  let latest = run;
  for (let abandonedMs = 0; ; await sleep(POLL_MS)) {
    latest = store.runs.current(run) ?? latest;
    look();
    if (latest.endedAt !== null) return latest;
    const isWatched = latest.owner === null || !isOwnerDead(latest.owner, store.folder);
    const step = isWatched ? undefined : liveStep(store.runFolder(run.id));
    // Only a watcher brings news from a Pod.
    abandonedMs = isWatched || (step && !isInPod(step)) ? 0 : abandonedMs + POLL_MS;
    if (abandonedMs > PATIENCE)
      throw new UserError(`nobody is watching run ${run.id}; \`harness serve\` will take it over`);
  }
}

/** Follows a run that another process carries out, and its retries. Returns the record that says how it came out. */
export async function followRetries(
  store: Store,
  first: Run,
  follow = (run: Run): Promise<Run> => followRun(store, run, () => {}),
  passedOver: (ended: Run) => void = () => {},
): Promise<Run> {
  const ended = await follow(first);
  const retry = store.runs.retryOf(ended);
  if (!retry) return decisiveRun(store, ended, passedOver);
  passedOver(ended);
  return followRetries(store, retry, follow, passedOver);
}
