/** An event is a task with an input. It waits in its harness's line for as long as it must, and is never dropped. */

import { advice, raise } from "../alerts/raise.ts";
import type { Harness, OneShot } from "../config/model.ts";
import type { Event } from "../model/input.ts";
import type { Run } from "../model/run.ts";
import type { Firing } from "./enqueue.ts";
import { forgo, isFull, submit } from "./submit.ts";
import type { Transaction } from "./transaction.ts";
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
    // Unlike a sender or a file, a run that has ended cannot be asked again later, so its task waits for the user.
    const message = `max_queued = ${follower.maxQueued} tasks are waiting, so run ${run.id} of ${run.harness} was not passed on`;
    const skipped = forgo(tx, follower, firingOf(event, payload), {
      outcome: "skipped",
      reason: "queue_full",
      message,
    });
    raise(tx, ["missed", "failed"], {
      ...{ harness: follower.name, run_id: skipped.id, reason: skipped.reason },
      summary: `${follower.name} did not run: ${message}`,
      next: advice("rerun", skipped.id),
    });
  }
}

function firingOf(event: Event, payload: Uint8Array): Firing {
  return { trigger: event.kind, dueAt: event.receivedAt, input: { event }, payload, whenBlocked: "wait" };
}
