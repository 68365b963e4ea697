import { setTimeout as sleep } from "node:timers/promises";
import type { Alert } from "../alerts/alert.ts";
import { Courier } from "../alerts/outbox.ts";
import type { OneShot, Settings } from "../config/model.ts";
import { type Result, settle } from "../queue/settle.ts";
import { requestStop, startDue } from "../queue/start.ts";
import type { Ledger } from "../queue/transaction.ts";
import type { Assignment } from "../run/context.ts";
import type { RunEvent } from "../run/events.ts";
import { liveStep } from "../run/journal.ts";
import type { Run } from "../store/run.ts";
import type { Store } from "../store/store.ts";
import { SECOND } from "../text/duration.ts";
import { messageOf } from "../text/errors.ts";

/** The world outside the store. A simulation supplies its own. */
export interface Host {
  now(): number;
  /** This process. */
  owner: string;
  isAlive(owner: string | null): boolean;
  /** Never rejects. */
  execute(assignment: Assignment): Promise<Result>;
  /** Resolves to what went wrong. */
  deliver(alert: Alert, notify: Settings["notify"]): Promise<string[]>;
}

/** The config in force, which a reload may change between calls. */
export interface Definitions {
  readonly settings: Settings;
  /** Also one that has a load error, which is never started. */
  oneShot(name: string): OneShot | undefined;
}

/** The runs that one process owns, from the queue to their alerts. serve has one, and so does each `harness run`. */
export class Supervisor {
  readonly store: Store;
  readonly host: Host;
  readonly definitions: Definitions;
  readonly #emit: (event: RunEvent) => void;
  readonly #shutdown = new AbortController();
  readonly #runs = new Map<number, Promise<void>>();
  readonly #courier: Courier;
  /** By run, why its result has yet to be recorded. */
  readonly #unrecorded = new Map<number, unknown>();

  constructor(store: Store, host: Host, definitions: Definitions, emit: (event: RunEvent) => void) {
    this.store = store;
    this.host = host;
    this.definitions = definitions;
    this.#emit = emit;
    this.#courier = new Courier(store, host, definitions, emit);
  }

  /** Does `work` and starts whatever may then start, in one transaction: no process is spawned before its record is safe. */
  transact<T>(work: (ledger: Ledger) => T): T {
    const { store, host, definitions } = this;
    const events: RunEvent[] = [];
    const { result, started } = store.transaction(() => {
      const ledger: Ledger = {
        store,
        settings: definitions.settings,
        now: host.now(),
        owner: host.owner,
        emit: (event) => events.push(event),
      };
      const result = work(ledger);
      const facts = { harness: (name: string) => this.#sound(name), isLive: (run: Run) => this.#isLive(run) };
      return { result, started: this.#shutdown.signal.aborted ? [] : startDue(ledger, facts) };
    });
    for (const event of events) {
      this.#emit(event);
      if (event.type === "alert" && event.letter !== null) this.#courier.send(event.letter, event.alert);
    }
    for (const { run, harness } of started) this.#carryOut(run, harness, false);
    return result;
  }

  /** Starts the queued runs whose time has come. */
  dispatch(): void {
    this.transact(() => {});
  }

  /** Takes over the active records of processes that have died, and returns them. */
  adopt(wanted: (run: Run) => boolean = () => true): Run[] {
    const { store, host } = this;
    const dead = store.runs.owners().filter((owner) => owner !== host.owner && !host.isAlive(owner));
    const orphans = (): Run[] => store.runs.active().filter((run) => dead.includes(run.owner ?? "") && wanted(run));
    if (dead.length === 0 || orphans().length === 0) return [];
    const adopted = store.transaction(() => orphans().map((run) => store.runs.update(run.id, { owner: host.owner })));
    for (const run of adopted.filter((each) => each.outcome === "running")) {
      this.#emit({ type: "info", harness: run.harness, message: `adopted run ${run.id}, which nobody was watching` });
      this.#carryOut(run, this.definitions.oneShot(run.harness), true);
    }
    return adopted;
  }

  /** Sends the alerts that a process posted and died before sending. */
  redeliver(): void {
    this.#courier.redeliver();
  }

  /** Sends an alert that is not in the outbox, because the store itself is the trouble. */
  sendUnrecorded(alert: Alert): void {
    this.#courier.sendUnrecorded(alert);
  }

  /** Throws what the store threw, for as long as it refuses the result of a run. */
  checkRecorded(): void {
    for (const error of this.#unrecorded.values()) throw error;
  }

  /** Resolves when that run of this process has been settled. */
  async ended(id: number): Promise<void> {
    await this.#runs.get(id);
  }

  /** Resolves when every alert raised so far has gone out. */
  delivered(): Promise<void> {
    return this.#courier.delivered();
  }

  /** Starts nothing more, and ends this process's runs as interrupted. A waiting retry stays for the next serve. */
  async shutDown(): Promise<void> {
    this.#shutdown.abort();
    try {
      this.transact((ledger) => {
        const own = this.store.runs.active().filter((run) => run.owner === ledger.owner);
        const outlasts = (run: Run): boolean =>
          run.outcome === "queued" && (run.trigger === "retry" || run.trigger === "release");
        for (const run of own.filter((each) => !outlasts(each))) requestStop(ledger, run, "shutdown");
      });
    } catch (error) {
      this.#emit({ type: "error", message: `cannot write the store: ${messageOf(error)}` });
    }
    await Promise.all(this.#runs.values());
    await this.delivered();
  }

  #sound(name: string): OneShot | undefined {
    const harness = this.definitions.oneShot(name);
    return harness?.error === null ? harness : undefined;
  }

  #isLive(run: Run): boolean {
    if (run.owner === this.host.owner || this.host.isAlive(run.owner)) return true;
    return run.outcome === "running" && liveStep(this.store.runFolder(run.id)) !== undefined;
  }

  #carryOut(run: Run, harness: OneShot | undefined, adopted: boolean): void {
    const { store, definitions } = this;
    const task = this.host
      .execute({
        run,
        harness,
        adopted,
        store,
        settings: definitions.settings,
        shutdown: this.#shutdown.signal,
        emit: this.#emit,
      })
      .then((result) => this.#settle(run, this.definitions.oneShot(run.harness) ?? harness, result))
      .finally(() => this.#runs.delete(run.id));
    this.#runs.set(run.id, task);
  }

  /** Tries until the store takes it. If this process ends first, the next one finds the same result in the journal. */
  async #settle(run: Run, harness: OneShot | undefined, result: Result): Promise<void> {
    while (true) {
      try {
        this.transact((ledger) => settle(ledger, harness, run.id, result));
        this.#unrecorded.delete(run.id);
        return;
      } catch (error) {
        const message = `cannot record that run ${run.id} ended (${result.verdict.outcome}): ${messageOf(error)}`;
        if (!this.#unrecorded.has(run.id)) this.#emit({ type: "error", harness: run.harness, message });
        this.#unrecorded.set(run.id, error);
        if (this.#shutdown.signal.aborted) return;
        await sleep(SECOND);
      }
    }
  }
}
