/** What starts from an earlier run: a reply to it, running it again, and publishing its work. */

import { advice } from "../alerts/raise.ts";
import type { OneShot } from "../config/model.ts";
import { barsBranch, flagsOf, isKeptBack, isWaivable } from "../model/flags.ts";
import type { Run } from "../model/run.ts";
import type { Task } from "../model/task.ts";
import { isQueuedFor } from "../model/task.ts";
import { STOPPED } from "../run/verdict.ts";
import type { Store } from "../store/store.ts";
import { UsageError } from "../text/errors.ts";
import { endRun } from "./close.ts";
import type { Order } from "./commands.ts";
import { byHand, inputFor, parentOf, replyGivenTo } from "./commands.ts";
import { requeue } from "./enqueue.ts";
import { endedRun, Refused, recordOf, taskOf } from "./lookup.ts";
import { requestStop, submit } from "./submit.ts";
import type { Transaction } from "./transaction.ts";

/** The harness that made a run, as the config has it now. Throws when it cannot run again. */
export function harnessOfRun(store: Store, id: number, harnessOf: (name: string) => OneShot | undefined): OneShot {
  const name = recordOf(store, id).harness;
  const harness = harnessOf(name);
  if (!harness) throw new UsageError(`run ${id} was of "${name}", which is no longer a one-shot in the config`);
  if (harness.error !== null) throw new UsageError(`"${name}" cannot run: ${harness.error}`);
  return harness;
}

/** How the person who asks will wait. */
export type Asking = Pick<Order, "parent" | "whenBlocked">;

/** Queues a message to the agent of run `id`, which opens its task again. Throws when it cannot be answered. */
export function reply(tx: Transaction, harness: OneShot, id: number, text: string, asking: Asking = {}): Run {
  const earlier = endedRun(tx.store, id);
  const task = taskOf(tx.store, earlier);
  if (text.trim() === "" || text.includes("\0")) throw new UsageError("the message is blank, or is not text");
  if (harness.prompt === null) throw new UsageError(`"${harness.name}" takes no prompt, so it cannot take a reply`);
  if (earlier.promptSha256 === null && task.workedRun === null)
    throw new Refused(`run ${id} started no agent, so there is nobody to reply to`);
  if (earlier.review === "superseded" && id !== task.workedRun)
    throw new Refused(`a later run has carried on from run ${id}. \`${advice("review")}\` shows which to reply to`);
  // A task whose runs went different ways goes on from the one that the user answers.
  if (earlier.outcome === "success" && earlier.trigger !== "publish")
    tx.store.tasks.noteProgress(task.id, { workedRun: id });
  return send(tx, harness, task, id, text, asking);
}

/** Closes the task of run `id`, and opens a new one with the same input. A reply is sent to its task again. */
export function rerun(tx: Transaction, harness: OneShot, id: number, asking: Asking = {}): Run {
  const { store } = tx;
  const earlier = endedRun(store, id);
  const task = taskOf(store, earlier);
  const sent = earlier.replyTo !== null && replyGivenTo(store, earlier);
  if (sent)
    return send(tx, harness, task, store.changes.waitingOf(task.id).at(-1)?.run ?? earlier.replyTo ?? id, sent, asking);

  const payload = task.payloadId === null ? undefined : store.payloads.get(task.payloadId);
  if (task.payloadId !== null && !payload)
    throw new Refused(`the payload of run ${id} is no longer kept; see keep_runs`);
  inputFor(harness, task.input);
  const run = submit(tx, harness, byHand(tx, { input: task.input, payload }, asking));
  const old = taskOf(store, earlier);
  const isUnfinished = old.state.is === "waiting" && old.state.for !== "review";
  if (run.endedAt === null && (isUnfinished || isQueuedFor(old, "retry", "limit", "fault")))
    requestStop(tx, old, "replaced");
  return run;
}

/** Queues a run with no agent, which takes over the work of run `id` less its flags, and has `on_success` run for it. */
export function publish(tx: Transaction, _harness: OneShot, id: number, asking: Asking = {}): Run {
  const { store } = tx;
  const earlier = endedRun(store, id);
  const task = taskOf(store, earlier);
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
function send(tx: Transaction, harness: OneShot, task: Task, replyTo: number, text: string, asking: Asking): Run {
  const { store } = tx;
  const { run } = task;
  if (task.state.is === "running" || isQueuedFor(task, "message")) {
    const what = run.replyTo === null ? "of the same task" : `a reply to run ${run.replyTo}`;
    throw new Refused(`run ${run.id}, ${what}, is still ${run.outcome}`);
  }
  const [change] = store.changes.waitingOf(task.id);
  if (change && !harness.worktree)
    throw new Refused(`"${harness.name}" no longer has a worktree, so it cannot continue the branch ${change.branch}`);
  if (run.endedAt === null) tx.emit({ type: "run", run: endRun(tx, run, { verdict: STOPPED.replaced }) });
  const isWaiting = store.messages.of(task.id).some((each) => each.state === "new" && each.text === text);
  if (!isWaiting) store.messages.add(task.id, store.runs.nextId() - 1, { from: "user", text });

  const { whenBlocked = "wait" } = asking;
  const fields = {
    trigger: "reply",
    replyTo,
    parent: parentOf(store, asking),
    runner: harness.runner?.name ?? null,
  } as const;
  const state = { is: "queued", why: "message", notBefore: 0 } as const;
  return requeue(tx, task, fields, { state, whenBlocked, owner: tx.owner, place: null });
}
