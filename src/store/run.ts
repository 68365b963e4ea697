export const OUTCOMES = [
  "queued",
  "running",
  "success",
  "failed",
  "timed_out",
  "cancelled",
  "interrupted",
  "skipped",
  "missed",
] as const;
export type Outcome = (typeof OUTCOMES)[number];

export type Trigger = "schedule" | "catch_up" | "manual" | "retry" | "release" | "autostart";

export type FailureReason =
  | "prompt"
  | "spawn"
  | "exit"
  | "agent_error"
  | "no_answer"
  | "truncated"
  | "denied"
  | "max_turns"
  | "needs_login"
  | "usage_limit"
  | "budget"
  | "check"
  | "precondition"
  | "out_of_ticks"
  | "stalled"
  | "out_of_scope"
  | "needs_human";

export type SkipReason = "overlap" | "paused" | "held" | "budget" | "precondition";

/** How a record ends. */
export type Ending =
  | { outcome: "success" | "missed"; reason: null }
  | { outcome: "failed"; reason: FailureReason }
  | { outcome: "timed_out"; reason: "timeout" | "idle" }
  | { outcome: "cancelled"; reason: "operator" | "replaced" }
  | { outcome: "interrupted"; reason: "shutdown" | "lost" }
  | { outcome: "skipped"; reason: SkipReason };

export type StopRequest = "operator" | "replaced" | "shutdown";

/** What a run learns about itself as it goes. */
export interface Findings {
  exitCode: number | null;
  answer: string | null;
  costUsd: number | null;
  inputTokens: number | null;
  outputTokens: number | null;
  sessionId: string | null;
  promptSha256: string | null;
  branch: string | null;
  diffstat: string | null;
  ticks: number | null;
}

/** One record of the history. It is active until it has an `endedAt`. */
export interface Run extends Findings {
  id: number;
  harness: string;
  trigger: Trigger;
  outcome: Outcome;
  reason: Ending["reason"];
  message: string | null;
  attempt: number;
  retryOf: number | null;
  /** How many slots or firings it accounts for. */
  count: number;
  /** The first of them. */
  dueAt: number | null;
  /** When a retry may start. */
  notBefore: number | null;
  startedAt: number | null;
  endedAt: number | null;
  /** When its outcome last changed. */
  changedAt: number;
  /** The process that is to start it or is watching it. */
  owner: string | null;
  /** How any process asks the owner to stop it. */
  stopRequest: StopRequest | null;
  hasFolder: 0 | 1;
}
