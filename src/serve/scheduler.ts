import type { OneShot } from "../config/model.ts";
import { alertOfHold, heldUntil, isAlertDue } from "../queue/holds.ts";
import { pruneHistory } from "../queue/retention.ts";
import { Clock } from "../queue/slots.ts";
import { submit } from "../queue/start.ts";
import { HOUR, SECOND } from "../text/duration.ts";
import type { Supervisor } from "./supervisor.ts";

/** How often to look while a queued run waits for room that another process may free. */
const QUEUE_POLL = SECOND / 2;

/** All that serve does for one-shots as time passes. It has no timer: its caller brings the time. */
export class Scheduler {
  readonly #supervisor: Supervisor;
  readonly #clock: Clock;
  #prunedAt = -Infinity;

  constructor(supervisor: Supervisor) {
    this.#supervisor = supervisor;
    this.#clock = new Clock(supervisor);
  }

  /** Puts a config in force. What was due under the old one is accounted for first. */
  arm(harnesses: OneShot[], mayReturn: (name: string) => boolean): void {
    this.#clock.tick();
    this.#clock.arm(harnesses, mayReturn);
  }

  /** Does what is due, and returns when something next will be. Throws when the store cannot be written. */
  tick(): number {
    const { store, host } = this.#supervisor;
    this.#supervisor.adopt();
    this.#supervisor.redeliver();
    this.#clock.tick();
    const now = host.now();
    const holdsEnd = this.#tendHolds(now);
    if ((store.runs.nextStart(host.owner) ?? Infinity) <= now) this.#supervisor.dispatch();
    this.#prune(now);
    this.#supervisor.checkRecorded();
    const start = store.runs.nextStart(host.owner) ?? Infinity;
    return Math.min(this.#clock.next, holdsEnd, start > now ? start : now + QUEUE_POLL);
  }

  /** Runs what lifted holds have cost, and repeats the alert of those that last. Returns when the next one lifts. */
  #tendHolds(now: number): number {
    const { store, definitions } = this.#supervisor;
    const holds = store.holds.all();
    const reminders = holds.filter((hold) => isAlertDue(hold, now));
    const released = store.standings.owed().flatMap((name) => {
      const harness = definitions.oneShot(name);
      return harness?.error === null && heldUntil(harness, holds, now) === null ? harness : [];
    });
    if (reminders.length + released.length > 0) {
      this.#supervisor.transact((ledger) => {
        for (const hold of reminders) alertOfHold(ledger, hold);
        for (const harness of released) {
          store.standings.update(harness.name, { owed: 0 });
          if (store.runs.activeOf(harness.name).length === 0) submit(ledger, harness, { trigger: "release" });
        }
      });
    }
    return Math.min(...holds.map((hold) => hold.until).filter((until) => until > now));
  }

  /** A batch to a tick, so that a long history does not hold up the clock. */
  #prune(now: number): void {
    const { store, definitions } = this.#supervisor;
    if (Math.abs(now - this.#prunedAt) >= HOUR && !pruneHistory(store, definitions.settings.historyMs, now))
      this.#prunedAt = now;
  }
}
