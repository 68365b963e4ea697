/** An event is a queued record with an input. It waits in its harness's line for as long as it must, and is never dropped. */
import { advice, raise } from "../alerts/raise.ts";
import type { Harness, OneShot } from "../config/model.ts";
import type { Event, RunInput } from "../model/input.ts";
import type { Run } from "../model/run.ts";
import { overlapOf } from "./admit.ts";
import { type Firing, forgo, requestStop } from "./submit.ts";
import type { Transaction } from "./transaction.ts";

/** One record for each harness, all or none: "full" when one of them has `max_queued` events waiting already. */
export function submitEvent(tx: Transaction, harnesses: OneShot[], event: Event, payload: Uint8Array): Run[] | "full" {
  if (harnesses.some((harness) => tx.store.backlog.countOf(harness.name) >= harness.maxQueued)) return "full";
  return harnesses.map((harness) =>
    enterLine(tx, harness, { ...firingOf(event), payloadId: tx.store.payloads.add(payload) }),
  );
}

export function followersOf(harnesses: Harness[], name: string): OneShot[] {
  return harnesses.filter((each): each is OneShot => each.mode === "oneshot" && each.after.includes(name));
}

/** Fires the harnesses that run `after` one that has just succeeded. `answerFor` gives each its payload. */
export function fireFollowers(tx: Transaction, run: Run, answerFor: (follower: OneShot) => Uint8Array): void {
  const event: Event = { kind: "after", source: `after.${run.harness}`, id: String(run.id), receivedAt: tx.now };
  for (const follower of tx.followersOf(run.harness)) {
    if (submitEvent(tx, [follower], event, answerFor(follower)) !== "full") continue;
    // Unlike a sender or a file, a run that has ended cannot be asked again later.
    const message = `max_queued = ${follower.maxQueued} events are waiting, so run ${run.id} of ${run.harness} was not passed on`;
    const skipped = forgo(tx, follower, firingOf(event), { outcome: "skipped", reason: "queue_full", message });
    raise(tx, ["missed", "failed"], {
      ...{ harness: follower.name, run_id: skipped.id, reason: skipped.reason },
      summary: `${follower.name} did not run: ${message}`,
      next: advice("describe", follower.name),
    });
  }
}

function firingOf(event: Event): Firing {
  return { trigger: event.kind, dueAt: event.receivedAt, input: JSON.stringify({ event } satisfies RunInput) };
}

/** A busy harness makes an event wait, unless the user has said what an overlap means. */
function enterLine(tx: Transaction, harness: OneShot, firing: Firing): Run {
  const { runs, backlog } = tx.store;
  if (harness.hasOverlapRule) {
    const decision = overlapOf([...runs.activeOf(harness.name), ...backlog.lineOf(harness.name)], harness, firing);
    if ("reason" in decision) return forgo(tx, harness, firing, { outcome: "skipped", ...decision });
    for (const run of decision.replaces) requestStop(tx, run, "replaced");
  }
  return runs.insert({
    ...firing,
    harness: harness.name,
    outcome: "queued",
    changedAt: tx.now,
    place: backlog.nextPlace(),
  });
}
