import type { OneShot } from "../config/model.ts";
import type { Task } from "../model/task.ts";
import { hasInput } from "../model/task.ts";
import { plainReleasesOf } from "../queue/settle.ts";
import type { Store } from "../store/store.ts";
import { rfc3339 } from "../text/time.ts";
import { type RunView, runView } from "./run-view.ts";

/** What fires a harness besides its schedule, and what has come of that and not run yet. Part of the public contract. */
export interface EventsView {
  /** Each as a run's `source` names it. */
  sources: string[];
  watch: string | null;
  max_queued: number;
  waiting: WaitingEvents | null;
  /** The runs that are set for later, soonest first. */
  later: RunView[];
}

export interface WaitingEvents {
  count: number;
  since: string;
  /** What holds the first one back. */
  why: string;
}

/** The part of a harness's line that a listing needs, however long that is. */
export interface LineSummary {
  /** Of the tasks with input. */
  count: number;
  /** The first two tasks with input. When the first is a retry, the second has waited longer. */
  front: Task[];
  later: Task[];
  /** The release that makes up for the slots that a hold has cost. */
  release: Task | undefined;
}

export const NO_LINE: LineSummary = { count: 0, front: [], later: [], release: undefined };

/** By harness. Where nothing waits, this is one step in an index. */
export function lineSummaries(store: Store): Map<string, LineSummary> {
  const { tasks } = store;
  const names = tasks.harnessesWithLines();
  const later = Map.groupBy(names.length > 0 ? tasks.later() : [], (task) => task.harness);
  const summaryOf = (name: string): LineSummary => {
    const releases = plainReleasesOf(store, name);
    const front = tasks.line(name, 2 + releases.length).filter(hasInput);
    return {
      count: tasks.lineLength(name) - releases.length,
      front,
      later: later.get(name) ?? [],
      release: releases[0],
    };
  };
  return new Map(names.map((name) => [name, summaryOf(name)]));
}

/** A retry is due later than it was queued, and has been waiting meanwhile. A run that was set for later has not. */
const waitsSince = ({ run: { trigger, dueAt, changedAt } }: Task): number => (trigger === "at" && dueAt) || changedAt;

/** Null for a harness that has nothing to do with events. */
export function eventsView(
  { after, watch, webhooks, issues, maxQueued }: OneShot,
  { count, front, later }: LineSummary,
  whyQueued: (task: Task) => string,
): EventsView | null {
  const sources = [
    ...after.map((name) => `after.${name}`),
    ...(watch === null ? [] : ["watch"]),
    ...webhooks.map((name) => `webhook.${name}`),
    ...(issues === null ? [] : [`issues.${issues}`]),
  ];
  if (sources.length + count + later.length === 0) return null;
  const [first] = front;
  const waiting = first && {
    count,
    since: rfc3339(Math.min(...front.map(waitsSince))),
    why: whyQueued(first),
  };
  return {
    sources,
    watch,
    max_queued: maxQueued,
    waiting: waiting ?? null,
    later: later.map(({ run }) => runView(run)),
  };
}
