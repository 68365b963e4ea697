import { dirname } from "node:path";
import { type Agent, invocationOf, type Task, UndeliverablePrompt } from "../../agents/invocation.ts";
import { adapterOf } from "../../agents/kinds.ts";
import { statedReset } from "../../agents/reset-time.ts";
import { topLevelStrings } from "../../config/document.ts";
import type { Environment } from "../../platform/executable.ts";
import { makePrivateFolder, writeAtomically } from "../../platform/files.ts";
import { formatDuration } from "../../text/duration.ts";
import type { Job } from "../context.ts";
import { systemPromptFor } from "../prompts.ts";
import { failure, LOST, RunEnded, type Verdict } from "../verdict.ts";
import { judgeAgent, judgeCommand } from "./judge.ts";
import { type EndedStep, runStep } from "./step.ts";
import { answerOf } from "./transcript.ts";

export interface AgentCall {
  name: string;
  heading?: string;
  agent: Agent;
  cwd: string;
  env?: Environment;
  /** 0 is no limit. */
  limitMs: number;
  /** The text, and the private file that already holds it. Called only when the agent has yet to be started. */
  prompt(): Task["prompt"];
}

export const timedOut = (timeoutMs: number): Verdict => ({
  outcome: "timed_out",
  reason: "timeout",
  message: `it ran past its timeout of ${formatDuration(timeoutMs)}`,
});

/** One agent process, started or adopted, watched and judged. */
export async function runAgent(job: Job, call: AgentCall): Promise<{ verdict: Verdict; answer: string }> {
  const { harness, settings } = job;
  const { agent } = call;
  const adapter = adapterOf(agent.kind);
  const step = await runStep(job, {
    ...call,
    adapter,
    price: settings.prices.get(agent.model ?? ""),
    idleMs: harness.idleTimeoutMs,
    maxTurns: adapter?.turns === "counted" ? agent.maxTurns : 0,
    overdue: timedOut(harness.timeoutMs),
    unstartable: "spawn",
    prepare: (env) => prepare(job, call, env),
    started: () => job.findings.promptSha256 && job.publish({}),
  });

  const answer = answerOf(step.tally);
  Object.assign(job.findings, { exitCode: step.exit.code, answer: answer || null, sessionId: step.tally.sessionId });
  const verdict = verdictOf(step, agent, harness.allowDenials);
  if (verdict.reason === "needs_login") return { verdict: { ...verdict, login: adapter?.login }, answer };
  if (verdict.reason !== "usage_limit") return { verdict, answer };
  const resetsAt = step.tally.resetsAt ?? statedReset(verdict.message ?? "", step.exit.at);
  return { verdict: { ...verdict, limit: { agent, resetsAt } }, answer };
}

async function prepare(
  job: Job,
  call: AgentCall,
  env: Environment,
): Promise<{ argv: string[]; env: Environment; stdin?: string }> {
  const allowance = job.allowance();
  if (allowance && allowance.leftUsd <= 0) throw new RunEnded(failure("budget", `${allowance.cap} is used up`));
  const prompt = call.prompt();
  const text = await systemPromptFor(job.harness, call.agent);
  const path = job.store.systemPromptOf(job.harness.name);
  if (text) {
    makePrivateFolder(dirname(path));
    writeAtomically(path, text);
  }
  try {
    const invocation = invocationOf(call.agent, {
      name: job.harness.name,
      runId: String(job.run.id),
      cwd: call.cwd,
      env,
      prompt,
      systemPrompt: text ? { text, path } : null,
      maxCostUsd: allowance?.leftUsd ?? null,
      parseToml: topLevelStrings,
    });
    return { ...invocation, stdin: invocation.delivery === "stdin" ? prompt?.path : undefined };
  } catch (error) {
    throw error instanceof UndeliverablePrompt ? new RunEnded(failure("prompt", error.message)) : error;
  }
}

function verdictOf({ tally, exit, stopped }: EndedStep, agent: Agent, allowDenials: boolean): Verdict {
  if (stopped && stopped !== "lingered") return stopped;
  if (exit.code === null && exit.unwatched && !tally.ended) return LOST;
  const adapter = adapterOf(agent.kind);
  return adapter
    ? judgeAgent(adapter, tally, stopped ? null : exit.code, allowDenials)
    : judgeCommand(tally, exit.code);
}
