import { advice, raise } from "../alerts/raise.ts";
import type { Locations } from "../config/locations.ts";
import type { Harness, OneShot } from "../config/model.ts";
import { headline, isError, type Problem } from "../config/problem.ts";
import { collectSoon } from "../platform/memory.ts";
import { submit } from "../queue/start.ts";
import type { RunEvent } from "../run/events.ts";
import type { Store } from "../store/store.ts";
import { SECOND } from "../text/duration.ts";
import { messageOf } from "../text/errors.ts";
import { plural } from "../text/plural.ts";
import { rfc3339 } from "../text/time.ts";
import { VERSION } from "../version.ts";
import { type HarnessView, harnessViews } from "../view/harness-view.ts";
import { ConfigNews } from "./config-news.ts";
import { ConfigWatcher } from "./config-watcher.ts";
import type { LiveConfig } from "./live-config.ts";
import { problemView, type ServeStatus } from "./protocol.ts";
import { Residence } from "./residents/residents.ts";
import { Scheduler } from "./scheduler.ts";
import { StoreHealth } from "./store-health.ts";
import { type Host, Supervisor } from "./supervisor.ts";

/** Timers do not count time asleep, and other processes change the store or die, so serve never waits longer than this. */
const NAP = { busy: SECOND, idle: 5 * SECOND };
/** Folder watches miss some changes (a network disk, a folder made later), so the files are compared now and then too. */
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

/** A running serve: the timer that drives the scheduler and the residents, and the reloads that feed them. */
export class Server {
  readonly store: Store;
  readonly config: LiveConfig;
  readonly supervisor: Supervisor;
  readonly residence: Residence;
  /** Resolves when serve has nothing more to do. */
  readonly stopped: Promise<void>;
  readonly #parts: ServerParts;
  readonly #scheduler: Scheduler;
  readonly #health: StoreHealth;
  readonly #news = new ConfigNews();
  readonly #watcher = new ConfigWatcher(() => this.reload({ asked: false }));
  readonly #startedAt = Date.now();
  readonly #ending = Promise.withResolvers<void>();
  #timer: ReturnType<typeof setTimeout> | undefined;
  #checkedAt = performance.now();
  #stopping = false;
  /** Whether the scheduler and the residents have the config in force. Arming them takes a write, which may have to be tried again. */
  #armed = false;

  constructor(parts: ServerParts) {
    this.#parts = parts;
    this.store = parts.store;
    this.config = parts.config;
    this.supervisor = new Supervisor(parts.store, parts.host, parts.config, parts.emit);
    this.#scheduler = new Scheduler(this.supervisor);
    this.#health = new StoreHealth(this.supervisor);
    const { emit } = parts;
    this.residence = new Residence({ supervisor: this.supervisor, emit, wake: () => this.tick() });
    this.stopped = this.#ending.promise;
  }

  /** `loadedAt` is when the config began to be read. `opened` is called once all is armed, before anything fires. */
  start(loadedAt: number, opened: () => void): void {
    this.residence.sweep();
    this.#arm();
    opened();
    this.#takeNote(loadedAt);
    this.supervisor.redeliver();
    this.supervisor.adopt();
    const { profile } = this.residence;
    const members = profile?.autostart ? profile.harnesses : [];
    const autostarts = this.#oneShots().filter((harness) => harness.autostart ?? members.includes(harness.name));
    this.supervisor.transact((ledger) => {
      for (const harness of autostarts) submit(ledger, harness, { trigger: "autostart" });
    });
    this.tick();
  }

  tick(): void {
    clearTimeout(this.#timer);
    if (this.#stopping) return;
    let wake = this.residence.tick();
    let nap = NAP.busy;
    try {
      if (!this.#armed) this.#arm();
      wake = Math.min(wake, this.#scheduler.tick());
      this.#health.worked();
      if (this.store.runs.owners().length === 0) nap = NAP.idle;
    } catch (error) {
      this.#health.failed(messageOf(error));
    }
    if (performance.now() - this.#checkedAt > RECHECK_CONFIG) {
      this.#checkedAt = performance.now();
      this.#watcher.check();
    }
    this.#timer = setTimeout(() => this.tick(), Math.max(0, Math.min(wake - Date.now(), nap)));
  }

  reload({ asked }: { asked: boolean }): void {
    if (this.#stopping) return;
    const loadedAt = Date.now();
    this.config.reload();
    this.#armed = false;
    const changed = this.#takeNote(loadedAt);
    if ((changed || asked) && !this.config.problems.some(isError)) {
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
    const ended = Promise.all([this.residence.close(), keepRuns || this.supervisor.shutDown()]);
    this.#ending.resolve(ended.then(() => this.supervisor.delivered()));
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
      store_error: this.#health.error,
    };
  }

  #oneShots(): OneShot[] {
    return this.config.catalog.harnesses
      .filter((harness) => harness.mode === "oneshot")
      .filter((harness) => harness.error === null);
  }

  #arm(): void {
    const mayReturn = (name: string): boolean => this.config.mayReturn(name);
    this.residence.arm(this.config.catalog, mayReturn);
    this.#scheduler.arm(this.#oneShots(), mayReturn);
    this.#armed = true;
  }

  /** After a load: watches its files and tells of its new problems. Returns whether it is worth telling of. */
  #takeNote(loadedAt: number): boolean {
    const { catalog, latest, problems, settings } = this.config;
    this.#watcher.follow(settings.watchConfig ? latest.files.flatMap((file) => file.sources) : [], loadedAt);
    collectSoon();

    const { fresh, changed } = this.#news.of(catalog, problems);
    for (const problem of fresh) this.#parts.emit({ type: "problem", problem });
    const error = fresh.find(isError);
    if (error) {
      const summary = `the config has an error, and serve goes on with what last loaded: ${headline(error)}`;
      try {
        this.supervisor.transact((ledger) =>
          raise(ledger, ["config_error"], { harness: null, summary, next: advice("validate") }),
        );
      } catch (fault) {
        this.#health.failed(messageOf(fault));
      }
    }
    return changed;
  }
}
