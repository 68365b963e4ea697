import { lstatSync } from "node:fs";
import { dirname } from "node:path";
import { type Adapter, MODEL_IN_USE } from "../../agents/adapter.ts";
import { type Agent, continuesSession, type Task, UndeliverablePrompt } from "../../agents/invocation.ts";
import { adapterOf } from "../../agents/kinds.ts";
import { readMcpServers } from "../../agents/mcp.ts";
import { isOnSubscription } from "../../agents/subscription.ts";
import { parsePlainToml } from "../../config/document.ts";
import type { Environment } from "../../platform/executable.ts";
import { makePrivateFolder, writeAtomically } from "../../platform/files.ts";
import { removeFolder } from "../../platform/remove-folder.ts";
import { oneLine } from "../../text/plain.ts";
import { PASSED_ON, requireAnswer, withQuestion } from "../answer.ts";
import type { RunContext } from "../context.ts";
import type { Step } from "../journal.ts";
import { placeholderValues } from "../values.ts";
import { failure, type Limit, LOST, RunEnded, timedOut, type Verdict } from "../verdict.ts";
import { buildInvocation } from "./invocation.ts";
import { judgeAgent, judgeCommand } from "./judge.ts";
import { pricerFor } from "./prices.ts";
import { type Command, type EndedStep, runStep } from "./step.ts";
import { answerOf, type Tally } from "./tally.ts";

export interface AgentCall {
  name: string;
  heading?: string;
  agent: Agent;
  cwd: string;
  env?: Environment;
  /** Whether it only looks at the work of another part, whose agent and answer stay the run's. */
  isReview?: boolean;
  /** The id of a session to continue. */
  resume?: string;
  /** 0 is no limit. */
  limitMs: number;
  /** The text, and the private file that already holds it. Called only when the agent has yet to be started. */
  prompt(): Task["prompt"];
}

export interface AgentResult {
  verdict: Verdict;
  /** Masked, and abridged if it is long. */
  answer: string;
  step: Step;
  /** Whether it was to continue a session that its CLI does not have. */
  sessionMissing: boolean;
}

const NO_SIDE_FILE =
  "did not tell whether its answer was cut off. Telemetry, a sandbox or a data folder of its own can keep it from that";

/** One agent process, started or adopted, watched and judged. */
export async function runAgent(context: RunContext, call: AgentCall): Promise<AgentResult> {
  const { harness } = context;
  const { agent } = call;
  const adapter = adapterOf(agent.kind);
  const promptSha256 = context.journal.recall<string>("prompt");
  if (promptSha256 && context.journal.step(call.name)) context.findings.promptSha256 = promptSha256;
  const isPassedOn = !adapter && !call.isReview && context.record.hasFollowers();
  const known: Partial<Tally> = {};
  const step = await runStep(context, {
    ...call,
    adapter,
    agent: {
      kind: agent.kind,
      model: agent.model,
      continuesSession: call.resume !== undefined || continuesSession(agent),
    },
    runs: agent,
    price: await pricerFor(context.settings, agent, {
      isFlat: isFlat(context, agent, call.cwd),
      isCapped: context.allowance() !== null,
    }),
    idleMs: harness.idleTimeoutMs,
    maxTurns: adapter?.turns === "counted" ? agent.maxTurns : 0,
    overdue: timedOut(harness.timeoutMs),
    unstartable: "spawn",
    wholeStdout: isPassedOn ? PASSED_ON : undefined,
    prepare(env, cwd) {
      if (env.TZ !== process.env.TZ) known.timezone = env.TZ || null;
      if (agent.mcpConfig) known.servers = readMcpServers(agent.mcpConfig).map(({ name }) => name);
      return prepare(context, { ...call, cwd }, env);
    },
    started() {
      Object.assign((context.journal.step(call.name) as Step).tally, known);
      // Only now, since a record with a digest is taken to have had an agent.
      if (promptSha256) context.report({ promptSha256 });
    },
  }).finally(() => clearSide(context));

  const answer = answerOf(step.tally);
  Object.assign(context.findings, {
    exitCode: step.exit.code,
    answer: answer || null,
    sessionId: step.tally.sessionId,
  });
  const { tally } = step;
  // Only codex runs commands when it is to read, and a test that it runs may well try to write.
  const verdict = verdictOf(step, agent, harness.allowDenials || (agent.readOnly && agent.kind === "codex"));
  if (verdict.outcome === "success") requireAnswer(context, step);
  if (verdict.outcome === "success" && hasSideFile(adapter) && !tally.hasCalls && !tally.stopReason)
    context.journal.notes.add(`${agent.kind} ${NO_SIDE_FILE}`);
  const complaints = `${tally.error?.message ?? ""}\n${tally.stderr}\n${tally.stdout}`;
  const mayHaveMissed = call.resume !== undefined && verdict.outcome === "failed" && !tally.usedTools;
  const sessionMissing = mayHaveMissed && adapter?.resumes?.missing.test(complaints) === true;
  // Some CLIs give their refusal in the form of an answer.
  const hasOwnAnswer = !verdict.message?.includes(oneLine(answer)) && !tally.error?.message.includes(answer);
  const isTurnedAway = verdict.reason === "needs_login" || verdict.reason === "usage_limit";
  if (sessionMissing || (isTurnedAway && !tally.usedTools && !hasOwnAnswer)) step.didNothing = true;
  // A CLI that stops itself was given the tightest cap.
  const allowance = verdict.reason === "budget" && !step.stopped ? context.allowance() : null;
  return {
    verdict: {
      ...withQuestion(context, step, verdict),
      ...(allowance?.period && allowance.leftUsd <= 0 && { sharedCap: true }),
      ...(verdict.reason === "needs_login" && { login: adapter?.login, outsideFault: true }),
      ...(verdict.reason === "usage_limit" && { limit: limitOf(tally, agent) }),
    },
    answer,
    step,
    sessionMissing,
  };
}

const hasSideFile = (adapter?: Adapter): boolean => adapter?.readSide !== undefined && !adapter.sessionFile;

/** Side files are large and not masked. Those of a step that is still to be adopted must stay. */
async function clearSide({ journal, folder }: RunContext): Promise<void> {
  if (journal.steps.every((step) => step.exit)) await removeFolder(folder.side).catch(() => {});
}

function isFlat({ harness, environment }: RunContext, agent: Agent, cwd: string): boolean {
  try {
    // No login of this machine's goes to a Pod.
    return (
      !harness.runner && isOnSubscription(agent, { cwd, env: environment.variables(cwd), parseToml: parsePlainToml })
    );
  } catch {
    // The step itself reports an env file that cannot be used, and the CLI its own files.
    return false;
  }
}

function limitOf({ error, sleep, lastComplaint }: Tally, agent: Agent): Limit {
  const { resetsAt, model } = error ?? sleep?.error ?? lastComplaint ?? {};
  return { agent, resetsAt, model: model === MODEL_IN_USE ? agent.model?.toLowerCase() : model };
}

async function prepare(context: RunContext, call: AgentCall, env: Environment): Promise<Command> {
  const { harness, run, paths } = context;
  const { agent, cwd, resume } = call;
  const allowance = context.requireAllowance();
  const prompt = call.prompt();
  const values = placeholderValues(context);
  const payload = !prompt && context.input.event ? context.folder.payload : undefined;
  try {
    const request = { harness, agent, runId: String(run.id), cwd, env, prompt, resume, allowance, paths, values };
    const invocation = await buildInvocation(request);
    for (const [path, text] of Object.entries(invocation.files)) {
      makePrivateFolder(dirname(path));
      writeAtomically(path, text);
    }
    if (hasSideFile(adapterOf(agent.kind))) makePrivateFolder(context.folder.step(call.name).sideLogs);
    const given = [...new Set([...Object.keys(invocation.files), ...(prompt ? [prompt.path] : [])])];
    // A symlink among the watched files could lead to anything that the sandbox hides.
    const watched = harness.sandbox && context.input.event?.path;
    if (watched && lstatSync(watched, { throwIfNoEntry: false })?.isFile()) given.push(watched);
    return { ...invocation, given, stdin: invocation.delivery === "stdin" ? prompt?.path : payload };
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
