import type { Settings } from "../config/model.ts";
import { waitAtMost } from "../platform/wait.ts";
import { HOUR, SECOND } from "../text/duration.ts";
import type { Alert } from "./alert.ts";

export interface SenderParts {
  /** As the config has them now. */
  notify(): Settings["notify"];
  /** Resolves to what went wrong. */
  deliver(alert: Alert, notify: Settings["notify"]): Promise<string[]>;
  emit(event: { type: "error"; harness?: string; message: string }): void;
}

/** Takes a process's alerts to the notifiers one at a time, so that they arrive in order and a burst starts no crowd. */
export class Sender {
  readonly #parts: SenderParts;
  #line: Promise<void> = Promise.resolve();

  constructor(parts: SenderParts) {
    this.#parts = parts;
  }

  /** `tried` is called afterwards, whether or not the alert arrived. */
  send(alert: Alert, tried?: () => Promise<void>): void {
    const { notify, deliver, emit } = this.#parts;
    this.#line = this.#line
      .then(async () => {
        for (const fault of await deliver(alert, notify())) {
          const message = `the ${alert.event} alert was not sent: ${fault}`;
          emit({ type: "error", harness: alert.harness ?? undefined, message });
        }
        await tried?.();
      })
      // Left in the outbox, it is sent again by the next serve.
      .catch(() => {});
  }

  /** Resolves when every alert so far has been tried. Behind a notifier that hangs, it leaves the rest to the next serve. */
  idle(): Promise<void> {
    return waitAtMost(Math.min(2 * this.#parts.notify().timeoutMs + SECOND, HOUR), this.#line);
  }
}
