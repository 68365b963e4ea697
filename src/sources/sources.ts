import { declaredIn, type OneShot } from "../config/model.ts";
import { type SourceView, sourceViews } from "../view/source-view.ts";
import type { Pollers } from "./forge/poller.ts";
import type { SourceParts } from "./parts.ts";
import { Port } from "./port.ts";
import { armWatches, KEEP_REMOVED } from "./watch/memory.ts";
import { Watch } from "./watch/watch.ts";
import type { Receiver } from "./webhook/receiver.ts";

/** The sources of events that serve keeps open: the watches, the webhooks and the forges. */
export class Sources {
  readonly #parts: SourceParts;
  /** By harness. */
  readonly #watches = new Map<string, Watch>();
  /** Loaded when the config first has an address. */
  #webhooks: Promise<{ port: Port; receiver: Receiver }> | undefined;
  /** Loaded when a harness first has a forge. */
  #forges: Pollers | undefined;

  /** `wake` may tick at once. */
  constructor({ config, transactor, wake }: SourceParts) {
    let isAsked = false;
    const wakeSoon = (): void => {
      if (isAsked) return;
      isAsked = true;
      setImmediate(() => {
        isAsked = false;
        wake();
      });
    };
    this.#parts = { config, transactor, wake: wakeSoon };
  }

  /** Listens as the config in force says. That needs no store: without one, senders are told to come back. */
  listen(): void {
    const { config } = this.#parts;
    if (config.settings.webhooks.listen) this.#webhooks ??= this.#loadWebhooks();
    this.#webhooks?.then(({ port }) => port.follow(config.settings.webhooks));
  }

  /** Watches for these harnesses. Throws when the store cannot be written. */
  arm(harnesses: OneShot[]): void {
    const { config, transactor } = this.#parts;
    const globs = new Map(harnesses.flatMap(({ name, watch }) => (watch === null ? [] : [[name, watch] as const])));
    transactor.transact(({ store, now }) => {
      armWatches(store, globs, (name) => config.mayReturn(name), now);
      const declared = config.settings.webhooks.tables.map((webhook) => webhook.name);
      store.sources.forgetDeliveries(declared, now - KEEP_REMOVED);
    });
    this.#forges?.hurry();
    const hasForge = config.catalog.files
      .flatMap(declaredIn)
      .some((each) => each.mode === "oneshot" && each.pullRequest);
    if (!this.#forges && (hasForge || transactor.store.tasks.onForges().length > 0)) void this.#loadForges();
    for (const [name, watch] of this.#watches) {
      if (globs.get(name) === watch.glob) continue;
      watch.close();
      this.#watches.delete(name);
    }
    for (const [name, glob] of globs)
      if (!this.#watches.has(name)) this.#watches.set(name, new Watch(name, glob, this.#parts));
  }

  /** Does what is due, and returns how long it is until something next will be. Throws when the store cannot be written. */
  tick(): number {
    return [...this.#watches.values()].reduce(
      (soonest, watch) => Math.min(soonest, watch.tick()),
      this.#forges?.tick() ?? Infinity,
    );
  }

  async views(): Promise<SourceView[]> {
    const { config, transactor } = this.#parts;
    const webhooks = await this.#webhooks;
    return sourceViews(config.catalog, transactor.store, {
      isServing: true,
      listenerProblem: webhooks?.port.problem ?? null,
      refusals: webhooks?.receiver.refusals ?? new Map(),
      filtered: webhooks?.receiver.filtered ?? new Map(),
      problemsOfWatch: (harness) => [...(this.#watches.get(harness.name)?.problems.values() ?? [])],
    });
  }

  /** An event that is stored meanwhile waits for the next serve. */
  async close(): Promise<void> {
    for (const watch of this.#watches.values()) watch.close();
    this.#forges?.close();
    await (await this.#webhooks)?.port.close();
  }

  async #loadForges(): Promise<void> {
    const { Pollers } = await import("./forge/poller.ts");
    this.#forges ??= new Pollers(this.#parts);
    this.#parts.wake();
  }

  async #loadWebhooks(): Promise<{ port: Port; receiver: Receiver }> {
    const { Receiver } = await import("./webhook/receiver.ts");
    const receiver = new Receiver(this.#parts);
    return { port: new Port("webhooks", this.#parts.transactor, receiver.answer), receiver };
  }
}
