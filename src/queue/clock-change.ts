/** What to do when the store has seen a later time than the clock now shows. */
import { advice, raise } from "../alerts/raise.ts";
import { DAY, formatDuration, HOUR } from "../text/duration.ts";
import { localTime } from "../text/time.ts";
import type { Transaction } from "./transaction.ts";

/** A clock that goes back by less is not worth a word. */
export const NOTABLE_SETBACK = HOUR;
/** After a setback up to this long, schedules wait so that no slot runs twice. After a longer one they start afresh. */
export const LONGEST_WAIT = 2 * DAY;

/** Tells the user, and undoes what a clock that was far ahead has decided. */
export function clockWentBack(tx: Transaction, latest: number): void {
  const { store, now } = tx;
  const rewinds = latest - now > LONGEST_WAIT;
  const what = `the clock is ${formatDuration(latest - now)} behind the ${localTime(latest)} that it once showed`;
  const summary = `${what}, so ${rewinds ? "schedules go on from now" : "no slot up to then will run again"}`;
  raise(tx, ["failed"], { harness: null, reason: "clock", summary, next: advice("doctor") });
  if (!rewinds) return;

  for (const slot of store.slots.all().filter((each) => each.decided > now))
    store.slots.put({ ...slot, anchor: Math.min(slot.anchor, now), decided: now });
  for (const task of store.tasks.inState("queued"))
    if (task.state.is === "queued" && task.state.notBefore > now && task.run.changedAt > now)
      store.tasks.requeue(task.id, task.run.id, {
        whenBlocked: task.whenBlocked,
        owner: task.owner,
        place: task.place,
        state: { ...task.state, notBefore: now },
      });
  for (const hold of store.holds.all().filter((each) => each.struckAt > now)) store.holds.delete(hold.account);
}
