/** How a later run of a task reaches its agent: in the old session, or else together with all that the session knew. */
import type { Agent } from "../agents/invocation.ts";
import type { Continuation } from "../model/continuation.ts";
import { fenced, withoutMentions } from "../prompt/sections.ts";
import type { RunContext } from "./context.ts";
import { attachesFiles, quoteMessages } from "./prompts.ts";
import { NOT_RESUMED, type Part } from "./step/fallback.ts";
import type { Site } from "./worktree/site.ts";

/** The line-up with the agent that finished the earlier run first, and its session where that can be continued. */
export function lineUpToContinue(
  context: RunContext,
  lineUp: Agent[],
  { agent: earlier, sessionId, worktreePath }: Continuation,
  cwd: string,
): Pick<Part, "lineUp" | "session"> {
  const ofKind = lineUp.filter(({ kind }) => kind === (earlier ?? lineUp[0])?.kind);
  const agent = ofKind.find(({ model }) => model === earlier?.model) ?? ofKind[0];
  const isSamePlace = worktreePath === null || `${cwd}/`.startsWith(`${worktreePath}/`);
  if (agent && sessionId !== null && isSamePlace)
    return { lineUp: [agent, ...lineUp.filter((each) => each !== agent)], session: sessionId };
  context.journal.notes.add(NOT_RESUMED);
  return { lineUp };
}

const GO_ON = "Look at where the work stands, and finish the task without repeating what is done.";
const OPENINGS = {
  retry: "Your last attempt at this task failed. Find the cause, mend it, and finish the task.",
  limit: `A usage limit stopped you, and has now lifted. ${GO_ON}`,
  interruption: `You were interrupted, through no fault of yours. ${GO_ON}`,
};

const NEW_BRANCH =
  "Your earlier commits held a secret, so you are on a new branch that has none of that work. Commit no secret.";

function toldOfCommits({ journal }: RunContext, branch: Continuation["branch"]): string[] {
  if (!branch?.tip || journal.recall<Site>("site")?.start === branch.tip) return [];
  const look = `\`git log -p ${branch.tip}..HEAD\` shows them`;
  return [
    `Your branch has gained commits, perhaps from a person: ${look}. Keep what they changed, unless you are asked not to.`,
  ];
}

function toldOfMerge({ journal, harness }: RunContext): string[] {
  const merge = journal.recall<Site>("site")?.merge;
  if (!merge) return [];
  const files = fenced("the list of the files that conflict", merge.conflicts.join("\n"), attachesFiles(harness));
  const task =
    "Resolve each conflict, keeping what both sides meant, and leave no markers. Do not abort the merge: Harness commits it.";
  return [`Your branch conflicts with ${merge.name}, which Harness has begun to merge into it. ${task}`, files];
}

/** What the earlier session has yet to be told. A reply is the user's own words, and what has become of the branch. */
export function continuingMessage(context: RunContext, continuation: Continuation): string {
  const { why, ending, messages, branch, leftSecret } = continuation;
  const opening = [...(why === "message" ? [] : [OPENINGS[why]]), ...(leftSecret ? [NEW_BRANCH] : [])];
  // It may quote what a program printed.
  const cause = why === "retry" && ending ? [fenced("what went wrong", ending, attachesFiles(context.harness))] : [];
  const news = [...toldOfCommits(context, branch), ...toldOfMerge(context)];
  return [...opening, ...cause, ...quoteMessages(context, messages), ...news].join("\n\n");
}

const section = (heading: string, body: string): string => (body ? `\n## ${heading}\n\n${body}\n` : "");

/** The task as the user has put it so far. */
export const withEarlierReplies = (context: RunContext, prompt: string, { earlierMessages }: Continuation): string =>
  `${prompt.trimEnd()}\n${section("The user's earlier replies", quoteMessages(context, earlierMessages).join("\n\n"))}`;

/** For an agent that does not have the earlier conversation. */
export function withHistory(context: RunContext, prompt: string, continuation: Continuation): string {
  const quoted = withoutMentions(continuation.answer ?? "(no answer)", attachesFiles(context.harness)).replace(
    /^/gm,
    "> ",
  );
  return [
    withEarlierReplies(context, prompt, continuation),
    section("Your earlier answer", `You have worked on this before, and answered:\n\n${quoted}`),
    section(
      continuation.why === "message" ? "The user's reply" : "Why you run again",
      continuingMessage(context, continuation),
    ),
  ].join("");
}
