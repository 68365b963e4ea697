import { type Flag, flagsOf, type ProofView, proofView } from "../model/flags.ts";
import { inputOf } from "../model/input.ts";
import type { Run } from "../model/run.ts";
import { isOwnerDead } from "../store/owner.ts";
import { rfc3339 } from "../text/time.ts";

/** A record as JSON. Part of the public contract. */
export interface RunView
  extends Pick<
      Run,
      | "id"
      | "task"
      | "harness"
      | "trigger"
      | "outcome"
      | "reason"
      | "message"
      | "attempt"
      | "count"
      | "answer"
      | "branch"
      | "diffstat"
      | "ticks"
      | "agent"
      | "model"
      | "repository"
      | "base"
      | "tip"
      | "review"
      | "rejection"
      | "runner"
      | "location"
      | "pending"
    >,
    ProofView {
  due_at: string | null;
  started_at: string | null;
  ended_at: string | null;
  duration_ms: number | null;
  exit_code: number | null;
  cost_usd: number | null;
  cost_estimated: boolean;
  /** Whether the run cost more than `cost_usd`, by an amount that nobody knows. */
  cost_incomplete: boolean;
  reply_to: number | null;
  /** Where its event came from: `webhook.NAME`, `after.NAME`, `watch` or `at`. */
  source: string | null;
  params: Record<string, string>;
  tokens: { input: number; output: number } | null;
  session_id: string | null;
  prompt_sha256: string | null;
  /** Each `HOST:PORT` that its sandbox refused. */
  blocked: string[];
  flags: Flag[];
  /** The URL of the pull request that it opened or pushed to. */
  pull_request: string | null;
}

const UNWATCHED = "nobody is watching it; `harness serve` will take it over";

export function runView(run: Run): RunView {
  const { startedAt, endedAt } = run;
  const input = inputOf(run);
  return {
    id: run.id,
    task: run.task,
    harness: run.harness,
    trigger: run.trigger,
    source: input.event?.source ?? null,
    params: run.params === null ? (input.params ?? {}) : JSON.parse(run.params),
    outcome: run.outcome,
    reason: run.reason,
    message: endedAt === null && run.owner !== null && isOwnerDead(run.owner) ? UNWATCHED : run.message,
    attempt: run.attempt,
    count: run.count,
    due_at: rfc3339(run.dueAt),
    started_at: rfc3339(startedAt),
    ended_at: rfc3339(endedAt),
    duration_ms: startedAt === null || endedAt === null ? null : Math.max(0, endedAt - startedAt),
    exit_code: run.exitCode,
    answer: run.answer,
    cost_usd: run.costUsd,
    cost_estimated: run.costEstimated === 1,
    cost_incomplete: run.costIncomplete === 1,
    tokens: run.inputTokens === null ? null : { input: run.inputTokens, output: run.outputTokens ?? 0 },
    agent: run.agent,
    model: run.model,
    session_id: run.sessionId,
    prompt_sha256: run.promptSha256,
    branch: run.branch,
    repository: run.repository,
    base: run.base,
    tip: run.tip,
    review: run.review,
    rejection: run.rejection,
    reply_to: run.replyTo,
    diffstat: run.diffstat,
    flags: flagsOf(run),
    pull_request: run.pullRequest,
    ...proofView(run),
    blocked: run.blocked?.split(" ") ?? [],
    ticks: run.ticks,
    runner: run.runner,
    location: run.location,
    pending: endedAt === null ? run.pending : null,
  };
}

/** Whether the run was skipped because its `precondition` or its `context` found nothing to do. */
export const foundNothing = ({ outcome, reason }: Pick<Run, "outcome" | "reason">): boolean =>
  outcome === "skipped" && (reason === "precondition" || reason === "no_input");
