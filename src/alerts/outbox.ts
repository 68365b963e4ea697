import { type Notify, routesOf } from "../config/notify.ts";
import type { FailedTries } from "../store/alerts.ts";
import { whenUnlocked } from "../store/faults.ts";
import type { Store } from "../store/store.ts";
import { parseAlert } from "./alert.ts";
import type { Sender } from "./sender.ts";

/** An owner that is always absent. */
const NOBODY = "";

export interface OutboxParts {
  store: Store;
  sender: Sender;
  host: { owner: string; now(): number; isAbsent(owner: string): boolean };
  notify(): Notify;
}

/** An alert waits in the store from the transaction that raised it until it has arrived. This is one process's share. */
export class Outbox {
  readonly #parts: OutboxParts;
  /** The rows that the sender has been given. */
  readonly #taken = new Set<number>();
  /** By row, how its last try went, for as long as the store has not taken that. */
  readonly #unrecorded = new Map<number, () => void>();
  #isClosed = false;

  constructor(parts: OutboxParts) {
    this.#parts = parts;
  }

  /** Sends this process's new alerts, and those of any that has gone. Throws when the store cannot be written. */
  send(): void {
    if (this.#isClosed) return;
    const { store, host, notify } = this.#parts;
    const owners = store.alerts.owners();
    const absent = owners.filter((owner) => owner !== host.owner && host.isAbsent(owner));
    try {
      for (const write of this.#unrecorded.values()) write();
      for (const owner of absent) store.alerts.handOver(owner, host.owner, routesOf(notify()));
    } finally {
      if (owners.length > 0) this.#sendOwn();
    }
  }

  /** As `send`, where a store that cannot be written is not the caller's concern: the alerts stay in it. */
  trySend(): void {
    try {
      this.send();
    } catch {
      // serve's next tick tries again, and reports the failure.
    }
  }

  /** Tries what is due, and leaves the rest to another process. */
  async close(): Promise<void> {
    const { store, host, sender } = this.#parts;
    // Where no serve runs, this is how the alerts that earlier processes left get their retries.
    this.trySend();
    await sender.close();
    this.#isClosed = true;
    try {
      if (this.#taken.size > 0) store.alerts.handOver(host.owner, NOBODY, []);
    } catch {
      // They are taken over anyway once this process has ended.
    }
  }

  #sendOwn(): void {
    const { store, host, sender } = this.#parts;
    for (const id of store.alerts.idsOf(host.owner)) {
      const row = this.#taken.has(id) ? undefined : store.alerts.get(id);
      if (!row?.route) continue;
      this.#taken.add(id);
      const alert = parseAlert(row.payload);
      const record = (failed: FailedTries | null): Promise<void> => this.#record(id, failed);
      sender.send(row.route, { alert, raisedAt: Date.parse(alert.time), failed: row.failed, record });
    }
  }

  async #record(id: number, failed: FailedTries | null): Promise<void> {
    const { store, host } = this.#parts;
    const now = host.now();
    this.#unrecorded.set(id, () => {
      if (failed) store.alerts.markFailed(id, failed);
      else store.alerts.markDelivered(id, now);
      this.#unrecorded.delete(id);
      if (!failed || failed.retryAt === null) this.#taken.delete(id);
    });
    await whenUnlocked(() => this.#unrecorded.get(id)?.()).catch(() => {});
    // Other processes put their alerts behind one that has failed.
    if (failed || this.#taken.size === 0) this.trySend();
  }
}
