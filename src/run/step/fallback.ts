/** One part of a run, played by its agent or, where that cannot use its account or its provider, by the next fallback. */
import type { Agent, Task } from "../../agents/invocation.ts";
import { adapterOf } from "../../agents/kinds.ts";
import { agentsOf } from "../../config/model.ts";
import type { RunContext } from "../context.ts";
import type { Limit, Verdict } from "../verdict.ts";
import { type AgentCall, type AgentResult, runAgent } from "./agent.ts";

export interface Part extends Pick<AgentCall, "name" | "cwd" | "env" | "isReview"> {
  /** The agent, then its fallbacks. */
  lineUp: Agent[];
  /** A session of the first agent's to continue. */
  session?: string;
  heading(agent: Agent): string | undefined;
  /** The time that a step of this name may take. 0 is no limit. */
  limitMs(step: string): number;
  /** Called only when that step has yet to be started. */
  prompt(step: string, continuesSession: boolean): Task["prompt"];
}

export const NOT_RESUMED = "no session could be resumed, so a fresh agent got the prompt, the answer and the message";

/** The place of the next agent to try after the one at `after`; -1 when there is none. */
export function nextAgent(lineUp: Agent[], after: number, isHeld: (agent: Agent) => boolean): number {
  const free = lineUp.findIndex((agent, index) => index > after && !isHeld(agent));
  // A run by hand starts although every agent is held.
  return after < 0 ? Math.max(free, 0) : free;
}

const isTurnedAway = ({ reason }: Verdict): boolean => reason === "usage_limit" || reason === "needs_login";

/** Each agent gets a step of its own, and the files as the one before left them. */
export async function runPart(context: RunContext, part: Part): Promise<AgentResult> {
  const { journal, record } = context;
  const { lineUp } = part;
  // In the journal, since a hold may come or go before another process replays this.
  const choose = async (after: number, justMet?: Limit): Promise<number> =>
    lineUp.length === 1
      ? nextAgent(lineUp, after, () => false)
      : journal.once(`${part.name}-after-${after}`, () =>
          nextAgent(lineUp, after, (agent) => record.isHeld(agent, justMet)),
        );

  let place = await choose(-1);
  if (place > 0) context.journal.notes.add(`${nameOf(lineUp[0])} is held, so ${nameOf(lineUp[place])} took over`);
  let resume = place === 0 && adapterOf(lineUp[0]?.kind ?? "command")?.resumes ? part.session : undefined;
  if (part.session !== undefined && resume === undefined) context.journal.notes.add(NOT_RESUMED);

  let loggedIn: Agent[] | undefined;
  const renewed = new Set<Agent>();
  for (let tries = 1; ; tries++) {
    const agent = lineUp[place] as Agent;
    const name = tries === 1 ? part.name : `${part.name}-${tries}`;
    const result = await runOne(context, part, { name, agent, resume }, tries > 1);
    const { verdict } = result;
    if (verdict.reason === "needs_login" && !renewed.has(agent)) {
      renewed.add(agent);
      const open = { name, agent, cwd: part.cwd, env: context.environment.variables(part.cwd) };
      if (await context.enclosure?.renewsLogin?.(result.step, open)) continue;
    }
    if (resume === undefined || !result.sessionMissing) {
      const next = isTurnedAway(verdict) || verdict.outage ? await choose(place, verdict.limit) : -1;
      if (verdict.reason === "needs_login") loggedIn = (loggedIn ?? lineUp).filter((each) => each !== agent);
      if (next < 0)
        return loggedIn && isTurnedAway(verdict) ? { ...result, verdict: { ...verdict, loggedIn } } : result;
      const successor = lineUp[next] as Agent;
      await journal.once(`${name}-handed-over`, () => {
        // An agent's error is otherwise shown only as the run's ending, which is now another agent's.
        if (verdict.message) context.show({ type: "notice", text: verdict.message });
        return verdict.outage ? undefined : record.handOver(verdict, nameOf(agent), nameOf(successor));
      });
      const met = verdict.outage ? "met an outage" : "met a usage limit";
      const fault = verdict.reason === "needs_login" ? "is not logged in" : met;
      context.journal.notes.add(`${nameOf(agent)} ${fault}, so ${nameOf(successor)} took over`);
      place = next;
    }
    if (resume !== undefined) context.journal.notes.add(NOT_RESUMED);
    resume = undefined;
  }
}

async function runOne(
  context: RunContext,
  part: Part,
  { name, agent, resume }: Pick<AgentCall, "name" | "agent" | "resume">,
  takesOver: boolean,
): Promise<AgentResult> {
  const { findings, journal } = context;
  const previous = { agent: findings.agent ?? null, model: findings.model ?? null };
  if (!part.isReview) Object.assign(findings, { agent: agent.kind, model: agent.model });
  try {
    return await runAgent(context, {
      ...{ name, agent, resume, cwd: part.cwd, env: part.env, isReview: part.isReview },
      heading: part.heading(agent) ?? (takesOver ? agent.kind : undefined),
      limitMs: part.limitMs(name),
      prompt: () => part.prompt(name, resume !== undefined),
    });
  } finally {
    const step = journal.step(name);
    // An agent that never started is not the run's.
    if (!step) Object.assign(findings, previous);
    else if (!part.isReview) findings.model ??= step.tally.model;
  }
}

/** The agents that got an answer in this run, which shows that no limit holds them. */
export function provenAgents({ harness, journal }: RunContext): Agent[] {
  const answered = journal.steps.filter(
    ({ tally, exit, stopped }) => !tally.error && (exit?.code === 0 || stopped === "lingered"),
  );
  return agentsOf(harness).filter(({ kind, model }) =>
    answered.some(({ agent }) => agent?.kind === kind && agent.model === model),
  );
}

const nameOf = (agent: Agent | undefined): string =>
  agent?.model ? `${agent.kind} (${agent.model})` : `${agent?.kind}`;
