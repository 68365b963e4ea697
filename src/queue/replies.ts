/** What starts from an earlier run: a reply to it, running it again, and publishing its work. */

import { advice } from "../alerts/raise.ts";
import type { OneShot } from "../config/model.ts";
import { isReply, type Message } from "../model/continuation.ts";
import { barsBranch, flagsOf, isKeptBack, isWaivable } from "../model/flags.ts";
import type { Run } from "../model/run.ts";
import type { Task } from "../model/task.ts";
import { isQueuedFor } from "../model/task.ts";
import { STOPPED } from "../run/verdict.ts";
import type { Store } from "../store/store.ts";
import { UsageError } from "../text/errors.ts";
import { endRun } from "./close.ts";
import type { Order } from "./commands.ts";
import { byHand, inputFor, parentOf, repliesGivenTo } from "./commands.ts";
import { unheardReplies } from "./continuation.ts";
import { joinLine, requeue, requireOwnKey } from "./enqueue.ts";
import { endedRun, isAnswerOnly, Refused, recordOf, requireNotInUse, taskOf } from "./lookup.ts";
import { requestStop, submit } from "./submit.ts";
import type { Transaction } from "./transaction.ts";

/** The harness that made a run, as the config has it now. Throws when it cannot run again. */
export function harnessOfRun(store: Store, id: number, config: Pick<Transaction, "harnessFor">): OneShot {
  const run = recordOf(store, id);
  const name = run.harness;
  const harness = config.harnessFor(run);
  if (!harness) throw new UsageError(`run ${id} was of "${name}", which is no longer a one-shot in the config`);
  if (harness.error !== null) throw new UsageError(`"${name}" cannot run: ${harness.error}`);
  return harness;
}

/** How the person who asks will wait. */
export type Asking = Pick<Order, "parent" | "whenBlocked">;

/** Queues a message to the agent of run `id`, for this process to deliver. Throws when it cannot be answered. */
export function reply(tx: Transaction, harness: OneShot, id: number, text: string, asking: Asking = {}): Run {
  const { run, state } = taskOf(tx.store, recordOf(tx.store, id));
  const message: Message = { from: "user", text };
  requireDeliverable(harness, message);
  requireNotInUse(tx.store, run.task);
  if (id === run.id && run.endedAt === null && state.is !== "waiting") throw stillUnderWay(run, "");
  return replyToEnded(tx, harness, id, message, asking);
}

/**
 * Leaves a message for the task of run `id`, in whatever state that is, for any serve to deliver. Messages that wait together
 * go to one run, in order. Returns the task's latest run: the one that is to be given the message, unless it is running.
 */
export function queueReply(tx: Transaction, harness: OneShot, id: number, message: Message): Run {
  const task = taskOf(tx.store, recordOf(tx.store, id));
  const { run, state, workedRun } = task;
  requireDeliverable(harness, message);
  const takesItAlong = workedRun === null || run.trigger === "publish" || isQueuedFor(task, "message");
  if (run.endedAt === null && (state.is === "running" || takesItAlong)) {
    // A task that has a new reply when its run ends is queued again.
    addOnce(tx.store, task, run.id, message);
    return run;
  }
  const next = replyToEnded(tx, harness, id === run.id && run.endedAt === null ? (workedRun ?? id) : id, message, {});
  joinLine(tx, taskOf(tx.store, next), FOR_MESSAGE);
  return recordOf(tx.store, next.id);
}

const FOR_MESSAGE = { is: "queued", why: "message", notBefore: 0 } as const;

function requireDeliverable({ name, prompt }: OneShot, { text }: Message): void {
  if (text.trim() === "" || text.includes("\0")) throw new UsageError("the message is blank, or is not text");
  if (prompt === null) throw new UsageError(`"${name}" takes no prompt, so it cannot take a reply`);
}

const stillUnderWay = ({ id, outcome }: Run, what: string): Refused =>
  new Refused(
    `run ${id}${what} is still ${outcome}. \`${advice("reply", "--queue", id, "MESSAGE")}\` leaves a message`,
  );

function replyToEnded(tx: Transaction, harness: OneShot, id: number, message: Message, asking: Asking): Run {
  const earlier = endedRun(tx.store, id);
  const task = taskOf(tx.store, earlier);
  if (earlier.promptSha256 === null && task.workedRun === null)
    throw new Refused(`run ${id} started no agent, so there is nobody to reply to`);
  if (earlier.review === "superseded" && id !== task.workedRun)
    throw new Refused(`a later run has carried on from run ${id}. \`${advice("review")}\` shows which to reply to`);
  // Of a task's several successful runs, the next run continues the one that the user replies to.
  if (earlier.outcome === "success" && earlier.trigger !== "publish")
    tx.store.tasks.noteProgress(task.id, { workedRun: id });
  return send(tx, harness, task, id, [message], asking);
}

/** Adds nothing where the same words already wait for the same run. */
function addOnce({ messages }: Store, { id, state }: Task, after: number, message: Message): void {
  const last = messages.of(id).findLast((each) => each.state === "new" && isReply(each));
  const isGiven = state.is === "running" && last !== undefined && last.after < after;
  if (isGiven || last?.text !== message.text || last.from !== message.from) messages.add(id, after, message);
}

/** Closes the task of run `id`, and opens a new one with the same input. A reply is sent to its task again. */
export function rerun(tx: Transaction, harness: OneShot, id: number, asking: Asking = {}): Run {
  const { store } = tx;
  const earlier = endedRun(store, id);
  const task = taskOf(store, earlier);
  requireNotInUse(store, task.id);
  const sent = repliesGivenTo(store, earlier);
  if (earlier.replyTo !== null && sent.length > 0) {
    const unheard = unheardReplies(store, task.id).map(({ text }) => text);
    const again = sent.filter(({ text }) => !unheard.includes(text));
    return send(tx, harness, task, store.changes.waitingOf(task.id).at(-1)?.run ?? earlier.replyTo, again, asking);
  }

  const payload = task.payloadId === null ? undefined : store.payloads.get(task.payloadId);
  if (task.payloadId !== null && !payload)
    throw new Refused(`the payload of run ${id} is no longer kept; see keep_runs`);
  inputFor(harness, task.input);
  const key = task.firstKey;
  requireOwnKey(store, { ...task, key });
  if (key !== null && (task.state.is === "running" || isQueuedFor(task, "new", "message")))
    throw new Refused(`run ${task.run.id}, of the same task, is still ${task.run.outcome}`);
  // No two open tasks have one key, and this one stays open while a branch of it waits.
  store.tasks.setKey(task.id, null);
  const run = submit(tx, harness, byHand(tx, { input: task.input, payload, key }, asking));
  if (run.endedAt === null) for (const message of sent) store.messages.add(run.task, run.id - 1, message);
  const old = taskOf(store, earlier);
  const isUnfinished = old.state.is === "waiting" && (old.state.for !== "review" || isAnswerOnly(store, old));
  if (run.endedAt === null && (isUnfinished || isQueuedFor(old, "retry", "limit", "fault")))
    requestStop(tx, old, "replaced");
  if (run.endedAt !== null || taskOf(store, earlier).state.is === "closed") store.tasks.setKey(task.id, task.key);
  return run;
}

/** Queues a run with no agent, which takes over the work of run `id` less its flags, and publishes it. */
export function publish(tx: Transaction, _harness: OneShot, id: number, asking: Asking = {}): Run {
  const { store } = tx;
  const earlier = endedRun(store, id);
  const task = taskOf(store, earlier);
  requireNotInUse(store, task.id);
  const refusal = whyNotPublished(earlier, task);
  if (refusal) throw new Refused(`run ${id} is not published: ${refusal}`);

  const { repository, branch, target, base, tip, diffstat, answer, model, proof } = earlier;
  const flags = JSON.stringify(flagsOf(earlier).filter((flag) => !isWaivable(flag)));
  const fields = { trigger: "publish", retryOf: id, parent: parentOf(store, asking) } as const;
  const state = { is: "queued", why: "new", notBefore: 0 } as const;
  const run = requeue(tx, task, fields, {
    state,
    whenBlocked: asking.whenBlocked ?? "wait",
    owner: tx.owner,
    place: null,
  });
  return store.runs.update(run.id, { repository, branch, target, base, tip, diffstat, answer, model, proof, flags });
}

function whyNotPublished(run: Run, task: Task): string | undefined {
  const barring = flagsOf(run).find(barsBranch);
  if (barring) return barring.message;
  if (run.outcome === "success") return "it succeeded, so nothing was kept back";
  if (!isKeptBack(run)) return `it ended as ${run.reason ?? run.outcome}, and only work that has passed its check is`;
  if (task.run.endedAt === null) return `run ${task.run.id}, of the same task, is still ${task.run.outcome}`;
  if (run.review === null ? task.run.id !== run.id : run.review === "superseded")
    return "a later run has carried on from it";
  return run.review === null || run.review === "waiting" ? undefined : `it has been ${run.review}`;
}

/** A reply takes the place of a retry or a release that waits, and waits only for a place among its harness's runs. */
function send(
  tx: Transaction,
  harness: OneShot,
  task: Task,
  replyTo: number,
  messages: Message[],
  asking: Asking,
): Run {
  const { store } = tx;
  const { run } = task;
  if (task.state.is === "running" || isQueuedFor(task, "message"))
    throw stillUnderWay(run, run.replyTo === null ? ", of the same task," : `, a reply to run ${run.replyTo},`);
  const twin = task.state.is === "closed" && task.key !== null && store.tasks.openWithKey(task.key);
  if (twin) throw new Refused(`its task is closed, and run ${twin.run.id} has taken up the same work. Reply to that`);
  const [change] = store.changes.waitingOf(task.id);
  if (change && !harness.worktree)
    throw new Refused(`"${harness.name}" no longer has a worktree, so it cannot continue the branch ${change.branch}`);
  if (run.endedAt === null) tx.emit({ type: "run", run: endRun(tx, run, { verdict: STOPPED.replaced }) });
  for (const message of messages) addOnce(store, task, store.runs.nextId() - 1, message);

  const { whenBlocked = "wait" } = asking;
  const fields = {
    trigger: "reply",
    replyTo,
    parent: parentOf(store, asking),
    runner: harness.runner?.name ?? null,
  } as const;
  return requeue(tx, task, fields, { state: FOR_MESSAGE, whenBlocked, owner: tx.owner, place: null });
}
