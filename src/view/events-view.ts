import type { OneShot } from "../config/model.ts";
import type { Run } from "../model/run.ts";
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

/** The part of a harness's backlog that a listing needs, however long that is. */
export interface BacklogSummary {
  count: number;
  /** The first two in line. When the first is a retry, the second has waited longer. */
  front: Run[];
  later: Run[];
}

export const NO_BACKLOG: BacklogSummary = { count: 0, front: [], later: [] };

/** By harness. Where nothing waits, this is one step in an index. */
export function backlogSummaries({ backlog }: Store): Map<string, BacklogSummary> {
  const names = backlog.harnesses();
  const later = Map.groupBy(names.length > 0 ? backlog.later() : [], (run) => run.harness);
  return new Map(
    names.map((name) => [
      name,
      { count: backlog.countOf(name), front: backlog.lineOf(name, 2), later: later.get(name) ?? [] },
    ]),
  );
}

/** A retry is due later than it was queued, and has been waiting meanwhile. A run that was set for later has not. */
const waitsSince = ({ trigger, dueAt, changedAt }: Run): number => (trigger === "at" && dueAt) || changedAt;

/** `obstacle` is what is known to keep the harness from starting now. Null for a harness that has nothing to do with events. */
export function eventsView(
  { after, watch, webhooks, maxQueued }: OneShot,
  { count, front, later }: BacklogSummary,
  obstacle: string | null,
): EventsView | null {
  const sources = [
    ...after.map((name) => `after.${name}`),
    ...(watch === null ? [] : ["watch"]),
    ...webhooks.map((name) => `webhook.${name}`),
  ];
  if (sources.length + count + later.length === 0) return null;
  const [first] = front;
  const waiting = first && {
    count,
    since: rfc3339(Math.min(...front.map(waitsSince))),
    why: obstacle ?? first.message?.replace(/^waiting: /, "") ?? "serve is down, or max_concurrent leaves no room",
  };
  return { sources, watch, max_queued: maxQueued, waiting: waiting ?? null, later: later.map(runView) };
}
