import type { OneShot } from "../config/model.ts";
import { type Due, dueSlots } from "../schedule/due.ts";
import { parseSchedule, signatureOf } from "../schedule/parse.ts";
import type { Schedule } from "../schedule/schedule.ts";
import { DIGEST_SLOT, type StoredSlot } from "../store/slots.ts";
import { localTime } from "../text/time.ts";
import { plural } from "../text/words.ts";
import { clockWentBack, LONGEST_WAIT, NOTABLE_SETBACK } from "./clock-change.ts";
import { forgo, submit } from "./submit.ts";
import type { Transact, Transaction } from "./transaction.ts";

interface Armed {
  harness: OneShot;
  schedule: Schedule;
  slot: StoredSlot;
  next: number;
}

/** Turns time into firings. A slot is marked as decided in the same transaction that accounts for it. */
export class SlotTracker {
  readonly #transact: Transact;
  #armed: Armed[] = [];
  #next = Infinity;
  /** The latest time up to which any slot has been decided. */
  #latest = -Infinity;
  #hasToldOfSetback = false;

  constructor(transact: Transact) {
    this.#transact = transact;
  }

  /** When the next slot is due. */
  get next(): number {
    return this.#next;
  }

  /** Arms these harnesses and no others. An absent harness that `mayReturn` stays armed, and is owed the slots that it misses. */
  arm(harnesses: OneShot[], mayReturn: (name: string) => boolean): void {
    this.#armed = this.#transact(({ store, now }) => {
      const stored = new Map(store.slots.all().map((slot) => [slot.harness, slot]));
      const armed = harnesses.flatMap((harness): Armed[] => {
        if (!harness.schedule) return [];
        const earlier = stored.get(harness.name);
        const slot = resumed(earlier, harness.name, signatureOf(harness.schedule), now);
        if (slot !== earlier) store.slots.put(slot);
        stored.delete(harness.name);
        const schedule = parseSchedule(harness.schedule);
        return [{ harness, schedule, slot, next: nextSlotTime(schedule, slot) }];
      });
      stored.delete(DIGEST_SLOT);
      for (const slot of stored.values())
        if (slot.armed && !mayReturn(slot.harness)) store.slots.put({ ...slot, armed: 0 });
      return armed;
    });
    this.#findNext();
  }

  /** Accounts for every slot that has come due. When the store fails, nothing is decided and they stay due. */
  tick(now: number): void {
    this.#checkClock(now);
    if (now < this.#next) return;
    const firing = this.#armed
      .filter((each) => each.next <= now)
      .sort((a, b) => a.next - b.next)
      .flatMap((armed) => {
        const due = dueSlots(armed.schedule, armed.slot, now, armed.harness.catchUp);
        return due ? { armed, due, slot: { ...armed.slot, decided: due.last } } : [];
      });
    this.#transact((tx) => {
      for (const { armed, due, slot } of firing) {
        tx.store.slots.put(slot);
        recordDueSlots(tx, armed.harness, due);
      }
    });
    for (const { armed, slot } of firing) this.#move(armed, slot);
    this.#findNext();
  }

  #checkClock(now: number): void {
    const isSetBack = this.#latest - now > NOTABLE_SETBACK;
    if (isSetBack && (!this.#hasToldOfSetback || this.#latest - now > LONGEST_WAIT)) {
      const stored = this.#transact((tx) => {
        clockWentBack(tx, this.#latest);
        return new Map(tx.store.slots.all().map((slot) => [slot.harness, slot]));
      });
      for (const armed of this.#armed) this.#move(armed, stored.get(armed.harness.name) ?? armed.slot);
      this.#findNext();
    }
    this.#hasToldOfSetback = isSetBack;
  }

  #move(armed: Armed, slot: StoredSlot): void {
    Object.assign(armed, { slot, next: nextSlotTime(armed.schedule, slot) });
  }

  #findNext(): void {
    this.#latest = this.#armed.reduce((latest, each) => Math.max(latest, each.slot.decided), -Infinity);
    this.#next = this.#armed.reduce((earliest, each) => Math.min(earliest, each.next), Infinity);
  }
}

const nextSlotTime = (schedule: Schedule, slot: StoredSlot): number =>
  schedule.next(slot.decided, slot.anchor) ?? Infinity;

/** An unchanged schedule goes on from where it was. A new or edited one, or one that was away, owes nothing for the past. */
export function resumed(stored: StoredSlot | undefined, harness: string, signature: string, now: number): StoredSlot {
  if (stored?.signature !== signature) return { harness, signature, anchor: now, decided: now, armed: 1 };
  return stored.armed ? stored : { ...stored, decided: Math.max(stored.decided, now), armed: 1 };
}

function recordDueSlots(tx: Transaction, harness: OneShot, { missed, overtaken, run }: Due): void {
  if (missed) {
    const firing = { trigger: "schedule", dueAt: missed.first, count: missed.count } as const;
    const message = `missed ${plural(missed.count, "slot")} from ${localTime(missed.first)}, while asleep or not serving`;
    // Nobody misses the slots of a harness that they paused.
    const isPaused = tx.store.standings.get(harness.name).paused === "manual";
    if (isPaused) forgo(tx, harness, firing, { outcome: "skipped", reason: "paused", message: "paused by hand" });
    else forgo(tx, harness, firing, { outcome: "missed", reason: null, message });
  }
  if (overtaken) {
    const firing = { trigger: "schedule", dueAt: overtaken.first, count: overtaken.count } as const;
    forgo(tx, harness, firing, { outcome: "skipped", reason: "overlap", message: "a later slot was already due" });
  }
  if (run) submit(tx, harness, { trigger: run.catchUp ? "catch_up" : "schedule", dueAt: run.first, count: run.count });
}
