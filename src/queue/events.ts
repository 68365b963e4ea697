/** An event is a task with an input. It waits in its harness's line for as long as it must. */

import { advice, raise } from "../alerts/raise.ts";
import type { Harness, OneShot } from "../config/model.ts";
import { type Event, inputOf } from "../model/input.ts";
import type { SetAside } from "../model/reasons.ts";
import type { Run } from "../model/run.ts";
import { oneLine } from "../text/plain.ts";
import { closeTask } from "./close.ts";
import type { Firing } from "./enqueue.ts";
import { taskOf } from "./lookup.ts";
import { canContinue } from "./next.ts";
import { forgo, isFull, submit } from "./submit.ts";
import type { Transaction } from "./transaction.ts";

const MOST_RUNS_OF_A_FILE = 3;
const MOST_RUNS_IN_A_CHAIN = 10;
/** How many `after` events beyond `max_queued` wait for the user. Each holds a payload, so they could fill the disk. */
const MOST_SET_ASIDE = 100;

/** One task for each harness, all or none: "full" when one of them has `max_queued` tasks waiting already. */
export function submitEvent(tx: Transaction, harnesses: OneShot[], event: Event, payload: Uint8Array): Run[] | "full" {
  if (harnesses.some((harness) => isFull(tx.store, harness))) return "full";
  return harnesses.map((harness) => submit(tx, harness, firingOf(event, payload)));
}

export function followersOf(harnesses: Harness[], name: string): OneShot[] {
  return harnesses.filter((each): each is OneShot => each.mode === "oneshot" && each.after.includes(name));
}

/** Fires the harnesses that run `after` one that has just succeeded. `answerFor` gives each its payload. */
export function fireFollowers(tx: Transaction, run: Run, answerFor: (follower: OneShot) => Uint8Array): void {
  const event: Event = { kind: "after", source: `after.${run.harness}`, id: String(run.id), receivedAt: tx.now };
  for (const follower of tx.followersOf(run.harness)) {
    const payload = answerFor(follower);
    if (submitEvent(tx, [follower], event, payload) !== "full") continue;
    const message = `max_queued = ${follower.maxQueued} tasks are waiting, so run ${run.id} of ${run.harness} was not passed on`;
    // Unlike a sender or a file, a run that has ended cannot be asked again later, so its task waits for the user.
    const hasRoom = !isFull(tx.store, { ...follower, maxQueued: follower.maxQueued + MOST_SET_ASIDE });
    if (hasRoom) setAside(tx, follower, firingOf(event, payload), "queue_full", message);
    else
      drop(
        tx,
        follower,
        firingOf(event, payload),
        `${message}. It is not kept, since ${MOST_SET_ASIDE} more wait for you`,
      );
  }
}

/**
 * Fires for a watched file, unless the harness seems to be feeding itself. `during` has the harness's runs that were under way
 * when the file was written.
 */
export function fireForFile(
  tx: Transaction,
  harness: OneShot,
  path: string,
  contents: Uint8Array,
  during: Run[],
): void {
  const { name } = harness;
  const longest = (runs: Run[], kind: "ownFile" | "anyFile"): number =>
    Math.max(0, ...runs.map((run) => 1 + (inputOf(run).event?.streak?.[kind] ?? 0)));
  const streak = { ownFile: longest(runsForFile(during, path), "ownFile"), anyFile: longest(during, "anyFile") };
  if (streak.anyFile > MOST_RUNS_IN_A_CHAIN && (canContinue(harness) || harness.prompt !== null)) {
    // After `resume`, the count of runs in the chain starts afresh.
    streak.anyFile = 1;
    tx.store.standings.update(name, { paused: "own_files", pausedAt: tx.now });
    const summary = `${name} is paused: ${MOST_RUNS_IN_A_CHAIN} runs in a row were each fired by a file that was written during the run before`;
    const next = `have its runs write outside of what it watches, then ${advice("resume", name)}`;
    raise(tx, ["paused", "failed"], { harness: name, reason: "own_files", summary, next });
  }
  const event: Event = { kind: "watch", source: "watch", id: crypto.randomUUID(), receivedAt: tx.now, path };
  const firing = firingOf(during.length > 0 ? { ...event, streak } : event, contents);
  const message = `${oneLine(path)} has changed during each of its last ${streak.ownFile} runs`;
  if (streak.ownFile < MOST_RUNS_OF_A_FILE) submit(tx, harness, firing);
  else setAside(tx, harness, firing, "file_changing", message);
}

export const runsForFile = (runs: Run[], path: string): Run[] =>
  runs.filter((run) => inputOf(run).event?.path === path);

/** Makes a task that waits for the user without having run. */
function setAside(tx: Transaction, harness: OneShot, firing: Firing, reason: SetAside, message: string): void {
  const { id } = forgo(tx, harness, firing, { outcome: "skipped", reason, message });
  const facts = { harness: harness.name, run_id: id, reason, next: advice("rerun", id) };
  raise(tx, ["missed", "failed"], { ...facts, summary: `${harness.name} did not run: ${message}` });
}

/** Records an event as skipped, and keeps neither its task nor its payload. */
function drop(tx: Transaction, harness: OneShot, firing: Firing, message: string): void {
  const run = forgo(tx, harness, firing, { outcome: "skipped", reason: "queue_full", message });
  closeTask(tx, taskOf(tx.store, run), "failed");
  const facts = { harness: harness.name, run_id: run.id, reason: "dropped", next: advice("tasks", harness.name) };
  raise(tx, ["missed", "failed"], { ...facts, summary: `${harness.name} did not run: ${message}` });
}

function firingOf(event: Event, payload: Uint8Array): Firing {
  return { trigger: event.kind, dueAt: event.receivedAt, input: { event }, payload, whenBlocked: "wait" };
}
