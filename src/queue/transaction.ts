import type { AlertTransaction } from "../alerts/raise.ts";
import type { OneShot } from "../config/model.ts";
import type { Run } from "../model/run.ts";
import type { RunEvent } from "../run/assignment.ts";

/** One store transaction, in which decisions about runs are made and written down. It touches no file and no process. */
export interface Transaction extends AlertTransaction {
  /** The harness of the run's task. Undefined for one that has left the config. */
  harnessFor(run: Run): OneShot | undefined;
  /** The harnesses that run `after` this one. */
  followersOf(name: string): OneShot[];
  /** Held back until the transaction has committed. */
  emit(event: RunEvent): void;
  /** Has the run's folder deleted once the transaction has committed. */
  discardFolder(runId: number): void;
}

/** Runs `work` in a transaction. When it throws, nothing was decided. */
export type Transact = <T>(work: (tx: Transaction) => T) => T;

/** What a decision that only reads needs to know. */
export type Snapshot = Pick<Transaction, "store" | "settings" | "now">;

/** What a decision that needs no config has: the store and the time. */
export type Moment = Pick<Transaction, "store" | "now">;
