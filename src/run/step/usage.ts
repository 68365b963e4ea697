/** What a run's steps have used, added up from the journal. */
import type { Tokens } from "../../agents/adapter.ts";
import { isNone, minus } from "../../agents/tokens.ts";
import type { Findings } from "../../model/run.ts";
import type { SessionTotals } from "../../store/sessions.ts";
import type { CostPart } from "../../store/spend.ts";
import type { Step } from "../journal.ts";

type Usage = Pick<Findings, "costUsd" | "costEstimated" | "costIncomplete" | "inputTokens" | "outputTokens">;

/** The tokens that the step itself used, less those of the session that it continued. */
export function tokensOf({ tally: { tokens, sessionWide }, earlier }: Step): Tokens | null {
  const before = sessionWide.tokens && earlier?.tokens;
  return tokens && before && before.input <= tokens.input ? minus(tokens, before) : tokens;
}

/** Null when none is known. */
export function total(values: (number | null | undefined)[]): number | null {
  const known = values.flatMap((value) => value ?? []);
  return known.length > 0 ? known.reduce((sum, each) => sum + each) : null;
}

export function tokensUsed(steps: Step[]): number {
  return total(steps.map(tokensOf).flatMap((tokens) => [tokens?.input, tokens?.output])) ?? 0;
}

/** Whether the step is an agent that got an answer from a model, or may have, at a cost that nobody knows. */
function isUnpriced({ agent, costUsd, tally, exit }: Step): boolean {
  const wasRefused = tally.error !== null && !tally.usedTools && tally.answer === "" && !tally.tokens?.output;
  return agent !== undefined && costUsd === null && exit !== null && !wasRefused;
}

/** Whether the step cost more than is known, be that all of its cost or a part. */
const hasUnknownCost = (step: Step): boolean => isUnpriced(step) || step.costIncomplete || step.tally.hasUncounted;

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
    costIncomplete: cost !== null && steps.some(hasUnknownCost) ? 1 : 0,
    inputTokens: count("input"),
    outputTokens: count("output"),
  };
}

/** What each agent and model cost. */
export function costPartsOf(steps: Step[]): CostPart[] {
  const charged = steps.filter((step) => step.costUsd !== null || hasUnknownCost(step));
  const byAgent = Map.groupBy(charged, ({ agent, tally }) => `${agent?.kind} ${agent?.model ?? tally.model}`);
  return [...byAgent.values()].flatMap((own) => {
    const { agent, tally } = own[0] as Step;
    const cost = { usd: total(own.map((step) => step.costUsd)), incomplete: own.some(hasUnknownCost) };
    return agent ? { agent: agent.kind, model: agent.model ?? tally.model, ...cost } : [];
  });
}

/** By id, what each session that counts from its start has come to. */
export function sessionsOf(steps: Step[]): Map<string, SessionTotals> {
  const sessions = new Map<string, SessionTotals>();
  for (const { sessionId, sessionWide, reportedUsd: usd, tokens } of steps.map((step) => step.tally)) {
    // A CLI that fails may report zeros, which must not replace what is known of its session.
    const hasTotal = (sessionWide.usd && usd) || (sessionWide.tokens && tokens && !isNone(tokens));
    if (sessionId !== null && hasTotal) sessions.set(sessionId, { usd, tokens });
  }
  return sessions;
}
