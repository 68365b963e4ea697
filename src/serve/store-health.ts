import { alertOf } from "../alerts/alert.ts";
import { advice } from "../alerts/raise.ts";
import type { Supervisor } from "./supervisor.ts";

/** Whether the store takes writes. Each change of that is an alert, which cannot itself go through the store. */
export class StoreHealth {
  error: string | null = null;
  readonly #supervisor: Supervisor;

  constructor(supervisor: Supervisor) {
    this.#supervisor = supervisor;
  }

  failed(cause: string): void {
    const first = this.error === null;
    this.error = cause;
    if (!first) return;
    const summary = `cannot write the store in ${this.#supervisor.store.folder}, so nothing will start until it can: ${cause}`;
    this.#alert("failed", summary, "free some disk space");
  }

  worked(): void {
    if (this.error === null) return;
    this.error = null;
    this.#alert("recovered", "the store can be written again", advice("digest"));
  }

  #alert(event: "failed" | "recovered", summary: string, next: string): void {
    this.#supervisor.sendUnrecorded(alertOf(event, { harness: null, reason: "store", summary, next }, Date.now()));
  }
}
