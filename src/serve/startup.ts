/** Getting hold of what serve needs: the lock on the state folder, the socket and the store. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Locations } from "../config/locations.ts";
import { loadMain } from "../config/read/load.ts";
import { makePrivateFolder, PRIVATE_FILE } from "../platform/files.ts";
import { acquireLock } from "../platform/lock.ts";
import { listenOnSocket } from "../platform/socket.ts";
import { waitAtMost } from "../platform/wait.ts";
import type { RunEvent } from "../run/assignment.ts";
import { diagnose } from "../store/faults.ts";
import { SERVE_LOCK, SERVE_PID } from "../store/migrate.ts";
import { Store } from "../store/store.ts";
import { SECOND } from "../text/duration.ts";
import { ifPossible, UserError } from "../text/errors.ts";
import { respond } from "./api.ts";
import { type ErrorReply, withProtocol } from "./protocol.ts";
import type { Server } from "./server.ts";
import { StoreHealth } from "./store-health.ts";

/** serve from its first moment. Until it has a `server`, all that it can do for a client is to stop. */
export class Startup {
  server: Server | undefined;
  readonly #locations: Locations;
  readonly #health: StoreHealth;
  readonly #stopping = Promise.withResolvers<void>();
  #isStopping = false;
  #removeSocket: (() => void) | undefined;

  constructor(locations: Locations, emit: (event: RunEvent) => void) {
    const notify = () => loadMain(locations).settings.notify;
    this.#locations = locations;
    this.#health = new StoreHealth({ folder: locations.state, notify, now: Date.now, emit });
  }

  /**
   * The store, once it can be had. A disk that is full and a store that is locked are alerted and waited for; any other
   * fault of the store is alerted and thrown. Undefined when serve was told to stop first.
   */
  async openStore(): Promise<Store | undefined> {
    const { state, socket } = this.#locations;
    for (; !this.#isStopping; await waitAtMost(SECOND, this.#stopping.promise)) {
      let isClaimed = false;
      try {
        claimStateFolder(state);
        this.#removeSocket ??= await listenOnSocket(socket, async (request) =>
          withProtocol(await this.#respond(request)),
        );
        isClaimed = true;
        const store = Store.open(state, { keepsTime: true });
        this.#health.worked();
        return store;
      } catch (error) {
        const { mayPass } = diagnose(error);
        if (mayPass || isClaimed) this.#health.failed(error);
        if (mayPass) continue;
        if (isClaimed) await this.#health.close();
        throw error;
      }
    }
    return undefined;
  }

  stop(): void {
    this.#isStopping = true;
    this.#stopping.resolve();
    this.server?.stop();
  }

  close(): void {
    this.#removeSocket?.();
  }

  #respond(request: Request): Response | Promise<Response> {
    if (this.server) return respond(this.server, request);
    if (request.method !== "POST" || !request.url.endsWith("/v1/shutdown")) {
      const error = `serve is waiting for its store: ${this.#health.error ?? "it is locked"}`;
      return Response.json({ error } satisfies ErrorReply, { status: 503 });
    }
    // Later, so that this reply gets out first.
    setTimeout(() => this.stop(), 20);
    return Response.json({ pid: process.pid });
  }
}

/** Makes this the one serve of the state folder, for as long as it lives. */
function claimStateFolder(folder: string): void {
  makePrivateFolder(folder);
  // The lock is the truth; this file only names its holder.
  const pidFile = join(folder, SERVE_PID);
  if (!acquireLock(join(folder, SERVE_LOCK))) {
    const pid = readFileSync(pidFile, { encoding: "utf8", flag: "a+" }).trim() || "unknown";
    throw new UserError(`serve is already running on ${folder} (pid ${pid}). \`harness daemon stop\` stops it`);
  }
  // A full disk is reported when the store is opened.
  ifPossible(() => writeFileSync(pidFile, `${process.pid}\n`, { mode: PRIVATE_FILE }));
}
