import type { OneShot } from "../config/model.ts";
import { isOpen } from "../schedule/hours.ts";
import { heldUntil, isAlertDue, remindOfHold } from "./holds.ts";
import { submit } from "./submit.ts";
import type { Snapshot, Transact } from "./transaction.ts";

/**
 * Runs once each harness that failed or was skipped during a usage limit that has lifted, and repeats the alert of each
 * limit that lasts. Returns when the next one lifts.
 */
export function tendHolds(
  { store, now }: Snapshot,
  transact: Transact,
  harnessOf: (name: string) => OneShot | undefined,
): number {
  const holds = store.holds.all();
  const reminders = holds.filter((hold) => isAlertDue(hold, now));
  const released = store.standings.owed().flatMap((name) => {
    const harness = harnessOf(name);
    if (harness?.error !== null || heldUntil(harness, holds, now) !== null) return [];
    return harness.operatingHours === null || isOpen(harness.operatingHours, now) ? harness : [];
  });
  if (reminders.length + released.length > 0) {
    transact((tx) => {
      for (const hold of reminders) remindOfHold(tx, hold);
      for (const harness of released) {
        store.standings.update(harness.name, { owed: 0 });
        // A run that is under way makes up for it, unless that has an input of its own.
        if (store.runs.activeOf(harness.name).every((run) => run.input !== null))
          submit(tx, harness, { trigger: "release" }, []);
      }
    });
  }
  return Math.min(...holds.map((hold) => hold.until).filter((until) => until > now));
}
