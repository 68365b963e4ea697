import { Outbox } from "../alerts/outbox.ts";
import type { Harness, OneShot, Project, Settings } from "../config/model.ts";
import type { Run } from "../model/run.ts";
import { removeFolder } from "../platform/remove-folder.ts";
import { harnessNamed } from "../queue/backlog.ts";
import { followersOf } from "../queue/events.ts";
import type { Snapshot, Transact, Transaction } from "../queue/transaction.ts";
import type { RunEvent } from "../run/assignment.ts";
import { whenUnlocked } from "../store/faults.ts";
import type { Store } from "../store/store.ts";
import { messageOf } from "../text/errors.ts";
import type { Host } from "./host.ts";

/** The config in force, which a reload may change between calls. */
export interface Definitions {
  readonly settings: Settings;
  readonly harnesses: Harness[];
  readonly projects: Project[];
  /** Also one that has a load error, which is never started. */
  oneShot(name: string): OneShot | undefined;
  /** The harness of a run's task, which for an added task is its own. */
  harnessFor(run: Pick<Run, "harness" | "input">): OneShot | undefined;
  /** A harness of either mode. Only a process that keeps residents needs it. */
  get?(name: string): Harness | undefined;
}

/**
 * Runs the queue's decisions in store transactions. After each commit it emits the events, sends the alerts and
 * deletes the folders.
 */
export class Transactor {
  readonly store: Store;
  readonly host: Host;
  readonly definitions: Definitions;
  readonly emit: (event: RunEvent) => void;
  readonly outbox: Outbox;
  /** Turned off when the state folder may have become another store's. */
  deletesFolders = true;
  #deleting: Promise<void> = Promise.resolve();

  constructor(store: Store, host: Host, definitions: Definitions, emit: (event: RunEvent) => void) {
    this.store = store;
    this.host = host;
    this.definitions = definitions;
    this.emit = emit;
    const notify = () => definitions.settings.notify;
    this.outbox = new Outbox({ alerts: store.alerts, host, notify, emit });
  }

  /** A one-shot of the config, or a backlog. */
  harnessNamed(name: string): OneShot | undefined {
    return harnessNamed(this.definitions, this.store, name);
  }

  snapshot(): Snapshot {
    return { store: this.store, settings: this.definitions.settings, now: this.host.now() };
  }

  readonly transact: Transact = (work) => {
    const events: RunEvent[] = [];
    const discarded: number[] = [];
    const result = this.store.transaction(() =>
      work({
        ...this.snapshot(),
        owner: this.host.owner,
        harnessOf: (name) => this.harnessNamed(name) ?? this.definitions.get?.(name),
        harnessFor: (run) => this.definitions.harnessFor(run),
        followersOf: (name) => followersOf(this.definitions.harnesses, name),
        emit: (event) => events.push(event),
        discardFolder: (id) => discarded.push(id),
      }),
    );
    for (const event of events) this.emit(event);
    if (events.some((event) => event.type === "alert")) this.outbox.trySend();
    for (const id of discarded) this.#deleting = this.#deleting.then(() => this.#deleteFolder(id));
    return result;
  };

  /** As `transact`, but it waits a while for another process's lock, without holding up this process. */
  readonly transactSoon = <T>(work: (tx: Transaction) => T): Promise<T> => whenUnlocked(() => this.transact(work));

  /** For after the last transaction: resolves once folders are deleted, and alerts are sent or left to serve. */
  async idle(): Promise<void> {
    await Promise.all([this.outbox.close(), this.#deleting]);
  }

  async #deleteFolder(id: number): Promise<void> {
    const { path } = this.store.runFolder(id);
    if (!this.deletesFolders) return;
    await removeFolder(path).catch((error) =>
      this.emit({ type: "warning", message: `cannot delete the old run folder ${path}: ${messageOf(error)}` }),
    );
  }
}
