import { basename } from "node:path";
import type { Catalog } from "../config/catalog.ts";
import type { Run } from "../model/run.ts";
import { type AtRest, notBeforeOf, type Task, type TaskState } from "../model/task.ts";
import type { Store } from "../store/store.ts";
import { oneLine } from "../text/plain.ts";
import { rfc3339 } from "../text/time.ts";
import { paramsOf } from "./event-wording.ts";
import { type RunView, runView } from "./run-view.ts";
import { queueExplainer } from "./why-queued.ts";
import { changesOf } from "./wording.ts";

/** How many closed tasks a listing has, at most. */
export const MOST_CLOSED = 50;

/** A task as JSON. Part of the public contract. */
export interface TaskView {
  id: number;
  harness: string;
  title: string;
  state: TaskState["is"];
  waiting_for: Extract<AtRest, { is: "waiting" }>["for"] | null;
  /** In words: what it waits for, or how it was closed. Null while it runs. */
  why: string | null;
  not_before: string | null;
  /** Oldest first. */
  runs: number[];
  /** It is queued or running whenever the task is. */
  last_run: RunView;
  cost_usd: number | null;
  branch: string | null;
  pull_request: string | null;
  issue: string | null;
}

/** Those that wait for the user, then the running, then the queued in order. */
export function listTasks(store: Store, harness: string | undefined, withClosed: boolean, mostQueued?: number): Task[] {
  const { tasks } = store;
  return [
    ...tasks.inState("waiting", harness),
    ...tasks.inState("running", harness),
    ...tasks.inOrder(harness, mostQueued),
    ...(withClosed ? tasks.closed(harness, MOST_CLOSED) : []),
  ];
}

export function taskViews(tasks: Task[], store: Store, catalog: Catalog, now: number): TaskView[] {
  const whyQueued = queueExplainer({ store, settings: catalog.settings, now });
  return tasks.map((task) => {
    const { id, harness, state, run } = task;
    const runs = runsOf(store, task);
    const costs = runs.flatMap((each) => each.costUsd ?? []);
    return {
      id,
      harness,
      title: titleOf(task, runs),
      state: state.is,
      waiting_for: state.is === "waiting" ? state.for : null,
      why: state.is === "queued" ? whyQueued(catalog.oneShot(harness), task) : whyAtRest(task, runs),
      not_before: rfc3339(notBeforeOf(task) || null),
      runs: runs.map((each) => each.id),
      last_run: runView(run),
      cost_usd: costs.length > 0 ? Number(costs.reduce((sum, cost) => sum + cost).toFixed(9)) : null,
      branch: runs.findLast((each) => each.branch !== null)?.branch ?? null,
      pull_request: null,
      issue: null,
    };
  });
}

/** Most tasks have one run, which has been read already. */
const runsOf = (store: Store, { id, run }: Task): Run[] => (run.id === id ? [run] : store.runs.ofTask(id));

const FIRED_BY: Partial<Record<Run["trigger"], string>> = {
  schedule: "on schedule",
  catch_up: "on schedule",
  manual: "by hand",
  at: "by hand",
  autostart: "at startup",
  release: "after a hold",
};

/** The user's parameters, or the event's source with its file or id, or else what fired it. */
export function titleOf({ input: { params = {}, event }, run }: Task, [first = run]: Run[]): string {
  if (Object.keys(params).length > 0) return paramsOf({ params });
  if (event && event.kind !== "at") return oneLine(`${event.source} ${event.path ? basename(event.path) : event.id}`);
  return FIRED_BY[first.trigger] ?? first.trigger;
}

function whyAtRest({ state, run }: Task, runs: Run[]): string | null {
  if (state.is !== "waiting") return state.is === "closed" ? state.as : null;
  // Only a task that was set aside with its harness waits for the user with a run that has not ended.
  if (run.endedAt === null) return "its harness has left the config";
  if (state.for === "answer") return run.message;
  const trouble = run.outcome !== "success" && [run.reason ?? run.outcome, run.message].filter(Boolean).join(": ");
  const holder = runs.findLast((each) => each.review === "waiting");
  const branch = holder && `${holder.id === run.id ? "" : `run ${holder.id}: `}${changesOf(holder) || "a branch"}`;
  return (state.for === "review" ? [branch, trouble] : [trouble, branch]).filter(Boolean).join(" · ");
}
