import { isOwnerDead } from "../store/owner.ts";
import type { Run } from "../store/run.ts";
import { rfc3339 } from "../text/time.ts";

/** A record as JSON. Part of the public contract. */
export interface RunView
  extends Pick<
    Run,
    | "id"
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
  > {
  due_at: string | null;
  started_at: string | null;
  ended_at: string | null;
  duration_ms: number | null;
  exit_code: number | null;
  cost_usd: number | null;
  tokens: { input: number; output: number } | null;
  session_id: string | null;
  prompt_sha256: string | null;
}

const UNWATCHED = "nobody is watching it; `harness serve` will take it over";

export function runView(run: Run): RunView {
  const { startedAt, endedAt } = run;
  return {
    id: run.id,
    harness: run.harness,
    trigger: run.trigger,
    outcome: run.outcome,
    reason: run.reason,
    message: endedAt === null && isOwnerDead(run.owner) ? UNWATCHED : run.message,
    attempt: run.attempt,
    count: run.count,
    due_at: rfc3339(run.dueAt),
    started_at: rfc3339(startedAt),
    ended_at: rfc3339(endedAt),
    duration_ms: startedAt === null || endedAt === null ? null : Math.max(0, endedAt - startedAt),
    exit_code: run.exitCode,
    answer: run.answer,
    cost_usd: run.costUsd,
    tokens: run.inputTokens === null ? null : { input: run.inputTokens, output: run.outputTokens ?? 0 },
    session_id: run.sessionId,
    prompt_sha256: run.promptSha256,
    branch: run.branch,
    diffstat: run.diffstat,
    ticks: run.ticks,
  };
}
