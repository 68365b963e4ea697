import type { OneShot, Settings } from "../config/model.ts";
import type { Environment } from "../platform/executable.ts";
import { makePrivateFolder, writeAtomically } from "../platform/files.ts";
import { sha256 } from "../platform/hash.ts";
import { bootedAt } from "../platform/process-table.ts";
import { type Allowance, allowance, dailyAllowance, recordFindings, tightest } from "../queue/budget.ts";
import type { Findings, Run, StopRequest } from "../store/run.ts";
import type { RunFolder } from "../store/run-folder.ts";
import type { Store } from "../store/store.ts";
import { UserError } from "../text/errors.ts";
import { type Activity, ActivityWriter } from "./activity.ts";
import { type ChildEnvironment, environmentOf } from "./environment.ts";
import type { RunEvent } from "./events.ts";
import { type Journal, readJournal } from "./journal.ts";

/** A running record, handed to the process that is to carry it out. */
export interface Assignment {
  run: Run;
  /** As the config has it now. An adopted run's may be gone from there. */
  harness: OneShot | undefined;
  adopted: boolean;
  store: Store;
  settings: Settings;
  /** Aborted when this process is shutting down. */
  shutdown: AbortSignal;
  emit(event: RunEvent): void;
}

/** The part of `max_log_mb` that goes to readable activity; the rest is for raw output. */
export const ACTIVITY_SHARE = 1 / 16;

const WITHHELD = "(withheld: the env that it would be masked against has changed; see `harness logs --raw`)";

/** A run in progress: what its steps share, and their one way to the journal, the store and the screen. */
export class Job {
  readonly run: Run;
  readonly harness: OneShot;
  readonly settings: Settings;
  readonly folder: RunFolder;
  readonly journal: Journal;
  readonly findings: Partial<Findings> = {};
  readonly #assignment: Assignment;
  readonly #activity: ActivityWriter;
  #environment: ChildEnvironment | undefined;
  #knowsSecrets = false;

  private constructor(assignment: Assignment, journal: Journal) {
    const { run, harness, settings, store } = assignment;
    this.#assignment = assignment;
    this.run = run;
    this.harness = { ...journal.harness, env: harness?.env ?? {} };
    this.settings = settings;
    this.folder = store.runFolder(run.id);
    this.journal = journal;
    this.#activity = new ActivityWriter(this.folder.activity, settings.maxLogBytes * ACTIVITY_SHARE);
  }

  /** Undefined for an adopted run that left no trace. */
  static open(assignment: Assignment): Job | undefined {
    const { run, harness, adopted, store } = assignment;
    const folder = store.runFolder(run.id);
    if (adopted || !harness) {
      const journal = readJournal(folder);
      return journal && new Job(assignment, journal);
    }
    // A store that was deleted starts its ids again, over the folders of the old one.
    folder.remove();
    makePrivateFolder(folder.path);
    const env = Object.fromEntries(Object.keys(harness.env).map((name) => [name, ""]));
    const job = new Job(assignment, { harness: { ...harness, env }, secrets: [], steps: [], memos: {} });
    job.save();
    return job;
  }

  get store(): Store {
    return this.#assignment.store;
  }

  /** Whether the machine has gone down since the run began, which may have cost the journal its last entries. */
  get outlivedBoot(): boolean {
    return this.#assignment.adopted && (this.run.startedAt ?? 0) < bootedAt();
  }

  /** Throws when the disk is full. */
  save(): void {
    writeAtomically(this.folder.journal, JSON.stringify(this.journal));
  }

  /** Saves progress if it can, and says whether it could. A full disk must not stop a live process from being watched. */
  checkpoint(): boolean {
    try {
      this.save();
      return true;
    } catch {
      // A later watcher will read some output twice.
      return false;
    }
  }

  /** Does `work` once in the life of the run, whichever processes watch it. The result must survive JSON. */
  async once<T>(name: string, work: () => T | Promise<T>): Promise<T> {
    if (!Object.hasOwn(this.journal.memos, name)) {
      this.journal.memos[name] = (await work()) ?? null;
      this.save();
    }
    return this.journal.memos[name] as T;
  }

  /** The environment of the run's processes. Throws `UserError` when it cannot be put together. */
  variables(cwd: string): Environment {
    const { id, trigger } = this.run;
    if (Object.keys(this.journal.harness.env).some((name) => !Object.hasOwn(this.harness.env, name)))
      throw new UserError("the config no longer has the env that this run began with");
    const { variables } = this.#readEnvironment();
    return {
      ...variables,
      PWD: cwd,
      HARNESS_NAME: this.harness.name,
      HARNESS_RUN_ID: String(id),
      HARNESS_RUN_TRIGGER: trigger,
    };
  }

  readonly mask = (text: string): string => {
    try {
      const { mask } = this.#readEnvironment();
      if (this.#knowsSecrets) return mask(text);
    } catch {
      // Only an adopted run gets here: a new one fails on its env_file before it has any output.
    }
    return text.trim() && WITHHELD;
  };

  /** For Harness's own words, which may quote a PATH that `env` gave. What they quote of output is masked already. */
  maskMessage(message: string): string {
    return this.#environment?.mask(message) ?? message;
  }

  #readEnvironment(): ChildEnvironment {
    if (!this.#environment) {
      this.#environment = environmentOf(this.harness);
      const digests = this.#environment.secrets.map((secret) => sha256(`${this.run.startedAt} ${secret}`));
      this.#knowsSecrets = this.journal.secrets.every((digest) => digests.includes(digest));
      this.journal.secrets = [...new Set([...this.journal.secrets, ...digests])];
      for (const path of this.#environment.missingFiles) {
        this.#assignment.emit({
          type: "warning",
          harness: this.harness.name,
          message: `env_file does not exist: ${path}`,
        });
      }
    }
    return this.#environment;
  }

  show(...batch: Activity[]): void {
    for (const activity of this.#activity.append(batch))
      this.#assignment.emit({ type: "activity", run: this.run, activity });
  }

  /** Adds to the findings, and to the record at once, so that other processes see spend as it happens. */
  publish(findings: Partial<Findings>): void {
    Object.assign(this.findings, findings);
    const { store } = this.#assignment;
    try {
      store.transaction(() => recordFindings(store, this.run.id, this.findings, Date.now()));
    } catch {
      // They are written again when the run is settled, which is retried until it works.
    }
  }

  stopRequest(): StopRequest | null {
    const { store, shutdown } = this.#assignment;
    return store.runs.get(this.run.id)?.stopRequest ?? (shutdown.aborted ? "shutdown" : null);
  }

  /** What the run may still spend, given what it has published. */
  allowance(): Allowance | null {
    return tightest(
      allowance("max_cost_usd", this.harness.maxCostUsd, () => this.findings.costUsd ?? null),
      dailyAllowance(this.#assignment.store, this.settings, this.harness, Date.now()),
    );
  }
}
