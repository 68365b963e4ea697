import type { Locations } from "../config/locations.ts";
import type { Harness, OneShot } from "../config/model.ts";
import { headline, isError, type Problem } from "../config/problem.ts";
import { alertOf } from "../notify/alert.ts";
import { sha256 } from "../platform/hash.ts";
import type { RunEvent } from "../run/events.ts";
import { submit } from "../run/queue.ts";
import { advice, raise } from "../run/raise.ts";
import { type Host, Supervisor } from "../run/supervisor.ts";
import type { Store } from "../store/store.ts";
import { SECOND } from "../text/duration.ts";
import { messageOf } from "../text/errors.ts";
import { plural } from "../text/plural.ts";
import { rfc3339 } from "../text/time.ts";
import { VERSION } from "../version.ts";
import { type HarnessView, harnessViews } from "../view/harness-view.ts";
import { ConfigWatcher } from "./config-watcher.ts";
import type { LiveConfig } from "./live-config.ts";
import { problemView, type ServeStatus } from "./protocol.ts";
import { Scheduler } from "./scheduler.ts";

/** Timers do not count time asleep, and other processes change the store, so serve never waits longer than this. */
const LONGEST_NAP = 2 * SECOND;
/** Folder watches miss some changes (a network disk, a folder made later), so the files are compared this often too. */
const RECHECK_CONFIG = 10 * SECOND;

export type ServeEvent = RunEvent | { type: "problem"; problem: Problem };

export interface ServerParts {
  locations: Locations;
  store: Store;
  config: LiveConfig;
  host: Host;
  /** Whether stopping leaves one-shots running, when the request does not say. */
  keepRuns: boolean;
  emit(event: ServeEvent): void;
}

/** A running serve: the timer that drives the scheduler, and the reloads that feed it. */
export class Server {
  readonly store: Store;
  readonly config: LiveConfig;
  readonly supervisor: Supervisor;
  /** Resolves when serve has nothing more to do. */
  readonly stopped: Promise<void>;
  readonly #parts: ServerParts;
  readonly #scheduler: Scheduler;
  readonly #watcher = new ConfigWatcher(() => this.reload({ asked: false }));
  readonly #startedAt = Date.now();
  readonly #ending = Promise.withResolvers<void>();
  #timer: ReturnType<typeof setTimeout> | undefined;
  #checkedAt = performance.now();
  #stopping = false;
  /** Whether the scheduler has the config in force. Arming it takes a write, which may have to be tried again. */
  #armed = false;
  #storeError: string | null = null;
  #reported = new Set<string>();
  #digest = "";

  constructor(parts: ServerParts) {
    this.#parts = parts;
    this.store = parts.store;
    this.config = parts.config;
    this.supervisor = new Supervisor(parts.store, parts.host, parts.config, parts.emit);
    this.#scheduler = new Scheduler(this.supervisor);
    this.stopped = this.#ending.promise;
  }

  /** `loadedAt` is when the config began to be read. `opened` is called once all is armed, before anything fires. */
  start(loadedAt: number, opened: () => void): void {
    this.#arm();
    opened();
    this.#takeNote(loadedAt);
    this.supervisor.redeliver();
    this.supervisor.adopt();
    this.supervisor.transact((ledger) => {
      for (const harness of this.#oneShots()) if (harness.autostart) submit(ledger, harness, { trigger: "autostart" });
    });
    this.tick();
  }

  tick(): void {
    clearTimeout(this.#timer);
    if (this.#stopping) return;
    let wake = Infinity;
    try {
      if (!this.#armed) this.#arm();
      wake = this.#scheduler.tick();
      if (this.#storeError !== null) this.#storeRecovered();
    } catch (error) {
      this.#storeFailed(messageOf(error));
    }
    if (performance.now() - this.#checkedAt > RECHECK_CONFIG) {
      this.#checkedAt = performance.now();
      this.#watcher.check();
    }
    this.#timer = setTimeout(() => this.tick(), Math.max(0, Math.min(wake - Date.now(), LONGEST_NAP)));
  }

  reload({ asked }: { asked: boolean }): void {
    if (this.#stopping) return;
    const loadedAt = Date.now();
    this.config.reload();
    this.#armed = false;
    const hadErrors = [...this.#reported].some((line) => line.includes(": error: "));
    const changed = this.#takeNote(loadedAt);
    if ((changed || asked || hadErrors) && !this.config.problems.some(isError)) {
      this.#parts.emit({
        type: "info",
        message: `config reloaded: ${plural(this.config.catalog.harnesses.length, "harness")}`,
      });
    }
    this.tick();
  }

  stop({ keepRuns = this.#parts.keepRuns }: { keepRuns?: boolean } = {}): void {
    if (this.#stopping) return;
    this.#stopping = true;
    const running = this.store.runs.running().filter((run) => run.owner === this.#parts.host.owner).length;
    const runs = running > 0 ? `; ${keepRuns ? "leaving" : "ending"} ${plural(running, "run")}` : "";
    this.#parts.emit({ type: "info", message: `stopping${runs}` });
    this.#ending.resolve(keepRuns ? this.supervisor.delivered() : this.supervisor.shutDown());
  }

  views(harnesses: Harness[] = this.config.catalog.harnesses): HarnessView[] {
    return harnessViews(harnesses, this.store, Date.now());
  }

  status(): ServeStatus {
    const { config, state, socket } = this.#parts.locations;
    return {
      pid: process.pid,
      version: VERSION,
      started_at: rfc3339(this.#startedAt),
      config,
      state_dir: state,
      socket,
      path: process.env.PATH ?? "",
      projects: this.config.catalog.projects.map((project) => project.path),
      harnesses: this.config.catalog.harnesses.length,
      running: this.store.runs.running().length,
      problems: this.config.problems.filter(isError).map(problemView),
      store_error: this.#storeError,
    };
  }

  #oneShots(): OneShot[] {
    return this.config.catalog.harnesses
      .filter((harness) => harness.mode === "oneshot")
      .filter((harness) => harness.error === null);
  }

  #arm(): void {
    const anyBroken = this.config.problems.some(isError);
    // While a file is broken, a harness that is not in force may only be waiting for it to be mended.
    this.#scheduler.arm(this.#oneShots(), (name) => anyBroken && this.config.catalog.get(name)?.error !== null);
    this.#armed = true;
  }

  /** After a load: watches its files and tells of its new problems. Returns whether what is in force has changed. */
  #takeNote(loadedAt: number): boolean {
    const { catalog, latest, problems, settings } = this.config;
    this.#watcher.follow(settings.watchConfig ? latest.files.flatMap((file) => file.sources) : [], loadedAt);

    const fresh = problems.filter((problem) => !this.#reported.has(headline(problem)));
    this.#reported = new Set(problems.map(headline));
    for (const problem of fresh) this.#parts.emit({ type: "problem", problem });
    const error = fresh.find(isError);
    if (error) {
      const summary = `the config has an error, and serve goes on with what last loaded: ${headline(error)}`;
      try {
        this.supervisor.transact((ledger) =>
          raise(ledger, ["config_error"], { harness: null, summary, next: advice("validate") }),
        );
      } catch (fault) {
        this.#storeFailed(messageOf(fault));
      }
    }
    const before = this.#digest;
    this.#digest = sha256(JSON.stringify([catalog.harnesses, catalog.main.profiles, settings, [...settings.prices]]));
    return this.#digest !== before;
  }

  #storeFailed(cause: string): void {
    const first = this.#storeError === null;
    this.#storeError = cause;
    if (!first) return;
    const summary = `cannot write the store in ${this.store.folder}, so nothing will start until it can: ${cause}`;
    this.supervisor.sendUnrecorded(
      alertOf("failed", { harness: null, reason: "store", summary, next: "free some disk space" }, Date.now()),
    );
  }

  #storeRecovered(): void {
    this.#storeError = null;
    const facts = { harness: null, reason: "store", summary: "the store can be written again", next: advice("digest") };
    this.supervisor.sendUnrecorded(alertOf("recovered", facts, Date.now()));
  }
}
