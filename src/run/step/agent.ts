import { dirname } from "node:path";
import { type Agent, type Task, UndeliverablePrompt } from "../../agents/invocation.ts";
import { adapterOf } from "../../agents/kinds.ts";
import { statedReset } from "../../agents/reset-time.ts";
import type { Environment } from "../../platform/executable.ts";
import { makePrivateFolder, writeAtomically } from "../../platform/files.ts";
import type { RunContext } from "../context.ts";
import { failure, LOST, RunEnded, timedOut, type Verdict } from "../verdict.ts";
import { buildInvocation } from "./invocation.ts";
import { judgeAgent, judgeCommand } from "./judge.ts";
import { pricerFor } from "./prices.ts";
import { type EndedStep, runStep } from "./step.ts";
import { answerOf } from "./transcript.ts";

export interface AgentCall {
  name: string;
  heading?: string;
  agent: Agent;
  cwd: string;
  env?: Environment;
  /** The id of a session to continue. */
  resume?: string;
  /** 0 is no limit. */
  limitMs: number;
  /** The text, and the private file that already holds it. Called only when the agent has yet to be started. */
  prompt(): Task["prompt"];
}

/** One agent process, started or adopted, watched and judged. */
export async function runAgent(context: RunContext, call: AgentCall): Promise<{ verdict: Verdict; answer: string }> {
  const { harness, settings } = context;
  const { agent } = call;
  const adapter = adapterOf(agent.kind);
  const step = await runStep(context, {
    ...call,
    adapter,
    agent: { kind: agent.kind, model: agent.model, continuesSession: call.resume !== undefined },
    price: await pricerFor(settings, agent),
    idleMs: harness.idleTimeoutMs,
    maxTurns: adapter?.turns === "counted" ? agent.maxTurns : 0,
    overdue: timedOut(harness.timeoutMs),
    unstartable: "spawn",
    prepare: (env) => prepare(context, call, env),
    started: () => context.findings.promptSha256 && context.publish({}),
  });

  const answer = answerOf(step.tally);
  Object.assign(context.findings, {
    exitCode: step.exit.code,
    answer: answer || null,
    sessionId: step.tally.sessionId,
  });
  const verdict = verdictOf(step, agent, harness.allowDenials);
  if (verdict.reason === "needs_login") return { verdict: { ...verdict, login: adapter?.login }, answer };
  if (verdict.reason !== "usage_limit") return { verdict, answer };
  const resetsAt = step.tally.resetsAt ?? statedReset(verdict.message ?? "", step.exit.at);
  return { verdict: { ...verdict, limit: { agent, resetsAt, model: step.tally.limitedModel ?? undefined } }, answer };
}

async function prepare(
  context: RunContext,
  call: AgentCall,
  env: Environment,
): Promise<{ argv: string[]; env: Environment; stdin?: string }> {
  const { harness, run, paths } = context;
  const { agent, cwd, resume } = call;
  const allowance = context.requireAllowance();
  const prompt = call.prompt();
  try {
    const request = { harness, agent, runId: String(run.id), cwd, env, prompt, resume, allowance, paths };
    const { systemPrompt, ...invocation } = await buildInvocation(request);
    if (systemPrompt) {
      makePrivateFolder(dirname(systemPrompt.path));
      writeAtomically(systemPrompt.path, systemPrompt.text);
    }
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
