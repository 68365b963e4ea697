import { fetchTargets } from "../changes/fetch-targets.ts";
import { refresh } from "../changes/refresh.ts";
import type { OneShot } from "../config/model.ts";
import { maxParallelOf, parkLine, reopenLines, timesInLines } from "../queue/claim.ts";
import { remindOfHolds } from "../queue/holds.ts";
import { nextReset } from "../queue/quota.ts";
import { pruneHistory } from "../queue/retention.ts";
import { SlotTracker } from "../queue/slots.ts";
import { StaleWatch } from "../queue/stale.ts";
import type { Snapshot } from "../queue/transaction.ts";
import { removeUnusedCaches } from "../sandbox/caches.ts";
import { HOUR, SECOND } from "../text/duration.ts";
import type { Worker } from "../worker/worker.ts";

/** How often to look while a queued run waits for room that another process may free. */
const QUEUE_POLL = SECOND / 2;
const REVIEW_POLL = 15 * SECOND;
const FETCH_POLL = 20 * REVIEW_POLL;

/** All that serve does for one-shots as time passes. It has no timer: its caller brings the time. */
export class Scheduler {
  /** Whether the last tick found no open work and no slot due, and so had no need to look at the queue. */
  isIdle = false;
  readonly #worker: Worker;
  readonly #isRemoved: (name: string) => boolean;
  readonly #slots: SlotTracker;
  readonly #stale: StaleWatch;
  #prunedAt = -Infinity;
  #fetchedAt = 0;
  #reviewedAt = -Infinity;

  /** `isRemoved` says whether a harness that is not in force has left the config, and is not merely out of reach. */
  constructor(worker: Worker, isRemoved: (name: string) => boolean) {
    this.#isRemoved = isRemoved;
    this.#worker = worker;
    this.#slots = new SlotTracker(worker.transactor.transact);
    this.#stale = new StaleWatch(worker.transactor.transact);
  }

  /** Puts a config in force. What was due under the old one is accounted for first. */
  arm(harnesses: OneShot[], mayReturn: (name: string) => boolean): void {
    this.#slots.tick(this.#worker.transactor.host.now());
    this.#slots.arm(harnesses, mayReturn);
    this.#stale.arm(harnesses);
    this.#worker.transactor.transact((tx) => reopenLines(tx, (name) => harnesses.some((each) => each.name === name)));
  }

  /** Does what is due, and returns when something next will be. Throws when the store cannot be written. */
  tick(): number {
    const worker = this.#worker;
    const { transactor } = worker;
    // Most ticks have nothing to do, and this one query spares them all the others.
    const hasOpenWork = transactor.store.hasOpenWork(transactor.host.now());
    if (hasOpenWork) {
      worker.adopt();
      transactor.outbox.send();
    }
    const snapshot = transactor.snapshot();
    const { now } = snapshot;
    // Before the slots are accounted for, which moves `next` on.
    this.isIdle = !hasOpenWork && now < this.#slots.next;
    this.#slots.tick(now);
    const queueNext = this.isIdle ? Infinity : this.#tendQueue(snapshot);
    this.#stale.tick(now);
    // A batch to a tick, so that a long history does not hold up the slots.
    if (Math.abs(now - this.#prunedAt) >= HOUR && !pruneHistory(snapshot, transactor.transact)) {
      this.#prunedAt = now;
      void removeUnusedCaches(transactor.store.folder);
    }
    worker.checkRecorded();
    return Math.min(this.#slots.next, this.#stale.next, queueNext);
  }

  /** Starts the runs whose time has come, and returns when to look again. */
  #tendQueue(snapshot: Snapshot): number {
    const { transactor } = this.#worker;
    const { store, host, definitions, transact } = transactor;
    const { now } = snapshot;
    const holdsEnd = remindOfHolds(snapshot, transact);
    this.#worker.startDue();
    const lines = store.tasks.harnessesWithLines();
    for (const name of lines)
      if (!definitions.oneShot(name) && this.#isRemoved(name)) transact((tx) => parkLine(tx, name));
    this.#recheckReviews(lines, now);
    const start = store.tasks.nextStart(host.owner) ?? Infinity;
    const times = timesInLines(store, (name) => maxParallelOf(transactor.harnessNamed(name)));
    const lineStart = Math.min(...times.filter((time) => time > now));
    return Math.min(holdsEnd, nextReset(snapshot), lineStart, start > now ? start : now + QUEUE_POLL);
  }

  /** Events may be waiting on `max_unreviewed`, and only git knows that a branch has been merged by hand. */
  #recheckReviews(lines: string[], now: number): void {
    const { transactor } = this.#worker;
    const isLimited = (name: string): boolean => !!transactor.harnessNamed(name)?.maxUnreviewed;
    if (Math.abs(now - this.#reviewedAt) < REVIEW_POLL) return;
    // A reply may be waiting for a `harness open` that has been killed.
    if (!lines.some(isLimited) && transactor.store.openings.all().length === 0) return;
    this.#reviewedAt = now;
    const fetches = Math.abs(now - this.#fetchedAt) >= FETCH_POLL;
    if (fetches) this.#fetchedAt = now;
    const limited = fetches ? lines.flatMap((name) => transactor.harnessNamed(name) ?? []) : [];
    // What fails now is tried again at the next look.
    Promise.all(limited.map((harness) => fetchTargets(transactor.store, harness)))
      .then(() => refresh(transactor.store))
      .then(
        () => this.#worker.startSoon(),
        () => {},
      );
  }
}
