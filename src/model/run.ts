import type { Review } from "./change.ts";
import type { Reason } from "./reasons.ts";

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

export type Trigger =
  | "schedule"
  | "catch_up"
  | "manual"
  | "retry"
  | "release"
  | "autostart"
  | "reply"
  | "publish"
  | "after"
  | "watch"
  | "webhook"
  | "add"
  | "issue"
  | "at";

/** A run by hand is kept back by no pause and no hold. */
export const isByHand = (trigger: Trigger): boolean => ["manual", "reply", "publish"].includes(trigger);

/** Whether the record shows a run that went wrong, and not one that was stopped or never started. */
export const isFailure = ({ outcome, reason }: Pick<Run, "outcome" | "reason">): boolean =>
  outcome === "failed" || outcome === "timed_out" || reason === "lost";

export function totalCost(runs: Run[]): number | null {
  const costs = runs.flatMap((each) => each.costUsd ?? []);
  return costs.length > 0 ? Number(costs.reduce((sum, cost) => sum + cost).toFixed(9)) : null;
}

/** What a run learns about itself as it goes. */
export interface Findings {
  exitCode: number | null;
  answer: string | null;
  costUsd: number | null;
  /** Whether any of the cost was worked out from tokens, and whether some of it is not known at all. */
  costEstimated: 0 | 1;
  costIncomplete: 0 | 1;
  inputTokens: number | null;
  outputTokens: number | null;
  /** The kind and the model of the agent that finished. */
  agent: string | null;
  model: string | null;
  sessionId: string | null;
  promptSha256: string | null;
  branch: string | null;
  /** The top of the checkout that has the branch. */
  repository: string | null;
  /** The commits between which the run's work lies. */
  base: string | null;
  tip: string | null;
  /** The local branch that it started from, and that `accept` merges into. */
  target: string | null;
  /** Where its worktree was. */
  worktreePath: string | null;
  diffstat: string | null;
  /** The URL of the pull request that it opened or pushed to. */
  pullRequest: string | null;
  /** What Harness found out about its branch, as JSON: see `flagsOf` and `proofView`. */
  flags: string | null;
  proof: string | null;
  /** Whether its work has passed, and `on_success` has yet to succeed. */
  owesPublishing: 0 | 1;
  ticks: number | null;
  /** Each `HOST:PORT` that its sandbox refused, with spaces between. */
  blocked: string | null;
  /** Where on its runner it is, or was: "pod harness-ab12-7 on node1". */
  location: string | null;
  /** Why its Pod is not running yet, or that contact with it is lost. */
  pending: string | null;
}

/** One attempt at a task. It is queued, then running, and then has an outcome that never changes. */
export interface Run extends Findings {
  id: number;
  task: number;
  harness: string;
  trigger: Trigger;
  outcome: Outcome;
  reason: Reason | null;
  message: string | null;
  attempt: number;
  retryOf: number | null;
  /** Its task's `RunInput`, as JSON. */
  input: string | null;
  /** Once it has started: all its parameters, the defaults too, as JSON. */
  params: string | null;
  /** The runner in whose pool it has a place or, if it has an owner, waits for one. Null is this machine. */
  runner: string | null;
  /** The run whose own process started this one. */
  parent: number | null;
  replyTo: number | null;
  /** What became of its branch. It is `superseded` once a later run has carried the work on. */
  review: Review | null;
  /** Why the user rejected it, if they said. */
  rejection: string | null;
  /** How many slots or firings it accounts for. */
  count: number;
  /** The first of them. */
  dueAt: number | null;
  startedAt: number | null;
  endedAt: number | null;
  /** When its outcome last changed. */
  changedAt: number;
  /** The process that is to start it or is watching it. */
  owner: string | null;
  /** Set once its plan is on disk, and before any process starts. A running record without it has done nothing yet. */
  hasFolder: 0 | 1;
}
