/** The morning review. It works on the store and the repositories, so it needs no serve, and no sound config. */

import { accept, reject } from "../../changes/decide.ts";
import { type DiffOptions, diffOf } from "../../changes/diff.ts";
import { leftWorktrees } from "../../changes/left-worktrees.ts";
import type { Locations } from "../../config/locations.ts";
import { recordOf } from "../../queue/review.ts";
import { Store } from "../../store/store.ts";
import type { DecisionView } from "../../view/decision-view.ts";
import { type Diff, showControls } from "../../view/diff.ts";
import { type RunView, runView } from "../../view/run-view.ts";
import { recordedName } from "./history.ts";
import { refreshReview } from "./refresh-review.ts";

export interface Waiting {
  /** Oldest first. */
  runs: RunView[];
  /** The repositories that cannot be reached now. Their runs are listed as they were last seen. */
  unreachable: string[];
  /** Folders that belong to no live run. */
  leftWorktrees: string[];
}

/** The runs whose branches wait, of one harness or of all. */
export function listWaiting(locations: Locations, name?: string): Promise<Waiting> {
  return withStore(locations, async (store) => {
    const harness = name === undefined ? undefined : await recordedName(name, store, locations);
    const unreachable = await refreshReview(locations, store, { harness });
    const runs = store.runs.waiting().filter((run) => harness === undefined || run.harness === harness);
    return { runs: runs.map(runView), unreachable, leftWorktrees: leftWorktrees(store) };
  });
}

/** A run, with its review state up to date. */
export function readRun(locations: Locations, id: number): Promise<RunView> {
  return withRun(locations, id, async (store) => runView(recordOf(store, id)));
}

export function readRawDiff(locations: Locations, id: number, options?: DiffOptions): Promise<Diff> {
  return withRun(locations, id, (store) => diffOf(store, id, options));
}

/** The diff as text that is safe to show. */
export async function readDiff(locations: Locations, id: number): Promise<{ text: string; truncated: boolean }> {
  const { bytes, truncated } = await readRawDiff(locations, id);
  return { text: showControls(bytes.toString()), truncated };
}

export function acceptRun(locations: Locations, id: number, into?: string): Promise<DecisionView> {
  return withRun(locations, id, (store) => accept(store, id, into));
}

export function rejectRun(locations: Locations, id: number): Promise<DecisionView> {
  return withRun(locations, id, (store) => reject(store, id));
}

/** Brings the run's state up to date first, since its branch may have been merged or deleted by hand. */
function withRun<T>(locations: Locations, id: number, work: (store: Store) => Promise<T>): Promise<T> {
  return withStore(locations, async (store) => {
    await refreshReview(locations, store, { id });
    return work(store);
  });
}

function withStore<T>(locations: Locations, work: (store: Store) => Promise<T>): Promise<T> {
  const store = Store.peek(locations.state);
  return work(store).finally(() => store.close());
}
