import type { OneShot } from "../config/model.ts";
import type { Change } from "../model/change.ts";
import { type Continuation, isReply, type Message } from "../model/continuation.ts";
import { holdsSecret } from "../model/flags.ts";
import type { Task } from "../model/task.ts";
import type { StoredMessage } from "../store/messages.ts";
import type { Store } from "../store/store.ts";
import { canContinue } from "./next.ts";

/** What a task's run is told of the runs before it. Null for one that starts afresh. */
export function continuationOf(store: Store, harness: OneShot, task: Task): Continuation | null {
  const { run, workedRun } = task;
  const said = store.messages.of(task.id);
  const only = (wanted: (message: StoredMessage) => boolean): Message[] =>
    said.filter(wanted).map(({ from, text }) => ({ from, text }));
  const messages = only(({ state }) => state === "new");
  const hasReply = messages.some(isReply);
  const answered = store.runs.get(run.replyTo ?? 0)?.promptSha256 === null ? null : run.replyTo;
  const from = hasReply ? (workedRun ?? answered) : canContinue(harness) ? workedRun : null;
  if (from === null) return null;

  const earlier = store.runs.get(from);
  const changes = store.changes.waitingOf(task.id);
  const change = changes.find(({ branch }) => branch === earlier?.branch) ?? changes.at(-1);
  const leftSecret = change && holdsSecret(store.runs.get(change.run));
  const runs = store.runs.ofTask(task.id);
  const cleared = runs.findLast((each) => each.trigger === "publish" && each.branch === change?.branch);
  // A reply that took the place of a retry or a release has that run's work to do as well.
  const displaced = runs.find((each) => each.id > from && each.reason === "replaced" && !each.hasFolder);
  const cause =
    (displaced ?? run).trigger === "retry" ? "retry" : earlier?.reason === "usage_limit" ? "limit" : "interruption";
  return {
    from,
    why: hasReply && !displaced ? "message" : cause,
    ending: earlier?.message ?? null,
    messages,
    earlierMessages: only(
      (each) => each.state === "heard" && (each.from === "agent" ? each.after < from : isReply(each)),
    ),
    agent: earlier?.agent ? { kind: earlier.agent, model: earlier.model } : null,
    sessionId: earlier?.sessionId ?? null,
    answer: earlier?.answer ?? null,
    ticks: earlier?.ticks ?? null,
    worktreePath: earlier?.worktreePath ?? null,
    branch: change && !leftSecret ? branchToContinue(change, cleared?.tip) : null,
    leftSecret,
  };
}

/** The replies that wait for a task's next run. */
export const unheardReplies = (store: Store, task: number): Message[] =>
  store.messages
    .of(task)
    .filter((each) => each.state === "new" && isReply(each))
    .map(({ from, text }) => ({ from, text }));

function branchToContinue(
  { branch, repository, base, target, tip, publishedTip }: Change,
  clearedTip?: string | null,
): Continuation["branch"] {
  return base === null ? null : { name: branch, repository, base, target, tip, publishedTip, clearedTip };
}
