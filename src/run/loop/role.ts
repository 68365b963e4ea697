import { readFileSync } from "node:fs";
import type { Loop, Role } from "../../config/model.ts";
import { REASONS } from "../../model/reasons.ts";
import { formatUsd } from "../../text/words.ts";
import { saveAnswer } from "../answer.ts";
import type { RunContext } from "../context.ts";
import { lineUpToContinue } from "../continuing.ts";
import { attachesFiles, filledIn, keepPrompt, readPromptSource, toldOfMemory } from "../prompts.ts";
import { runPart } from "../step/fallback.ts";
import { usageOf } from "../step/usage.ts";
import type { RunFacts } from "../values.ts";
import { RunEnded, timedOut, type Verdict } from "../verdict.ts";
import { BUILT_IN, briefing, type RoleName, type Situation } from "./briefing.ts";

export const endsRun = ({ reason }: Verdict): boolean => reason !== null && REASONS[reason].endsLoop;

/** A reply has all the ticks afresh. Any other continuing run has those that are left, and at least one. */
export function firstTickOf({ continuation }: RunContext, { maxTicks }: Loop): number {
  if (!continuation?.ticks || continuation.why === "message") return 1;
  // An interrupted tick is made again. One that a usage limit stopped was never counted.
  return Math.min(continuation.ticks + (continuation.why === "interruption" ? 0 : 1), maxTicks);
}

export function briefingFor(facts: RunFacts, name: RoleName, { instructions }: Role, situation: Situation): string {
  const own = instructions && filledIn(facts, instructions, readPromptSource(facts.harness, instructions));
  const goal = name === "implement" ? toldOfMemory(facts, situation.goal) : situation.goal;
  return briefing(name, own ?? BUILT_IN[name], { ...situation, goal }, attachesFiles(facts.harness));
}

/** What is left of `timeout` for this step, since it covers the whole loop. 0 is no limit. */
export function timeLeft({ harness, journal }: RunContext, step: string): number {
  if (harness.timeoutMs === 0) return 0;
  const begun = journal.step(step);
  const left = begun?.limitMs ?? journal.steps.reduce((rest, each) => rest - each.elapsedMs, harness.timeoutMs);
  if (left <= 0) throw new RunEnded(timedOut(harness.timeoutMs));
  return left;
}

export interface RoleAnswer {
  verdict: Verdict;
  answer: string;
  /** What the role was told. */
  briefing: string;
}

/** A role is an ordinary agent step, with a briefing for its prompt. */
export async function runRole(
  context: RunContext,
  name: RoleName,
  role: Role,
  situation: Situation,
  cwd: string,
): Promise<RoleAnswer> {
  const { tick, loop } = situation;
  const step = `${tick}-${name}`;
  const { costUsd } = usageOf(context.journal.steps);
  const soFar = costUsd === null ? "" : ` · ${formatUsd(costUsd)} so far`;
  const lineUp = [role.agent, ...role.fallbacks];
  const continuation = name === "implement" && tick === firstTickOf(context, loop) && context.continuation;
  const result = await runPart(context, {
    ...(continuation ? lineUpToContinue(context, lineUp, continuation, cwd) : { lineUp }),
    name: step,
    isReview: name !== "implement",
    heading: (agent) => `tick ${tick}/${loop.maxTicks} · ${name} · ${agent.kind}${soFar}`,
    cwd,
    env: { HARNESS_ROLE: name, HARNESS_TICK: String(tick) },
    limitMs: (own) => timeLeft(context, own),
    prompt: (own) => keepPrompt(context.folder.step(own).prompt, briefingFor(context, name, role, situation)),
  });
  // The run's answer is the implementer's.
  if (name === "implement") saveAnswer(context, result.step);
  return { ...result, briefing: readFileSync(context.folder.step(step).prompt, "utf8") };
}
