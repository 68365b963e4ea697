import { type AgentKind, adapterOf } from "../agents/kinds.ts";
import { advice } from "../alerts/raise.ts";
import { questionIn } from "../model/question.ts";
import { isFailure, type Run } from "../model/run.ts";
import { awaitingReview } from "../queue/lookup.ts";
import type { RunGroup } from "../store/runs.ts";
import type { Store } from "../store/store.ts";
import { DAY, formatDuration, HOUR } from "../text/duration.ts";
import { localDay, rfc3339 } from "../text/time.ts";
import { plural } from "../text/words.ts";
import { waitingInWords } from "./event-wording.ts";
import type { WaitingEvents } from "./events-view.ts";
import type { HarnessView } from "./harness-view.ts";
import { type QuotaView, quotaViews } from "./quota.ts";
import { type RunView, runView } from "./run-view.ts";
import type { SourceView } from "./source-view.ts";
import { type TaskView, taskView } from "./task-view.ts";
import { type UndeliveredAlert, undeliveredAlerts } from "./undelivered.ts";
import { hasOnlyAnswer, holdInWords, lastRealRun, partialHoldInWords } from "./wording.ts";

const DAYS_CHARTED = 7;
/** Events that have waited so long need attention. */
const LONG_WAIT = HOUR;

export interface Concern {
  harness: string;
  kind:
    | "paused"
    | "held"
    | "failed"
    | "prompt_missing"
    | "stale"
    | "waiting"
    | "source"
    | "answer"
    | "fault"
    | "cap"
    | "refused";
  message: string;
  /** The run that shows it. */
  run: RunView | null;
  /** The command to run next, if any is needed. */
  next: string | null;
  /** The task that waits for the user, if that is what it is about. */
  task: number | null;
  /** For `refused`: the events that their sender takes for delivered. */
  events?: string[];
}

const concern = (harness: string, kind: Concern["kind"], message: string, next: string | null): Concern => ({
  harness,
  kind,
  message,
  run: null,
  next,
  task: null,
});

/** The morning's summary as JSON. Part of the public contract. */
export interface Digest {
  since: string;
  until: string;
  totals: { succeeded: number; failed: number; running: number; not_run: number };
  attention: Concern[];
  undelivered_alerts: UndeliveredAlert[];
  /** The runs that wait for review, however old they are: how many have only an answer, and how many each harness has. */
  review: { waiting: number; answers: number; harnesses: { harness: string; waiting: number }[] };
  /** The events that wait now, by harness, and the runs that are set for later. */
  waiting_events: (WaitingEvents & { harness: string })[];
  later: RunView[];
  /** Each harness's latest success, with how many of its runs succeeded and failed. */
  answers: { harness: string; succeeded: number; failed: number; run: RunView }[];
  not_run: (Pick<Run, "harness" | "outcome" | "reason" | "message"> & { count: number })[];
  spend: {
    /** Null when no run's cost is known. */
    cost_usd: number | null;
    runs_of_unknown_cost: number;
    days: { day: string; cost_usd: number | null }[];
  };
  quota: QuotaView[];
}

const didNotRun = (group: RunGroup): boolean =>
  ["skipped", "missed", "cancelled", "interrupted"].includes(group.outcome) && !isFailure(group);
const total = (groups: RunGroup[], field: "records" | "count" | "costUsd" | "unpriced"): number =>
  groups.reduce((sum, group) => sum + (group[field] ?? 0), 0);

/** How things stand now. */
export interface Present {
  harnesses: HarnessView[];
  sources: SourceView[];
  now: number;
}

export function buildDigest(store: Store, { harnesses, sources, now }: Present, since: number): Digest {
  // Records from far ahead were made while the clock was wrong, and would otherwise be news until then.
  const groups = store.runs.groupsBetween(since, now + 2 * DAY);
  const latest = (group: RunGroup): RunView => runView(store.runs.get(group.latestId) as Run);
  const byHarness = Map.groupBy(groups, (group) => group.harness);
  const views = new Map(harnesses.map((view) => [view.name, view]));
  const successes = groups.filter((group) => group.outcome === "success");
  const absent = groups.filter(didNotRun);

  const stuck = Map.groupBy(
    store.tasks
      .inState("waiting")
      .map((task) => taskView(task, store))
      .filter((task) => task.waiting_for !== "review"),
    (task) => task.harness,
  );
  const lines = new Set(store.tasks.harnessesWithLines());

  const attention = [...new Set([...byHarness.keys(), ...views.keys(), ...stuck.keys()])].flatMap((name) => {
    const tasks = stuck.get(name) ?? [];
    const own = byHarness.get(name) ?? [];
    const last = own.find((group) => group.outcome === "success" || isFailure(group));
    // A failure stays a concern until a success follows it, however long ago it was.
    const view = views.get(name);
    const standing = last ? latest(last) : view && lastRealRun(view);
    return [
      // A failure whose task waits is told with that task.
      ...stateConcerns(name, view, standing && isFailure(standing) ? standing : null).filter(
        ({ kind, run }) => kind !== "failed" || !tasks.some((task) => task.id === run?.task),
      ),
      ...tasks.map((task) => waitingTask(task, view)),
      ...(lines.has(name) ? behindFault(store, name) : []),
      ...(view?.used_up_caps ?? []).map((cap) => concern(name, "cap", `capped: ${cap.message}`, advice("spend"))),
      ...partialHold(view),
      ...staleness(view, now),
      ...longWait(view, now),
      ...failingSources(name, sources),
    ];
  });
  const waiting = awaitingReview(store);

  const days = Array.from({ length: DAYS_CHARTED }, (_, index) => {
    const noon = new Date(new Date(now).setHours(12));
    return localDay(noon.setDate(noon.getDate() - (DAYS_CHARTED - 1 - index)));
  });
  return {
    since: rfc3339(since),
    until: rfc3339(now),
    totals: {
      succeeded: total(successes, "records"),
      failed: total(groups.filter(isFailure), "records"),
      running: store.runs.running().length,
      not_run: total(absent, "count"),
    },
    attention: [...attention, ...refusedEvents(store, harnesses, since)],
    undelivered_alerts: undeliveredAlerts(store, since, now),
    review: {
      waiting: waiting.length,
      answers: waiting.filter(hasOnlyAnswer).length,
      harnesses: [...Map.groupBy(waiting, (run) => run.harness)].map(([harness, runs]) => ({
        harness,
        waiting: runs.length,
      })),
    },
    waiting_events: harnesses.flatMap(({ name, events }) =>
      events?.waiting ? { harness: name, ...events.waiting } : [],
    ),
    later: harnesses.flatMap(({ events }) => events?.later ?? []),
    answers: successes.map((group) => ({
      harness: group.harness,
      succeeded: group.records,
      failed: total(byHarness.get(group.harness)?.filter(isFailure) ?? [], "records"),
      run: latest(group),
    })),
    not_run: absent.map((group) => {
      const { harness, outcome, reason, count } = group;
      return { harness, outcome, reason, count, message: latest(group).message };
    }),
    spend: {
      cost_usd: groups.some((group) => group.costUsd !== null) ? Number(total(groups, "costUsd").toFixed(9)) : null,
      runs_of_unknown_cost: total(groups, "unpriced"),
      days: days.map((day) => ({ day, cost_usd: store.spend.of(day) })),
    },
    quota: quotaViews(store, now),
  };
}

/** How to log in again, after a run that found its agent logged out. */
const loginAfter = (run: RunView | null, view: HarnessView | undefined): string | false | undefined =>
  run?.reason === "needs_login" && view && adapterOf((run.agent as AgentKind | null) ?? view.adapter)?.login;

function waitingTask({ id, harness, title, waiting_for, why, last_run: run }: TaskView, view?: HarnessView): Concern {
  const message = `${waiting_for === "failure" && isFailure(run) ? "failed in" : "waits with"} run ${run.id} (${title}): ${why}`;
  const hasAsked = waiting_for === "answer" && questionIn(run.message ?? "") !== undefined;
  const next = loginAfter(run, view) || (hasAsked ? advice("reply", run.id, "MESSAGE") : advice("describe", run.id));
  return { harness, kind: waiting_for === "answer" ? "answer" : "failed", message, run, next, task: id };
}

function behindFault({ tasks }: Store, harness: string): Concern[] {
  const task = tasks.queuedFor(harness, "fault").find((each) => each.faults > 0);
  if (!task) return [];
  const message = `has ${plural(tasks.lineLength(harness), "task")} queued behind a fault; run ${task.run.id} tries again`;
  return [concern(harness, "fault", message, `mend the fault, then ${advice("resume", harness)}`)];
}

/** One concern for each harness that missed refused events, or for the webhook itself if it fires no harness now. */
function refusedEvents(store: Store, views: HarnessView[], since: number): Concern[] {
  return store.sources.refusalsSince(since).flatMap(({ webhook, status, reason, count, events }) => {
    const source = `webhook.${webhook}`;
    const names = views.flatMap(({ name, events }) => (events?.sources.includes(source) ? name : []));
    const fate = status === 202 ? "acknowledged and did not run" : `refused with ${status}`;
    const message = `missed ${plural(count, "event")} that ${source} ${fate}: ${reason}`;
    const told = (name: string): Concern => ({ ...concern(name, "refused", message, advice("triggers")), events });
    return (names.length > 0 ? names : [source]).map(told);
  });
}

function partialHold(view: HarnessView | undefined): Concern[] {
  const hold = view && partialHoldInWords(view);
  if (!hold) return [];
  return [concern(view.name, "held", `partly held by a usage limit: ${hold}`, null)];
}

function staleness(view: HarnessView | undefined, now: number): Concern[] {
  if (!view?.stale_since) return [];
  const message = `is stale: no success for ${formatDuration(now - Date.parse(view.stale_since))}`;
  return [concern(view.name, "stale", message, advice("runs", view.name))];
}

/** Outside the operating hours, events are meant to wait, for as long as there is room for more. */
function longWait(view: HarnessView | undefined, now: number): Concern[] {
  if (!view?.events?.waiting) return [];
  const { waiting, max_queued } = view.events;
  const isFull = waiting.count >= max_queued;
  if (!isFull && (view.closed_until || now - Date.parse(waiting.since) < LONG_WAIT)) return [];
  const message = `${isFull ? "is at max_queued, with" : "has"} ${waitingInWords(waiting, now)}`;
  return [concern(view.name, "waiting", message, advice("tasks", view.name))];
}

function failingSources(harness: string, sources: SourceView[]): Concern[] {
  return sources
    .filter(({ state, harnesses }) => state === "failing" && harnesses.includes(harness))
    .map(({ source, problem }) =>
      concern(harness, "source", `has a failing source, ${source}: ${problem}`, advice("triggers")),
    );
}

function stateConcerns(harness: string, view: HarnessView | undefined, failed: RunView | null): Concern[] {
  const told = (kind: Concern["kind"], message: string, next: string | null): Concern[] => [
    { ...concern(harness, kind, message, next), run: failed },
  ];
  const streak = view?.consecutive_failures ?? 0;
  const why = failed && `${failed.reason}: ${failed.message}`;
  const login = loginAfter(failed, view);

  if (view?.prompt_missing)
    return told("prompt_missing", `its prompt file is missing: ${view.prompt_file}`, advice("validate"));
  if (view?.state === "paused") {
    return told(
      "paused",
      why && streak > 0 ? `paused, with ${plural(streak, "failure")} in a row (${why})` : "paused",
      [login, advice("resume", harness)].filter(Boolean).join(", then "),
    );
  }
  if (view?.held_until) return told("held", `held by ${holdInWords(view)}`, null);
  if (view?.state === "failed")
    return told("failed", `${view.last_exit ?? "failed"}, and is not restarted`, advice("logs", harness));
  if (!failed) return [];
  return told(
    "failed",
    `failed${streak > 1 ? ` ${streak} times in a row` : ""} (${why})`,
    login || advice("logs", harness, "--run", failed.id),
  );
}
