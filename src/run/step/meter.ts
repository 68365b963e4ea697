/** What a run's steps have used, and the caps on that. */
import type { Price } from "../../config/model.ts";
import type { Findings } from "../../store/run.ts";
import type { RunContext } from "../context.ts";
import type { Step } from "../journal.ts";
import { failure } from "../verdict.ts";
import { costOf } from "./transcript.ts";

export interface MeterRules {
  price?: Price;
  /** 0 is no cap. */
  maxTurns?: number;
}

/** Books the step's cost and holds it to its caps. Called after every event, so that batching changes no verdict. */
export function meter(context: RunContext, step: Step, { price, maxTurns }: MeterRules): void {
  const costUsd = costOf(step.tally, price);
  if (costUsd !== step.costUsd) {
    step.costUsd = costUsd;
    context.publish(usageOf(context.journal.steps));
  }
  // Work that is finished and paid for is not thrown away.
  if (step.stopped || step.tally.ended) return;
  const allowance = costUsd ? context.allowance() : null;
  if (allowance && allowance.leftUsd < 0) step.stopped = failure("budget", `stopped on passing ${allowance.cap}`);
  else if (maxTurns && step.tally.turns > maxTurns)
    step.stopped = failure("max_turns", `stopped at max_turns = ${maxTurns}`);
}

/** The totals of what the steps reported; null where none did. */
export function usageOf(steps: Step[]): Pick<Findings, "costUsd" | "inputTokens" | "outputTokens"> {
  const total = (pick: (step: Step) => number | null | undefined): number | null => {
    const known = steps.flatMap((step) => pick(step) ?? []);
    return known.length > 0 ? known.reduce((sum, each) => sum + each) : null;
  };
  const cost = total((step) => step.costUsd);
  const count = (side: "input" | "output"): number | null => {
    const tokens = total((step) => step.tally.tokens?.[side]);
    return tokens && Math.min(Math.round(tokens), Number.MAX_SAFE_INTEGER);
  };
  return { costUsd: cost && Number(cost.toFixed(9)), inputTokens: count("input"), outputTokens: count("output") };
}
