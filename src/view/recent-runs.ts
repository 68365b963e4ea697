import type { Run } from "../model/run.ts";
import type { RunFilter } from "../store/runs.ts";
import type { Store } from "../store/store.ts";

/** The part of a full listing that the events that wait may take. */
const WAITING_SHARE = 1 / 4;

export interface RecentRuns {
  /** Newest first. */
  runs: Run[];
  /** Whether the limit has left out older records, and whether it has left out events that wait. */
  hasOlder: boolean;
  hasMoreWaiting: boolean;
}

/** The history for a listing. Thousands of events may wait, so only the first in line stand among what has run. */
export function recentRuns(store: Store, filter: RunFilter): RecentRuns {
  const { limit, outcome } = filter;
  const history = store.runs.list({ ...filter, limit: limit + 1, withoutLines: outcome === undefined });
  const lined = outcome === undefined ? frontOfLines(store, filter) : [];
  const waiting = lined.slice(0, Math.max(Math.floor(limit * WAITING_SHARE), limit - history.length));
  const rest = history.slice(0, limit - waiting.length);
  return {
    runs: [...waiting, ...rest].sort((a, b) => b.id - a.id),
    hasOlder: history.length > rest.length,
    hasMoreWaiting: lined.length > waiting.length,
  };
}

function frontOfLines({ tasks }: Store, { harness, since = 0, limit }: RunFilter): Run[] {
  const names = tasks.harnessesWithLines().filter((name) => name === (harness ?? name));
  const lines = names.flatMap((name) => tasks.line(name, limit + 1));
  lines.sort((a, b) => (a.place ?? 0) - (b.place ?? 0));
  const aside = [...tasks.later(), ...tasks.parked()].filter((task) => task.harness === (harness ?? task.harness));
  return [...lines, ...aside].map((task) => task.run).filter((run) => run.changedAt >= since);
}
