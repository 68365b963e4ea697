import { readFileSync, writeFileSync } from "node:fs";
import type { OneShot, Role } from "../../config/model.ts";
import { PRIVATE_FILE } from "../../platform/files.ts";
import type { Run } from "../../store/run.ts";
import { formatUsd } from "../../text/money.ts";
import type { Job } from "../context.ts";
import { textOf } from "../prompts.ts";
import { runAgent, timedOut } from "../step/agent.ts";
import { usageOf } from "../step/watch.ts";
import { RunEnded, type Verdict } from "../verdict.ts";
import { BUILT_IN, briefing, type RoleName, type Situation } from "./briefing.ts";

/** Faults of one role that another tick may get past. Any other ends the run. */
const PASSING: Run["reason"][] = [
  "exit",
  "agent_error",
  "no_answer",
  "truncated",
  "denied",
  "max_turns",
  "idle",
  "lost",
];

export const endsRun = (verdict: Verdict): boolean =>
  verdict.outcome !== "success" && !PASSING.includes(verdict.reason);

export function briefingFor(harness: OneShot, name: RoleName, role: Role, situation: Situation): string {
  return briefing(name, role.instructions ? textOf(harness, role.instructions) : BUILT_IN[name], situation);
}

/** What is left of `timeout` for this step, since it covers the whole loop. 0 is no limit. */
export function timeLeft({ harness, journal }: Job, step: string): number {
  if (harness.timeoutMs === 0) return 0;
  const begun = journal.steps.find((each) => each.name === step);
  const left = begun?.limitMs ?? journal.steps.reduce((rest, each) => rest - each.elapsedMs, harness.timeoutMs);
  if (left <= 0) throw new RunEnded(timedOut(harness.timeoutMs));
  return left;
}

export interface Performance {
  verdict: Verdict;
  answer: string;
  /** What the role was told. */
  briefing: string;
}

/** A role is an ordinary agent step, with a briefing for its prompt. */
export async function runRole(
  job: Job,
  name: RoleName,
  role: Role,
  situation: Situation,
  cwd: string,
): Promise<Performance> {
  const { tick, loop } = situation;
  const step = `${tick}-${name}`;
  const path = job.folder.step(step).prompt;
  const { costUsd } = usageOf(job.journal.steps);
  const result = await runAgent(job, {
    name: step,
    heading: `tick ${tick}/${loop.maxTicks} · ${name} · ${role.agent.kind}${costUsd === null ? "" : ` · ${formatUsd(costUsd)} so far`}`,
    agent: role.agent,
    cwd,
    env: { HARNESS_ROLE: name, HARNESS_TICK: String(tick) },
    limitMs: timeLeft(job, step),
    prompt() {
      const text = briefingFor(job.harness, name, role, situation);
      writeFileSync(path, text, { mode: PRIVATE_FILE });
      return { text, path };
    },
  });
  return { ...result, briefing: readFileSync(path, "utf8") };
}
