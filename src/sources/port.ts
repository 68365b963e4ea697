import { advice, raise } from "../alerts/raise.ts";
import { type Address, spellAddress, urlOf, type Webhooks } from "../config/webhook.ts";
import type { HttpHandler, HttpListener } from "../platform/http-listener.ts";
import { waitAtMost } from "../platform/wait.ts";
import { SECOND } from "../text/duration.ts";
import { codeOf, messageOf } from "../text/errors.ts";
import type { Transactor } from "../worker/transactor.ts";

const RETRY_MS = 2 * SECOND;
/** How long a serve that is stopping waits for the requests under way. */
const PATIENCE = 3 * SECOND;

const CAUSES: Record<string, string> = {
  EADDRINUSE: "another program has that port",
  EADDRNOTAVAIL: "this machine has no such address",
  EACCES: "this user may not open that port",
  ENOTFOUND: "that host name is not known",
};

/** What a port may be for, with the reason of its alert and what to do then. */
const PURPOSES = {
  webhooks: { reason: "webhook", next: () => advice("triggers") },
  metrics: { reason: "metrics", next: () => "free that address, or change metrics_listen" },
};

type Purpose = keyof typeof PURPOSES;
type Wanted = Pick<Webhooks, "listen" | "tls">;

export const cannotListen = (purpose: Purpose, address: Address, error: unknown): string =>
  `cannot listen for ${purpose} on ${spellAddress(address)}: ${CAUSES[codeOf(error) ?? ""] ?? messageOf(error)}`;

/** Keeps a listener where the config wants one. An old listener stays until the new one is up, unless both need the same port. */
export class Port {
  /** Why it is not listening as the config says. */
  problem: string | null = null;
  readonly #purpose: Purpose;
  readonly #transactor: Transactor;
  readonly #handler: HttpHandler;
  #open: (Wanted & { listener: HttpListener }) | undefined;
  #changes = Promise.resolve();
  #closings: Promise<unknown> = Promise.resolve();
  #retry: ReturnType<typeof setTimeout> | undefined;

  constructor(purpose: Purpose, transactor: Transactor, handler: HttpHandler) {
    this.#purpose = purpose;
    this.#transactor = transactor;
    this.#handler = handler;
  }

  /** Resolves after the first try at listening. A failed try is repeated until it works or `follow` is called again. */
  follow(wanted: Wanted): Promise<void> {
    this.#changes = this.#changes.then(async () => {
      clearTimeout(this.#retry);
      try {
        await this.#become(wanted);
        this.problem = null;
      } catch (error) {
        this.#fail(cannotListen(this.#purpose, wanted.listen as Address, error));
        this.#retry = setTimeout(() => this.follow(wanted), RETRY_MS);
      }
    });
    return this.#changes;
  }

  async close(): Promise<void> {
    await this.follow({ listen: null, tls: null });
    await waitAtMost(PATIENCE, this.#closings);
  }

  async #become({ listen, tls }: Wanted): Promise<void> {
    const open = this.#open;
    if (!listen) return this.#closeListener();
    const url = urlOf(listen, tls);
    if (open?.listen && urlOf(open.listen, open.tls) === url) {
      if (tls && (tls.cert !== open.tls?.cert || tls.key !== open.tls.key)) open.listener.renew(tls);
      open.tls = tls;
      return;
    }
    if (open?.listen?.port === listen.port) this.#closeListener();
    // Loaded late: Node's HTTP and TLS take megabytes, and most serves open no port.
    const { listenOnPort } = await import("../platform/http-listener.ts");
    const listener = await listenOnPort(listen, tls, this.#handler);
    this.#closeListener();
    this.#open = { listen, tls, listener };
    this.#transactor.emit({ type: "info", message: `listening for ${this.#purpose} on ${url}` });
  }

  #closeListener(): void {
    this.#closings = Promise.all([this.#closings, this.#open?.listener.close()]);
    this.#open = undefined;
  }

  #fail(problem: string): void {
    if (problem === this.problem) return;
    this.problem = problem;
    const summary = `${problem}; serve keeps trying`;
    const { reason, next } = PURPOSES[this.#purpose];
    const facts = { harness: null, reason, summary, next: next() };
    this.#transactor
      .transactSoon((tx) => raise(tx, ["failed"], facts))
      .catch(() => false)
      .then((isRaised) => isRaised || this.#transactor.emit({ type: "error", message: summary }));
  }
}
