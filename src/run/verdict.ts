import type { Fault } from "../agents/adapter.ts";
import type { Agent } from "../agents/invocation.ts";
import type { FailureReason, SkipReason, StopRequest } from "../model/reasons.ts";
import { FileError } from "../platform/files.ts";
import { formatDuration } from "../text/duration.ts";
import { messageOf, SetUpError, UserError } from "../text/errors.ts";

/** A usage limit that an agent met. */
export interface Limit {
  agent: Agent;
  resetsAt: number | undefined;
  /** When only one model is limited: a lower-case part of its name. */
  model?: string;
}

/** How a run, or one step of it, came out: an outcome, and the reason for it. */
export type Verdict = (
  | { outcome: "success" | "missed"; reason: null }
  | { outcome: "failed"; reason: FailureReason }
  | { outcome: "timed_out"; reason: "timeout" | "idle" }
  | { outcome: "cancelled"; reason: "operator" | "replaced" | "withdrawn" }
  | { outcome: "interrupted"; reason: "shutdown" | "lost" }
  | { outcome: "skipped"; reason: SkipReason }
) & {
  message: string | null;
  /** With `usage_limit`: whose, and until when. */
  limit?: Limit;
  /** With `needs_login`: how. */
  login?: string;
  /** With either of those, when an agent was found logged out: the ones that were not, of it and its fallbacks. */
  loggedIn?: Agent[];
  /** With `needs_human`: what the agent asks. The message may gain remarks, and this does not. */
  question?: string;
  /** With a failure: the provider of the model, or the forge, is down. */
  outage?: true;
  /** With a failure: the disk was full or unwritable, so it says nothing about the harness. */
  blameless?: true;
  /** With a failure: any task of the harness would have met it, as with a lost login or a missing prompt file or program. */
  outsideFault?: true;
  /** With `budget`: the cap was one on a day, a week or a month, and not on this run alone. */
  sharedCap?: true;
};

export const SUCCESS: Verdict = { outcome: "success", reason: null, message: null };

export const failure = (reason: FailureReason, message: string): Verdict => ({ outcome: "failed", reason, message });

export const asks = (question: string): Verdict => ({ ...failure("needs_human", question), question });

export const agentFailure = (fault: Fault, message: string): Verdict =>
  fault === "outage" ? { ...failure("agent_error", message), outage: true } : failure(fault, message);

export const outsideFault = (reason: FailureReason, message: string): Verdict => ({
  ...failure(reason, message),
  outsideFault: true,
});

export const inOutage = (verdict: Verdict, isDown: boolean): Verdict =>
  isDown ? { ...verdict, outage: true } : verdict;

/** `period` is that of the cap; undefined for a cap on one run. */
export const overCap = (message: string, period?: string): Verdict => ({
  ...failure("budget", message),
  ...(period !== undefined && { sharedCap: true }),
});

const DISK_FULL = /ENOSPC|EDQUOT|No space left on device|Disk quota exceeded/;

/** How a run ends on something that was thrown. */
export function verdictOnError(error: unknown, reason: FailureReason, message = messageOf(error)): Verdict {
  if (error instanceof RunEnded) return error.verdict;
  const isOutside = error instanceof SetUpError || error instanceof FileError || DISK_FULL.test(message);
  return (isOutside ? outsideFault : failure)(reason, message);
}

export const timedOut = (timeoutMs: number): Verdict => ({
  outcome: "timed_out",
  reason: "timeout",
  message: `it ran past its timeout of ${formatDuration(timeoutMs)}`,
});

export const STOPPED: Record<StopRequest, Verdict> = {
  operator: { outcome: "cancelled", reason: "operator", message: "stopped by hand" },
  replaced: { outcome: "cancelled", reason: "replaced", message: "a newer run took its place" },
  withdrawn: { outcome: "cancelled", reason: "withdrawn", message: "its issue is closed, or has lost its label" },
  shutdown: { outcome: "interrupted", reason: "shutdown", message: "Harness was shut down" },
};

export const LOST: Verdict = {
  outcome: "interrupted",
  reason: "lost",
  message: "its process is gone and left no exit status (a reboot, or a SIGKILL)",
};

/** Ends the run from any depth. */
export class RunEnded extends UserError {
  readonly verdict: Verdict;

  constructor(verdict: Verdict) {
    super(verdict.message ?? verdict.outcome);
    this.verdict = verdict;
  }
}
