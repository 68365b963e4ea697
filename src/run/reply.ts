/** How a reply reaches the agent: in its old session, or else together with all that the session knew. */
import type { Agent } from "../agents/invocation.ts";
import type { Reply } from "../model/input.ts";
import { withoutMentions } from "../prompt/sections.ts";
import type { RunContext } from "./context.ts";
import { NOT_RESUMED, type Part } from "./step/fallback.ts";

/** The line-up with the agent that finished the earlier run first, and its session where that can be continued. */
export function lineUpForReply(
  context: RunContext,
  lineUp: Agent[],
  reply: Reply,
  cwd: string,
): Pick<Part, "lineUp" | "session"> {
  const { agent: earlier, sessionId, worktreePath } = reply;
  const ofKind = lineUp.filter(({ kind }) => kind === (earlier ?? lineUp[0])?.kind);
  const agent = ofKind.find(({ model }) => model === earlier?.model) ?? ofKind[0];
  const isSamePlace = worktreePath === null || `${cwd}/`.startsWith(`${worktreePath}/`);
  if (agent && sessionId !== null && isSamePlace)
    return { lineUp: [agent, ...lineUp.filter((each) => each !== agent)], session: sessionId };
  context.journal.notes.add(NOT_RESUMED);
  return { lineUp };
}

/** For an agent that does not have the earlier conversation. */
export function promptWithReply(prompt: string, { answer, message }: Reply): string {
  return `${prompt.trimEnd()}

## Your earlier answer

You have worked on this before, and answered:

${withoutMentions(answer ?? "(no answer)").replace(/^/gm, "> ")}

## The user's reply

${message}
`;
}
