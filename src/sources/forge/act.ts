/** Carries decisions out. A change to a task is marked in its own transaction, and a comment after it has been posted. */

import { advice, raise } from "../../alerts/raise.ts";
import { inTurn, record } from "../../changes/decide.ts";
import { fetchTarget } from "../../changes/pull-request.ts";
import type { OneShot } from "../../config/model.ts";
import type { Forge } from "../../forge/forge.ts";
import { fingerprint, type Issue, type Labelling } from "../../forge/state.ts";
import { askForLabel, givingUp, refusal, tellChecks, tellRemarks } from "../../forge/wording.ts";
import type { Change } from "../../model/change.ts";
import type { Message } from "../../model/continuation.ts";
import type { Task } from "../../model/task.ts";
import { closeTask } from "../../queue/close.ts";
import { enqueue, placeFor, requeue } from "../../queue/enqueue.ts";
import { Refused, taskOf } from "../../queue/lookup.ts";
import { publish, queueReply } from "../../queue/replies.ts";
import { requestStop } from "../../queue/submit.ts";
import type { Transaction } from "../../queue/transaction.ts";
import { UsageError } from "../../text/errors.ts";
import { oneLine } from "../../text/plain.ts";
import type { Transactor } from "../../worker/transactor.ts";
import { type Action, MOST_ROUNDS } from "./decide.ts";

const MOST_CHECKS_TOLD = 10;

export interface Actor {
  forge: Forge;
  transactor: Transactor;
  harness: OneShot;
}

/** It outlasts a renaming of the repository. */
export const issueKey = ({ remote }: Forge, { id }: Issue): string => `issue ${remote.settings.host} ${id}`;

/** For an issue that somebody trusted has labelled: makes its task, unless a stranger may have changed it since. */
export async function take({ forge, transactor, harness }: Actor, issue: Issue, labelling: Labelling): Promise<void> {
  const { id, number, url } = issue;
  const { mark, label } = labelling;
  if (!(await forge.isTrusted(issue.author)) && (await forge.adapter.wasEdited(issue, labelling.at))) {
    await forge.sayOnce(number, mark, askForLabel(label));
    return transactor.transactSoon(({ store }) => store.forges.mark(mark, null));
  }
  const lastComment = (await forge.comments(number)).reduce((last, each) => Math.max(last, each.id), 0);
  const taken = { id, number, url, label, labelling: mark, fingerprint: fingerprint(issue), lastComment };
  const input = { title: oneLine(issue.title), issue: taken };
  const key = issueKey(forge, issue);
  await transactor.transactSoon((tx) => {
    if (tx.store.tasks.openWithKey(key) || tx.store.forges.isMarked(mark)) return;
    enqueue(tx, harness, { trigger: "issue", input, key, whenBlocked: "wait" });
    tx.store.forges.mark(mark, null);
  });
}

/** `seen` is the task as it was decided on. */
export async function act(actor: Actor, seen: Task, action: Action): Promise<void> {
  const { forge, transactor, harness } = actor;
  /** A task that has moved on meanwhile is left to the next poll. */
  const change = (marks: string[], work: (tx: Transaction, task: Task) => unknown): Promise<void> =>
    transactor.transactSoon((tx) => {
      const task = tx.store.tasks.get(seen.id);
      if (task?.run.id !== seen.run.id || task.state.is !== seen.state.is) return;
      work(tx, task);
      for (const mark of marks) tx.store.forges.mark(mark, task.id);
    });
  const say = async (on: number, marks: string[], text: string): Promise<void> => {
    await forge.sayOnce(
      on,
      `${marks[0]} ${transactor.store.runs.get(seen.id)?.startedAt} ${transactor.store.folder}`,
      text,
    );
    await transactor.transactSoon(({ store }) => marks.map((mark) => store.forges.mark(mark, seen.id)));
  };
  const changeOrRefuse = (on: number, ...[marks, work]: Parameters<typeof change>): Promise<void> =>
    change(marks, work).catch((error) => {
      if (error instanceof Refused || error instanceof UsageError) return say(on, marks, refusal(error.message));
      throw error;
    });

  switch (action.do) {
    case "say":
      return say(action.on, [action.mark], action.text);
    case "cancel":
      return change([], cancel);
    case "republish":
      return change([], (tx, task) => publish(tx, harness, task.run.id));
    case "publish":
    case "reply": {
      const message: Message = { from: "forge", text: tellRemarks(action.remarks) };
      return changeOrRefuse(
        action.on,
        action.remarks.map(({ mark }) => mark),
        (tx, task) => (action.do === "reply" ? reply(tx, harness, task, message) : publish(tx, harness, task.run.id)),
      );
    }
    case "mend": {
      const failed = [];
      for (const check of action.failed.slice(0, MOST_CHECKS_TOLD))
        failed.push({ ...check, output: (await check.log?.().catch(() => "")) ?? "" });
      const message: Message = { from: "ci", text: tellChecks(failed) };
      return changeOrRefuse(action.on, [action.mark], (tx, task) => reply(tx, harness, task, message));
    }
    case "give up": {
      const names = oneLine(action.failed.map(({ name }) => name).join(", "));
      const why = `after ${MOST_ROUNDS} rounds of mending, these checks still fail: ${names}`;
      await say(action.on, [`gave up on ${action.mark}`], givingUp(why));
      return change([action.mark], (tx, task) => waitForAnswer(tx, task, why));
    }
    case "accept":
      await fetchTarget(forge, action.change, action.pull);
      return close(transactor, action.change, "accepted");
    case "reject":
      return close(transactor, action.change, "rejected", action.why);
  }
}

/** A branch that the task has left stays in the repository, but is not up for review. */
function cancel(tx: Transaction, task: Task): void {
  const { store } = tx;
  store.messages.withdrawSince(task.id, task.run.id);
  if (task.run.endedAt === null) requestStop(tx, task, "withdrawn");
  if (task.state.is === "running") return;
  for (const { id } of store.changes.waitingOf(task.id)) store.changes.setAside(id);
  closeTask(tx, taskOf(store, task.run), "cancelled");
  store.forges.unmark(`${task.input.issue?.labelling}`);
}

function reply(tx: Transaction, harness: OneShot, task: Task, message: Message): void {
  // No agent has started, so there is none to reply to: the task begins again, and the message goes along.
  const state = { is: "queued", why: "new", notBefore: 0 } as const;
  const beginsAgain = task.workedRun === null && task.run.endedAt !== null;
  const run = beginsAgain
    ? requeue(tx, task, { trigger: "issue" }, { state, whenBlocked: "wait", owner: null, place: placeFor(task) })
    : task.run;
  queueReply(tx, harness, run.id, message);
}

function waitForAnswer(tx: Transaction, { id, harness, run }: Task, message: string): void {
  tx.store.runs.update(run.id, { message });
  tx.store.tasks.rest(id, { is: "waiting", for: "answer" });
  const facts = { harness, run_id: run.id, reason: "needs_human", next: advice("reply", run.id, "MESSAGE") };
  raise(tx, ["failed"], { ...facts, summary: `${harness} needs you: ${message}` }, { isUnique: true });
}

function close({ store, emit }: Transactor, seen: Change, review: "accepted" | "rejected", why = ""): Promise<void> {
  return inTurn(store, async () => {
    const change = store.changes.heldBy(seen.run);
    if (change?.review !== "waiting" || taskOf(store, change).state.is === "running") return;
    await record(store, change, { review }, () => {
      if (why) store.runs.update(change.run, { rejection: why });
      // A reply that is only queued has come too late.
      closeTask({ store, now: Date.now() }, taskOf(store, change), review);
    });
    emit({ type: "info", harness: change.harness, message: `run ${change.run} is ${review}: ${change.pullRequest}` });
  });
}
