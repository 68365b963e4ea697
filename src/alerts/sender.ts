import type { Notify, Route } from "../config/notify.ts";
import { waitAtMost } from "../platform/wait.ts";
import { HOUR, SECOND } from "../text/duration.ts";
import type { Deliver } from "./deliver.ts";
import { type Delivery, type QueueParts, RouteQueue } from "./route-queue.ts";

export interface SenderParts extends Pick<QueueParts, "now" | "emit"> {
  /** As the config has it now, so that a mended URL gets the alerts that wait. */
  notify(): Notify;
  deliver: Deliver;
}

/** Takes a process's alerts to the notifiers. Each route has its own queue, so one that fails holds up no other. */
export class Sender {
  readonly #notify: () => Notify;
  readonly #queues: Record<Route, RouteQueue>;

  constructor({ notify, deliver, now, emit }: SenderParts) {
    const queueFor = (route: Route): RouteQueue =>
      new RouteQueue({ now, emit, deliver: (alert) => deliver(alert, route, notify()) });
    this.#notify = notify;
    this.#queues = { command: queueFor("command"), url: queueFor("url") };
  }

  send(route: Route, delivery: Delivery): void {
    this.#queues[route].add(delivery);
  }

  /** Resolves when the alerts that are due have been tried. Retries, and what is behind a notifier that hangs, are left. */
  close(): Promise<void> {
    const tried = Promise.all(Object.values(this.#queues).map((queue) => queue.close()));
    return waitAtMost(Math.min(2 * this.#notify().timeoutMs + SECOND, HOUR), tried);
  }
}
