/** What is to be done about a task, given the state of the forge. Nothing here touches the store or the network. */

import { type Check, type Issue, isWanted, type Labelling, type Pull, type Remark } from "../../forge/state.ts";
import { describeEnding, isOwn } from "../../forge/wording.ts";
import type { Change } from "../../model/change.ts";
import { isReply, type Message } from "../../model/continuation.ts";
import { type Run, totalCost } from "../../model/run.ts";
import type { Task } from "../../model/task.ts";
import { doubled, HOUR } from "../../text/duration.ts";

export const MOST_ROUNDS = 3;
const MOST_TRIES = 10;

/** A task as the store has it. */
export interface TaskFacts {
  task: Task;
  /** Oldest first, both. */
  runs: Run[];
  messages: Message[];
  /** Its waiting change that has a pull request. */
  change: Change | undefined;
  isMarked(mark: string): boolean;
  now: number;
  pollMs: number;
}

/** What the forge says of it. `remarks` are those of trusted people, oldest first. */
export interface ForgeFacts {
  issue?: { issue: Issue | null; labelling: Labelling | undefined; remarks: Remark[] };
  pull?: { pull: Pull; remarks: Remark[]; checks: Check[]; targetChecks: Check[] };
}

/** `on` is the number of an issue or a pull request. */
export type Action =
  | { do: "cancel" }
  | { do: "accept"; change: Change; pull: Pull }
  | { do: "reject"; change: Change; why: string }
  | { do: "say"; on: number; mark: string; text: string }
  | { do: "reply" | "publish"; on: number; remarks: Remark[] }
  | { do: "mend" | "give up"; on: number; mark: string; failed: Check[] }
  | { do: "republish" };

export function decide(facts: TaskFacts, forge: ForgeFacts): Action[] {
  const { task, change } = facts;
  if (change && forge.pull && forge.pull.pull.state !== "open") {
    const { pull, remarks } = forge.pull;
    if (task.state.is === "running") return [];
    const why = remarks.findLast((each) => each.body.trim() !== "" && !isOwn(each))?.body ?? "";
    return [pull.state === "merged" ? { do: "accept", change, pull } : { do: "reject", change, why }];
  }
  if (isWithdrawn(facts, forge)) return [{ do: "cancel" }];
  const asked = requests(facts, forge);
  const next = asked.length > 0 ? asked : [...republishing(facts), ...mending(facts, forge)];
  return [...endings(facts, forge), ...next];
}

function isWithdrawn({ task, runs }: TaskFacts, forge: ForgeFacts): boolean {
  const taken = task.input.issue;
  if (!taken || !forge.issue || runs.some((run) => run.pullRequest !== null)) return false;
  const { issue, labelling } = forge.issue;
  if (task.run.reason === "withdrawn") return true;
  // A label that has been put anew was gone for a while.
  return issue?.id !== taken.id || !isWanted(issue, taken.label) || labelling?.mark !== taken.labelling;
}

/** One comment for each answer, and for each ending that leaves the task waiting. A pull request's body is its first answer. */
function endings({ task, runs, isMarked }: TaskFacts, { issue, pull }: ForgeFacts): Action[] {
  const opener = runs.find((run) => run.pullRequest !== null)?.id ?? Infinity;
  return runs.flatMap((run, index): Action[] => {
    const on = run.id >= opener ? pull?.pull.number : issue?.issue?.number;
    const waits = run.id === task.run.id && task.state.is === "waiting" && run.endedAt !== null;
    const isUnpublished = run.reason === "publish";
    // The first failure to publish may pass by itself, and all the later ones share a comment.
    const hasOpened = run.pullRequest !== null && run === runs.find((each) => each.pullRequest === run.pullRequest);
    const isNews = run.outcome === "success" ? !hasOpened : waits && !(isUnpublished && run.trigger !== "publish");
    const mark = isUnpublished ? `unpublished ${task.workedRun}` : `run ${run.id}`;
    if (!on || !isNews || isMarked(mark)) return [];
    return [{ do: "say", on, mark, text: describeEnding(run, totalCost(runs.slice(0, index + 1))) }];
  });
}

const isPublish = ({ kind, body }: Remark): boolean => kind === "comment" && /^\/harness\s+publish$/i.test(body.trim());

function requests({ task, isMarked }: TaskFacts, { issue, pull }: ForgeFacts): Action[] {
  const on = pull?.pull.number ?? issue?.issue?.number;
  // The earlier ones are part of the issue's text.
  const onIssue = issue?.remarks.filter(({ id }) => id > (task.input.issue?.lastComment ?? 0)) ?? [];
  const all = [...onIssue, ...(pull?.remarks ?? [])];
  const asks = ({ kind, id, isCommand }: Remark): boolean =>
    isCommand ||
    kind === "changes" ||
    kind === "inline" ||
    (kind === "review" && all.some(({ review }) => review === id));
  const fresh = all.filter((each) => asks(each) && !isMarked(each.mark));
  const byVerb = { publish: fresh.filter(isPublish), reply: fresh.filter((each) => !isPublish(each)) };
  return (["publish", "reply"] as const).flatMap((verb) =>
    on && byVerb[verb].length > 0 ? { do: verb, on, remarks: byVerb[verb] } : [],
  );
}

function republishing({ task, runs, now, pollMs }: TaskFacts): Action[] {
  const tries = runs.length - 1 - runs.findLastIndex((run) => run.reason !== "publish");
  const isDue = now >= task.run.changedAt + doubled(pollMs / 2, tries - 1, HOUR);
  return task.state.is === "waiting" && tries > 0 && tries < MOST_TRIES && isDue ? [{ do: "republish" }] : [];
}

/** Whether the checks of the head are of any concern now. Each head is mended once. */
export function heedsChecks({ task, runs, change, isMarked }: TaskFacts, { head, state }: Pull): boolean {
  // Just after a push, a forge may still name the head before.
  const isStale = head !== change?.publishedTip && runs.some(({ tip }) => tip === head);
  const isAtRest = task.state.is === "waiting" && task.state.for === "review" && task.run.outcome === "success";
  return state === "open" && isAtRest && !isStale && !isMarked(`checks ${task.id} ${head}`);
}

export const failedAtEnd = (checks: Check[]): Check[] =>
  checks.some(({ state }) => state === "pending") ? [] : checks.filter(({ state }) => state === "failed");

function mending({ task, messages }: TaskFacts, forge: ForgeFacts): Action[] {
  if (!forge.pull) return [];
  const { pull, checks, targetChecks } = forge.pull;
  const failsAnyway = ({ name }: Check): boolean =>
    targetChecks.some((each) => each.name === name && each.state === "failed");
  const failed = failedAtEnd(checks).filter((check) => !failsAnyway(check));
  const replies = messages.filter(isReply);
  const rounds = replies.length - 1 - replies.findLastIndex(({ from }) => from !== "ci");
  const mark = `checks ${task.id} ${pull.head}`;
  return failed.length > 0 ? [{ do: rounds < MOST_ROUNDS ? "mend" : "give up", on: pull.number, mark, failed }] : [];
}
