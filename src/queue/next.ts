/** What becomes of a task when one of its runs has ended. */

import type { OneShot } from "../config/model.ts";
import { REASONS } from "../model/reasons.ts";
import type { AtRest, Queued, Task, WhyQueued } from "../model/task.ts";
import { hasInput, isCancelled, isQueuedFor } from "../model/task.ts";
import type { RunReport } from "../run/assignment.ts";
import type { Verdict } from "../run/verdict.ts";
import { DAY, doubled, MINUTE, SECOND } from "../text/duration.ts";

/** How often a task whose work was cut short is continued. */
const MOST_INTERRUPTIONS = 3;
const FAULT_BACKOFF = { firstMs: 15 * SECOND, longestMs: 15 * MINUTE };

export interface Facts {
  now: number;
  /** Undefined for a harness that has left the config. */
  harness: OneShot | undefined;
  /** How far the run got. Undefined when that is not known. */
  progress: RunReport["progress"];
  /** How the task's work stood before this run. Null when no run had worked on it. */
  before: "done" | "unfinished" | "asked" | null;
  hasWaitingBranch: boolean;
  /** Whether the run started a known agent CLI. */
  ranAgent: boolean;
  /** Whether a reply has come since the run was queued. */
  hasNewReply: boolean;
  /** Whether the run may only have lost a race with another to refresh their login. */
  lostLoginRace: boolean;
  /** When the first of the agents that are still logged in is free of its hold. */
  holdLiftsAt: number | null;
}

const FAILURE: AtRest = { is: "waiting", for: "failure" };
const ANSWER: AtRest = { is: "waiting", for: "answer" };
const queued = (why: WhyQueued, notBefore = 0): Queued => ({ is: "queued", why, notBefore });

/** A task whose branch waits is never closed. */
export const finished = (as: Extract<AtRest, { is: "closed" }>["as"], hasWaitingBranch: boolean): AtRest =>
  hasWaitingBranch ? { is: "waiting", for: "review" } : { is: "closed", as };

/** An agent can be told where its work stands. A command would only do it all again. */
export const canContinue = ({ agent, loop }: OneShot): boolean => agent.kind !== "command" || loop !== null;

/** Whether the run was ended by something that says nothing about the task. */
export const isCutShort = ({ outcome, sharedCap, outsideFault }: Verdict): boolean =>
  outcome === "interrupted" || !!sharedCap || !!outsideFault;

/** `task` is as it was before the run ended. */
export function next(task: Task, verdict: Verdict, facts: Facts): Queued | AtRest {
  const { outcome, reason } = verdict;
  if (facts.hasNewReply) return queued("message");
  // An issue is not dealt with by changing nothing.
  if (outcome === "success" && task.input.issue && !facts.hasWaitingBranch) return ANSWER;
  // The answer of an added task is a result too, which nobody has read yet.
  const awaitsReview = facts.hasWaitingBranch || task.input.added !== undefined;
  if (outcome === "success") return finished("done", awaitsReview);
  // Cancelling a queued reply leaves the agent's question open.
  if (outcome === "cancelled" && isQueuedFor(task, "message") && facts.before === "asked") return ANSWER;
  // A run that failed or was skipped just as it was being stopped must not come back.
  if (outcome === "cancelled" || isCancelled(task)) return finished("cancelled", facts.hasWaitingBranch);
  if (reason === "needs_human") return ANSWER;
  if (reason === "queue_full" || reason === "file_changing") return FAILURE;
  if (reason === "held" && facts.before !== null) return queued("limit");
  // A cap may be used up between a task's turn and its agent's start.
  if (outcome === "skipped" && reason === "budget" && task.whenBlocked === "wait") return queued("limit");
  // A run that never started leaves the task as the run before it did.
  if (outcome === "skipped" || task.state.is !== "running") {
    if (facts.before === "asked") return ANSWER;
    if (facts.before === "unfinished") return failedForGood(task, facts);
    if (facts.before === "done") return finished("done", awaitsReview);
    return finished(outcome === "interrupted" ? "cancelled" : "skipped", facts.hasWaitingBranch);
  }
  return afterFailure(task, verdict, facts);
}

function afterFailure(task: Task, verdict: Verdict, facts: Facts): Queued | AtRest {
  const { harness, holdLiftsAt, now } = facts;
  const { attempt } = task.run;
  if (verdict.limit) return queued("limit", holdLiftsAt ?? 0);
  if (hasInput(task) && isCutShort(verdict) && holdLiftsAt === null) return afterCutShort(task, verdict, facts);
  const mayPass = verdict.reason !== null && (REASONS[verdict.reason].retried || facts.lostLoginRace);
  if (harness && mayPass && !verdict.blameless && attempt <= harness.retries)
    return queued("retry", now + doubled(harness.retryDelayMs, attempt - 1, Math.max(DAY, harness.retryDelayMs)));
  // A logged-out agent was the last in line only because a limit holds another, so the task waits for that one.
  if (verdict.loggedIn?.length) return queued("limit", holdLiftsAt ?? 0);
  return failedForGood(task, facts);
}

function afterCutShort(task: Task, { reason, sharedCap }: Verdict, facts: Facts): Queued | AtRest {
  const { harness, progress, now } = facts;
  // Ctrl-C at a `harness run` means stop.
  if (reason === "shutdown" && task.whenBlocked === "skip") return FAILURE;
  const mayHavePublished = progress === "publishing" || (progress === undefined && harness?.onSuccess !== null);
  // A harness that has left the config may return, so then the run itself has to tell.
  const isAgentInWorktree = harness
    ? !!harness.worktree && canContinue(harness)
    : facts.ranAgent && facts.hasWaitingBranch;
  const isContinued = isAgentInWorktree && !mayHavePublished && task.interruptions < MOST_INTERRUPTIONS;
  if (progress !== "none" && !isContinued) return FAILURE;
  if (sharedCap) return queued("limit");
  if (reason === "shutdown") return queued("fault");
  return queued("fault", now + doubled(FAULT_BACKOFF.firstMs, task.faults, FAULT_BACKOFF.longestMs));
}

/** A scheduled task closes, since the next slot does the same work. A task with input waits, or its input would be lost. */
const failedForGood = (task: Task, facts: Facts): AtRest =>
  hasInput(task) ? FAILURE : finished("failed", facts.hasWaitingBranch);
