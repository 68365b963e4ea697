/** What a run's steps have used, and the caps on that. */
import type { Tokens } from "../../agents/adapter.ts";
import type { Findings } from "../../store/run.ts";
import type { RunReport } from "../assignment.ts";
import type { RunContext } from "../context.ts";
import type { Step } from "../journal.ts";
import { failure, type Verdict } from "../verdict.ts";
import type { Pricer } from "./prices.ts";

export interface MeterRules {
  price?: Pricer;
  /** 0 is no cap. */
  maxTurns?: number;
}

type Usage = Pick<Findings, "costUsd" | "costEstimated" | "costIncomplete" | "inputTokens" | "outputTokens">;

/** Books the step's cost and holds it to its caps. Called after every event, so that batching changes no verdict. */
export function meter(context: RunContext, step: Step, rules: MeterRules): void {
  const { tally } = step;
  if (step.agent?.continuesSession && tally.sessionId !== null && !step.earlier) {
    step.earlier = context.record.sessionTotals(tally.sessionId) ?? { usd: null, tokens: null };
  }
  const { costUsd, costEstimated } = costOf(step, rules.price);
  step.costEstimated = costEstimated;
  if (costUsd !== step.costUsd) {
    step.costUsd = costUsd;
    context.publish(usageOf(context.journal.steps));
  }
  // Work that is finished and paid for is not thrown away.
  if (!step.stopped && !tally.ended) step.stopped = passedCap(context, step, rules);
}

function passedCap(context: RunContext, step: Step, { maxTurns }: MeterRules): Verdict | null {
  const { maxTokens } = context.harness;
  const allowance = step.costUsd ? context.allowance() : null;
  if (allowance && allowance.leftUsd < 0) return failure("budget", `stopped on passing ${allowance.cap}`);
  if (maxTokens && step.agent && tokensUsed(context.journal.steps) > maxTokens)
    return failure("budget", `stopped on passing max_tokens = ${maxTokens}`);
  return maxTurns && step.tally.turns > maxTurns ? failure("max_turns", `stopped at max_turns = ${maxTurns}`) : null;
}

/** The tokens that the step itself used, less those of the session that it continued. */
function tokensOf({ tally: { tokens, sessionWide }, earlier }: Step): Tokens | null {
  const before = sessionWide.tokens && earlier?.tokens;
  if (!tokens || !before || before.input > tokens.input) return tokens;
  const since = (kind: keyof Tokens): number => Math.max(0, (tokens[kind] ?? 0) - (before[kind] ?? 0));
  return {
    input: since("input"),
    output: since("output"),
    cacheRead: since("cacheRead"),
    cacheWrite: since("cacheWrite"),
  };
}

/** The CLI's own figure where there is one, and an estimate for the tokens that it does not cover. Null is unknown. */
function costOf(step: Step, price: Pricer = () => null): { costUsd: number | null; costEstimated: boolean } {
  const { reportedUsd, tokensSinceReported, tokensByModel, model, sessionWide } = step.tally;
  if (reportedUsd) {
    const before = (sessionWide.usd && step.earlier?.usd) || 0;
    const since = tokensSinceReported && price(tokensSinceReported, model);
    // A total below the earlier one has started again from zero.
    return { costUsd: reportedUsd - (before <= reportedUsd ? before : 0) + (since ?? 0), costEstimated: !!since };
  }
  const tokens = tokensOf(step);
  // CLIs report $0 for a model that they have no price for, which is not the same as free.
  if (!tokens || tokens.input + tokens.output === 0) return { costUsd: reportedUsd, costEstimated: false };
  const isSplit = tokensByModel !== null && tokens === step.tally.tokens;
  const parts = isSplit ? Object.entries(tokensByModel).map(([name, used]) => price(used, name)) : [];
  const costUsd = parts.length > 0 && !parts.includes(null) ? total(parts) : price(tokens, model);
  return { costUsd, costEstimated: costUsd !== null };
}

/** Null when none is known. */
function total(values: (number | null | undefined)[]): number | null {
  const known = values.flatMap((value) => value ?? []);
  return known.length > 0 ? known.reduce((sum, each) => sum + each) : null;
}

function tokensUsed(steps: Step[]): number {
  return total(steps.map(tokensOf).flatMap((tokens) => [tokens?.input, tokens?.output])) ?? 0;
}

/** Whether the step is an agent that got an answer from a model, or may have, at a cost that nobody knows. */
function isUnpriced({ agent, costUsd, tally, exit }: Step): boolean {
  const wasRefused = tally.error !== null && !tally.usedTools && tally.answer === "" && !tally.tokens?.output;
  return agent !== undefined && costUsd === null && exit !== null && !wasRefused;
}

/** The totals of what the steps reported; null where none did. */
export function usageOf(steps: Step[]): Usage {
  const cost = total(steps.map((step) => step.costUsd));
  const count = (side: "input" | "output"): number | null => {
    const tokens = total(steps.map((step) => tokensOf(step)?.[side]));
    return tokens && Math.min(Math.round(tokens), Number.MAX_SAFE_INTEGER);
  };
  return {
    costUsd: cost && Number(cost.toFixed(9)),
    costEstimated: steps.some((step) => step.costEstimated) ? 1 : 0,
    costIncomplete: cost !== null && steps.some(isUnpriced) ? 1 : 0,
    inputTokens: count("input"),
    outputTokens: count("output"),
  };
}

/** What each agent and model cost, and what each session that counts from its start has come to. */
export function detailsOf(steps: Step[]): Pick<RunReport, "costParts" | "sessions"> {
  const charged = steps.filter((step) => step.costUsd !== null || isUnpriced(step));
  const byAgent = Map.groupBy(charged, ({ agent, tally }) => `${agent?.kind} ${agent?.model ?? tally.model}`);
  const costParts = [...byAgent.values()].flatMap((own) => {
    const { agent, tally } = own[0] as Step;
    return agent
      ? { agent: agent.kind, model: agent.model ?? tally.model, usd: total(own.map((step) => step.costUsd)) }
      : [];
  });
  const sessions: RunReport["sessions"] = steps.flatMap(({ tally: { sessionId, sessionWide, reportedUsd, tokens } }) =>
    sessionId !== null && (sessionWide.usd || sessionWide.tokens) ? [[sessionId, { usd: reportedUsd, tokens }]] : [],
  );
  // A journal of format 1 does not say whose its steps were, and the parts must add up to the whole.
  return { costParts: charged.every((step) => step.agent) ? costParts : [], sessions };
}
