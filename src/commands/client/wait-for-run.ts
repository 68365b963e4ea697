import type { Run } from "../../model/run.ts";
import type { Activity } from "../../run/activity.ts";
import { Store } from "../../store/store.ts";
import type { RunView } from "../../view/run-view.ts";
import { RunLog } from "../logs/run-log.ts";
import { decisiveRun, followRun } from "./follow.ts";

export interface RunListener {
  onActivity(activity: Activity): void;
  /** Is given each attempt that ended and will be tried again, and a retry that was skipped. */
  passedOver(ended: Run): void;
}

/** Follows a run that serve carries out, and its retries. Returns the record that says how it came out. */
export async function waitForRun(stateFolder: string, started: RunView, listener: RunListener): Promise<Run> {
  const store = Store.open(stateFolder);
  for (let run = store.runs.current(started) as Run; ; ) {
    const log = new RunLog(store, run);
    const ended = await followRun(store, run, () => {
      for (const activity of log.readActivity()) listener.onActivity(activity);
    });
    const retry = store.runs.retryOf(ended);
    if (!retry) return decisiveRun(store, ended, listener.passedOver);
    listener.passedOver(ended);
    run = retry;
  }
}
