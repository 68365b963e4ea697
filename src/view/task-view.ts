import { basename } from "node:path";
import { withoutMarker } from "../model/question.ts";
import { type Run, totalCost } from "../model/run.ts";
import { type AtRest, notBeforeOf, type Task, type TaskState } from "../model/task.ts";
import { awaitingReview, taskOf, whyInUse } from "../queue/lookup.ts";
import { isOwnerDead } from "../store/owner.ts";
import type { Store } from "../store/store.ts";
import { oneLine } from "../text/plain.ts";
import { rfc3339 } from "../text/time.ts";
import { namePaths } from "../text/words.ts";
import { paramsInWords } from "./event-wording.ts";
import { type RunView, runView } from "./run-view.ts";
import { costInWords, diffstatInBrief, findingsInWords } from "./wording.ts";

/** How many closed tasks a listing has, at most. */
export const MOST_CLOSED = 50;

/** A task as JSON. Part of the public contract. */
export interface TaskView {
  id: number;
  harness: string;
  title: string;
  /** What `harness add` was given. Null for any other task. */
  text: string | null;
  state: TaskState["is"];
  waiting_for: Extract<AtRest, { is: "waiting" }>["for"] | null;
  /** In words: what it waits for, or how it was closed. Null while it runs and is watched. */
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

/** The caller gives `whyQueued`, since working that out needs the config. */
export function taskView(task: Task, store: Store, whyQueued?: string): TaskView {
  const { id, harness, state, run } = task;
  const runs = runsInTask(task, store);
  return {
    id,
    harness,
    title: taskTitle(task, runs[0] ?? run),
    text: task.input.added?.text ?? null,
    state: state.is,
    waiting_for: state.is === "waiting" ? state.for : null,
    why: whyInUse(store, id) ?? whyQueued ?? whyUnwatched(task, store) ?? whyAtRest(task, runs),
    not_before: rfc3339(notBeforeOf(task) || null),
    runs: runs.map((each) => each.id),
    last_run: runView(run),
    cost_usd: totalCost(runs),
    branch: runs.findLast((each) => each.branch !== null)?.branch ?? null,
    pull_request: runs.findLast((each) => each.pullRequest !== null)?.pullRequest ?? null,
    issue: task.input.issue?.url ?? null,
  };
}

const whyUnwatched = ({ state, owner }: Task, store: Store): string | undefined =>
  state.is === "running" && owner !== null && isOwnerDead(owner, store.folder)
    ? "nobody is watching it; `harness serve` takes it over"
    : undefined;

/** Most tasks have one run, which has been read already. */
const runsInTask = ({ id, run }: Task, store: Store): Run[] => (run.id === id ? [run] : store.runs.ofTask(id));

/** A run whose branch waits, as JSON. Part of the public contract. */
export interface ReviewView extends RunView {
  /** Its task's. */
  title: string;
  task_cost_usd: number | null;
  /** Whether the cost of any of the task's runs is estimated, or leaves something out. */
  task_cost_estimated: boolean;
  task_cost_incomplete: boolean;
  /** The files in which its branch conflicts with its target. Null when that is not known. */
  conflicts: string[] | null;
}

export function reviewView(run: Run, store: Store): ReviewView {
  const task = taskOf(store, run);
  const runs = runsInTask(task, store);
  return {
    ...runView(run),
    title: taskTitle(task, runs[0] ?? run),
    task_cost_usd: totalCost(runs),
    task_cost_estimated: runs.some((each) => each.costEstimated),
    task_cost_incomplete: runs.some((each) => each.costIncomplete),
    conflicts: store.changes.conflictsOf(run.id),
  };
}

/** Oldest first. */
export const reviewViews = (store: Store, harness?: string): ReviewView[] =>
  awaitingReview(store)
    .filter((run) => run.harness === (harness ?? run.harness))
    .map((run) => reviewView(run, store));

export const taskCostInWords = (view: ReviewView): string =>
  costInWords({
    ...view,
    cost_usd: view.task_cost_usd,
    cost_estimated: view.task_cost_estimated,
    cost_incomplete: view.task_cost_incomplete,
  });

/** Empty when there are none. */
export const conflictsIn = ({ conflicts }: ReviewView): string =>
  conflicts?.length ? oneLine(`conflicts in ${namePaths(conflicts)}`) : "";

const FIRED_BY: Partial<Record<Run["trigger"], string>> = {
  schedule: "on schedule",
  catch_up: "on schedule",
  manual: "by hand",
  at: "by hand",
  autostart: "at startup",
  release: "after a hold",
};

/** What a person called it, or the user's parameters, or the event's source with its file or id, or else what fired it. */
function taskTitle({ input: { title, params = {}, event } }: Task, first: Run): string {
  if (title) return title;
  if (Object.keys(params).length > 0) return paramsInWords({ params });
  if (event && event.kind !== "at") return oneLine(`${event.source} ${event.path ? basename(event.path) : event.id}`);
  return FIRED_BY[first.trigger] ?? first.trigger;
}

function whyAtRest({ state, run }: Task, runs: Run[]): string | null {
  if (state.is !== "waiting") return state.is === "closed" ? state.as : null;
  // Only a task that was set aside with its harness waits for the user with a run that has not ended.
  if (run.endedAt === null) return "its harness has left the config";
  if (state.for === "answer") {
    if (run.outcome === "success") return run.message ?? "it changed nothing";
    // A reply that never started leaves the question open.
    const message = runs.findLast((each) => each.reason === "needs_human")?.message;
    return message ? withoutMarker(message) : run.message;
  }
  const cause = run.reason ?? run.outcome;
  const saysCause = run.message?.startsWith(`${cause} `);
  const trouble = run.outcome !== "success" && [!saysCause && cause, run.message].filter(Boolean).join(": ");
  const holder = runs.findLast((each) => each.review === "waiting");
  const branch =
    holder && `${holder.id === run.id ? "" : `run ${holder.id}: `}${diffstatInBrief(holder) || "a branch"}`;
  if (state.for === "review" && !holder)
    return `no change: ${oneLine(runs.findLast((each) => each.answer)?.answer ?? "it gave no answer")}`;
  const found = holder && findingsInWords(runView(holder));
  return (state.for === "review" ? [branch, found, trouble] : [trouble, branch, found]).filter(Boolean).join(" · ");
}
