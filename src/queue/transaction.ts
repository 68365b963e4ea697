import type { Settings } from "../config/model.ts";
import type { RunEvent } from "../run/events.ts";
import type { Store } from "../store/store.ts";

/** One store transaction, in which decisions about runs are made and written down. */
export interface Ledger {
  store: Store;
  settings: Settings;
  now: number;
  /** This process, as the owner of what it queues and starts. */
  owner: string;
  /** Held back until the transaction has committed. */
  emit(event: RunEvent): void;
}
