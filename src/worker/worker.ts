import { setTimeout as sleep } from "node:timers/promises";
import type { OneShot } from "../config/model.ts";
import type { Run } from "../model/run.ts";
import type { Task } from "../model/task.ts";
import { claim, maxParallelOf, takeOver, timesInLines } from "../queue/claim.ts";
import { fireFollowers } from "../queue/events.ts";
import { settleOwn } from "../queue/settle.ts";
import { requestStop } from "../queue/submit.ts";
import type { RunReport } from "../run/assignment.ts";
import { liveStep } from "../run/journal.ts";
import type { Plan } from "../run/plan.ts";
import { whenUnlocked } from "../store/faults.ts";
import { SECOND } from "../text/duration.ts";
import { ifPossible, messageOf, UserError } from "../text/errors.ts";
import { openLiveRecord } from "./live-record.ts";
import { skipForReview } from "./review.ts";
import type { Transactor } from "./transactor.ts";

/** Enough for a stop by force and for saving a worktree's work. */
const LONGEST_STOP = 90 * SECOND;

/** Carries out the runs that one process owns. serve has one, and so do `harness run` and `harness stop`. */
export class Worker {
  readonly transactor: Transactor;
  readonly #takesLines: boolean;
  readonly #shutdown = new AbortController();
  readonly #runs = new Map<number, Promise<void>>();
  /** By run, why its ending has yet to be recorded. */
  readonly #unrecorded = new Map<number, unknown>();

  /** `takesLines` is for serve, which also starts the tasks that belong to no process. */
  constructor(transactor: Transactor, { takesLines = false } = {}) {
    this.#takesLines = takesLines;
    this.transactor = transactor;
  }

  /** Starts this process's queued runs whose turn has come. No process is spawned before its record is safe. */
  startDue(): void {
    const { store, host, transact } = this.transactor;
    const takesLines = this.#takesLines;
    const inLines = takesLines ? timesInLines(store, (name) => maxParallelOf(this.transactor.harnessNamed(name))) : [];
    const next = Math.min(store.tasks.nextStart(host.owner) ?? Infinity, ...inLines);
    if (this.#shutdown.signal.aborted || next > host.now()) return;
    const claimant = { isLive: (run: Run) => this.#isLive(run), takesLines };
    for (const { run, plan } of transact((tx) => claim(tx, claimant))) this.#carryOut(run, plan);
  }

  /** Takes over the tasks of processes that are dead or suspended, and returns their runs. */
  adopt(wanted: (run: Run) => boolean = () => true): Run[] {
    const { store, host, transact, emit } = this.transactor;
    const absent = store.tasks.owners().filter((owner) => owner !== host.owner && host.isAbsent(owner));
    const orphans = (): Task[] =>
      store.tasks.owned().filter((task) => absent.includes(task.owner ?? "") && wanted(task.run));
    if (absent.length === 0 || orphans().length === 0) return [];
    const adopted = transact((tx) => orphans().map((task) => takeOver(tx, task).run));
    for (const run of adopted.filter((each) => each.outcome === "running")) {
      emit({ type: "info", harness: run.harness, message: `adopted run ${run.id}, which nobody was watching` });
      this.#carryOut(run, null);
    }
    return adopted;
  }

  /** Waits for runs that have been asked to stop, and stops those itself whose owner cannot. Returns their last records. */
  async untilStopped(runs: Run[]): Promise<Run[]> {
    const { store } = this.transactor;
    const ids = new Set(runs.map((run) => run.id));
    const isChosen = ({ id }: Run): boolean => ids.has(id);
    const remaining = (): Run[] => store.runs.active().filter(isChosen);
    for (const deadline = performance.now() + LONGEST_STOP; remaining().length > 0; await sleep(50)) {
      if (performance.now() > deadline)
        throw new UserError(`run ${remaining()[0]?.id} has been asked to stop, but its owner has not ended it yet`);
      await whenUnlocked(() => this.adopt(isChosen));
    }
    return runs.flatMap((run) => store.runs.get(run.id) ?? []);
  }

  /** Throws what the store threw, for as long as it refuses the ending of a run. */
  checkRecorded(): void {
    for (const error of this.#unrecorded.values()) throw error;
  }

  /** Resolves when this process is done with the run. Undefined when it is not carrying that run out. */
  ended(id: number): Promise<void> | undefined {
    return this.#runs.get(id);
  }

  /** Starts nothing more, and ends this process's runs as interrupted. A retry, and a task that waits, stay for the next serve. */
  async shutDown(): Promise<void> {
    const { store, host, transact, emit } = this.transactor;
    this.#shutdown.abort();
    const outlasts = (task: Task): boolean =>
      task.state.is === "queued" && (task.state.why === "retry" || task.whenBlocked === "wait");
    const own = (): Task[] => store.tasks.owned().filter((task) => task.owner === host.owner && !outlasts(task));
    const stopAll = (): void =>
      transact((tx) => {
        for (const task of own()) requestStop(tx, task, "shutdown");
      });
    await whenUnlocked(() => own().length > 0 && stopAll()).catch((error) =>
      emit({ type: "error", message: `cannot write the store: ${messageOf(error)}` }),
    );
    await Promise.all(this.#runs.values());
  }

  #isLive(run: Run): boolean {
    const { store, host } = this.transactor;
    if (run.owner === host.owner || !host.isAbsent(run.owner)) return true;
    return run.outcome === "running" && liveStep(store.runFolder(run.id)) !== undefined;
  }

  /** `plan` is null for an adopted run. */
  #carryOut(run: Run, plan: Plan | null): void {
    const { definitions } = this.transactor;
    const harness = definitions.harnessFor(run);
    const task = this.#execute(run, plan, harness?.env ?? {})
      .then((report) => this.#settle(run, definitions.harnessFor(run) ?? harness, report))
      .finally(() => this.#runs.delete(run.id));
    this.#runs.set(run.id, task);
  }

  async #execute(run: Run, plan: Plan | null, env: OneShot["env"]): Promise<RunReport> {
    const { store: paths, host, definitions, emit } = this.transactor;
    const look = plan && skipForReview(this.transactor, run);
    const verdict = look && (await look);
    if (verdict) return { verdict };
    const record = openLiveRecord(this.transactor, run, this.#shutdown.signal);
    const { settings } = definitions;
    const projects = () => definitions.projects;
    return host.execute({ run, plan, env, settings, projects, record, paths, now: host.now, emit });
  }

  /**
   * Retries until the store records the ending. If this process exits first, the next owner finds the same ending in
   * the journal.
   */
  async #settle(run: Run, harness: OneShot | undefined, report: RunReport): Promise<void> {
    const { host, transactSoon, emit } = this.transactor;
    const finishedAt = host.now();
    while (true) {
      try {
        await transactSoon((tx) => {
          // Time spent waiting for the store is no part of the run.
          const endedAt = report.endedAt ?? (tx.now - finishedAt > SECOND ? finishedAt : tx.now);
          const ended = settleOwn(tx, harness, run.id, { ...report, endedAt });
          if (ended?.outcome === "success")
            fireFollowers(tx, ended, report.answerFor ?? (() => Buffer.from(ended.answer ?? "")));
        });
        break;
      } catch (error) {
        const message = `cannot record that run ${run.id} ended (${report.verdict.outcome}): ${messageOf(error)}`;
        if (!this.#unrecorded.has(run.id)) emit({ type: "error", harness: run.harness, message });
        this.#unrecorded.set(run.id, error);
        if (this.#shutdown.signal.aborted) return;
        await sleep(SECOND);
      }
    }
    this.#unrecorded.delete(run.id);
    this.startSoon();
  }

  /** As `startDue`, but silent when the store fails: the next regular look at the queue meets and reports that. */
  startSoon(): void {
    ifPossible(() => this.startDue());
  }
}
