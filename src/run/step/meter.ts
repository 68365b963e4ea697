/** What a step costs as it goes, and the caps on that. */

import type { Agent } from "../../agents/invocation.ts";
import type { RunContext } from "../context.ts";
import type { Step } from "../journal.ts";
import { failure, overCap, type Verdict } from "../verdict.ts";
import type { Pricer } from "./prices.ts";
import { sessionsOf, tokensOf, tokensUsed, total, usageOf } from "./usage.ts";

export interface MeterRules {
  /** The agent that the step runs, whose account it uses and whose needs an enclosure has to meet. */
  runs?: Agent;
  price?: Pricer;
  /** 0 is no cap. */
  maxTurns?: number;
}

type Cost = Pick<Step, "costUsd" | "costEstimated" | "costIncomplete">;

/** Books the step's cost and holds it to its caps. Called after every event, so that batching changes no verdict. */
export function meter(context: RunContext, step: Step, rules: MeterRules): void {
  book(context, step, rules);
  // Work that is finished and paid for is not thrown away.
  if (!step.stopped && !step.tally.ended) step.stopped = passedCap(context, step, rules);
}

export function book(context: RunContext, step: Step, rules: MeterRules): void {
  const { tally } = step;
  const { steps } = context.journal;
  if (step.agent?.continuesSession && tally.sessionId !== null && !step.earlier) {
    // The store learns of a session only when the run ends.
    const inThisRun = sessionsOf(steps.slice(0, steps.indexOf(step))).get(tally.sessionId);
    step.earlier = inThisRun ?? context.record.sessionTotals(tally.sessionId) ?? { usd: null, tokens: null };
  }
  if (tally.quota && rules.runs && context.record.noteQuota(rules.runs, tally.quota)) tally.quota = undefined;
  const bookedUsd = step.costUsd;
  Object.assign(step, costOf(step, rules.price));
  if (step.costUsd !== bookedUsd) context.report(usageOf(steps));
}

function passedCap(context: RunContext, step: Step, { maxTurns }: MeterRules): Verdict | null {
  const { maxTokens } = context.harness;
  const allowance = step.costUsd ? context.allowance() : null;
  if (allowance && allowance.leftUsd < 0) return overCap(`stopped on passing ${allowance.cap}`, allowance.period);
  if (maxTokens && step.agent && tokensUsed(context.journal.steps) > maxTokens)
    return failure("budget", `stopped on passing max_tokens = ${maxTokens}`);
  return maxTurns && step.tally.turns > maxTurns ? failure("max_turns", `stopped at max_turns = ${maxTurns}`) : null;
}

/** The CLI's own figure where there is one, and an estimate for the tokens that it does not cover. Null is unknown. */
function costOf(step: Step, price: Pricer = () => null): Cost {
  const { reportedUsd, tokensSinceReported, tokensByModel, model, sessionWide, premiumUsd = 0 } = step.tally;
  if (reportedUsd) {
    const before = (sessionWide.usd && step.earlier?.usd) || 0;
    const since = tokensSinceReported && price(tokensSinceReported, model);
    // A total below the earlier one has started again from zero.
    const costUsd = reportedUsd - (before <= reportedUsd ? before : 0) + (since ?? 0) + premiumUsd;
    return { costUsd, costEstimated: !!since, costIncomplete: tokensSinceReported !== null && since === null };
  }
  const tokens = tokensOf(step);
  // CLIs report $0 for a model that they have no price for, which is not the same as free.
  if (!tokens || tokens.input + tokens.output === 0)
    return { costUsd: reportedUsd, costEstimated: false, costIncomplete: false };
  const isSplit = tokensByModel !== null && tokens === step.tally.tokens;
  const parts = isSplit ? Object.entries(tokensByModel).map(([name, used]) => price(used, name)) : [];
  const costUsd = parts.length > 0 && !parts.includes(null) ? total(parts) : price(tokens, model);
  return { costUsd: costUsd && costUsd + premiumUsd, costEstimated: costUsd !== null, costIncomplete: false };
}
