import type { Notify } from "../config/notify.ts";
import { MINUTE } from "../text/duration.ts";
import { safeReason } from "./deliver.ts";
import { request } from "./http.ts";

/** Tells an outside monitor each minute that serve works, so that the monitor notices when it no longer does. */
export class Heartbeat {
  readonly #warn: (message: string) => void;
  #beatAt = -Infinity;
  #isFailing = false;

  constructor(warn: (message: string) => void) {
    this.#warn = warn;
  }

  /** Beats if it is time to, and `prove` does not throw. Returns the milliseconds until the next beat. */
  tick(notify: Notify, prove: () => void): number {
    if (notify.heartbeatUrl === null) return Infinity;
    if (performance.now() - this.#beatAt >= MINUTE) {
      prove();
      this.#beatAt = performance.now();
      void this.#beat(notify.heartbeatUrl, notify);
    }
    return this.#beatAt + MINUTE - performance.now();
  }

  async #beat(url: string, notify: Notify): Promise<void> {
    const failure = await request(url, {}, Math.min(notify.timeoutMs, MINUTE));
    if (failure && !this.#isFailing) this.#warn(`the heartbeat_url ${safeReason(failure.reason, notify)}`);
    this.#isFailing = failure !== undefined;
  }
}
