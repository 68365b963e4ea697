import { join } from "node:path";
import type { AlertFacts } from "../alerts/alert.ts";
import { Heartbeat } from "../alerts/heartbeat.ts";
import { advice, raise } from "../alerts/raise.ts";
import type { LiveConfig } from "../config/live-config.ts";
import type { Locations } from "../config/locations.ts";
import type { Harness, OneShot } from "../config/model.ts";
import { headline, isError, type Problem } from "../config/problem.ts";
import { CHANGED } from "../config/served.ts";
import type { Run } from "../model/run.ts";
import { sameFileAs, statOf } from "../platform/files.ts";
import { KeepAwake } from "../platform/keep-awake.ts";
import { abbreviateHome } from "../platform/paths.ts";
import { backlogHarnesses, startsBy } from "../queue/backlog.ts";
import { forgetRemoved } from "../queue/retention.ts";
import { submit } from "../queue/submit.ts";
import { Residents } from "../residents/residents.ts";
import type { RunEvent } from "../run/assignment.ts";
import { localZone } from "../schedule/zone.ts";
import type { Port } from "../sources/port.ts";
import { Sources } from "../sources/sources.ts";
import { SERVE_LOCK } from "../store/migrate.ts";
import type { Store } from "../store/store.ts";
import { HOUR, MINUTE, SECOND } from "../text/duration.ts";
import { UserError } from "../text/errors.ts";
import { rfc3339 } from "../text/time.ts";
import { plural } from "../text/words.ts";
import { VERSION } from "../version.ts";
import { type HarnessView, harnessViews } from "../view/harness-view.ts";
import type { Host } from "../worker/host.ts";
import { type Definitions, Transactor } from "../worker/transactor.ts";
import { Worker } from "../worker/worker.ts";
import { ConfigFollower } from "./config-follower.ts";
import { DigestSender } from "./digest-sender.ts";
import { metricsPort } from "./metrics/endpoint.ts";
import { problemView, type ServeStatus } from "./protocol.ts";
import { Scheduler } from "./scheduler.ts";
import { StoreHealth } from "./store-health.ts";

/** Timers do not count time asleep, and other processes change the store or die, so serve never waits longer than this. */
const NAP = { busy: SECOND, idle: 5 * SECOND };

/** The machine is kept awake for an added task that can start within this time. */
const AWAKE_AHEAD = 12 * HOUR;

/** A config that has stood for this long is what its author meant. */
const LONGEST_EDIT = 10 * MINUTE;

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

/** A running serve: the timer that drives the scheduler, the sources and the residents, and the reloads that feed them. */
export class Server {
  readonly store: Store;
  readonly config: LiveConfig;
  readonly transactor: Transactor;
  readonly worker: Worker;
  readonly residents: Residents;
  readonly sources: Sources;
  /** Resolves when serve has nothing more to do. Rejects when it had to stop by itself. */
  readonly stopped: Promise<void>;
  readonly #parts: ServerParts;
  readonly #scheduler: Scheduler;
  readonly #health: StoreHealth;
  readonly #heartbeat = new Heartbeat((message) => this.#parts.emit({ type: "warning", message }));
  readonly #digests: DigestSender;
  readonly #keepAwake = new KeepAwake();
  readonly #follower: ConfigFollower;
  readonly #startedAt: number;
  readonly #ending = Promise.withResolvers<void>();
  /** Tests of whether the store's file and serve's lock are still those that serve opened. */
  readonly #filesInPlace: (() => boolean)[];
  /** Writes that serve owes. Each tick tries them, in order, until the store has taken them. */
  readonly #pending = new Set<() => void>();
  readonly #metricsPort: Port;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #editing: ReturnType<typeof setTimeout> | undefined;
  #stopping = false;

  constructor(parts: ServerParts) {
    const { store, host, config, emit } = parts;
    this.#parts = parts;
    this.store = store;
    this.config = config;
    const definitions: Definitions = {
      get settings() {
        return config.settings;
      },
      get harnesses() {
        return config.catalog.harnesses;
      },
      get projects() {
        return config.catalog.projects;
      },
      oneShot: (name) => config.oneShot(name),
      harnessFor: (run) => config.catalog.harnessFor(run),
      get: (name) => config.catalog.get(name),
    };
    this.transactor = new Transactor(store, host, definitions, emit);
    this.worker = new Worker(this.transactor, { takesLines: true });
    this.residents = new Residents({ transactor: this.transactor, wake: () => this.tick() });
    this.sources = new Sources({ config, transactor: this.transactor, wake: () => this.tick() });
    this.#metricsPort = metricsPort(this.transactor);
    this.stopped = this.#ending.promise;
    this.#follower = new ConfigFollower(config, () => this.reload({ asked: false }));
    this.#scheduler = new Scheduler(this.worker, this.#isRemoved);
    this.#digests = new DigestSender({
      transactor: this.transactor,
      harnesses: () => this.views(),
      sources: () => this.sources.views(),
      errors: () => config.problems.filter(isError),
      wake: () => this.tick(),
    });
    const notify = () => config.settings.notify;
    this.#health = new StoreHealth({ folder: store.folder, notify, now: host.now, emit });
    this.#startedAt = host.now();
    this.#filesInPlace = [store.path, join(store.folder, SERVE_LOCK)].filter(statOf).map(sameFileAs);
  }

  /** `loadedAt` is when the config began to be read. `opened` is called once all is armed, before anything fires. */
  start(loadedAt: number, opened: () => void): void {
    this.#pending.add(() => this.residents.sweep()).add(this.#arm);
    this.#tryStore(() => this.#writePending());
    opened();
    this.#afterLoad(loadedAt);
    this.#pending.add(() => this.#autostart());
    this.tick();
  }

  tick(): void {
    clearTimeout(this.#timer);
    if (this.#stopping) return;
    if (!this.#filesInPlace.every((isInPlace) => isInPlace())) return void this.#stopForLostStore();
    const { now } = this.#parts.host;
    let wake = this.residents.tick();
    let nap = NAP.busy;
    this.#tryStore(() => {
      this.#writePending();
      const scansIn = this.sources.tick();
      wake = Math.min(wake, now() + scansIn, this.#scheduler.tick(), this.#digests.tick());
      this.#keepAwake.set(!this.#scheduler.isIdle && this.#mustStayAwake());
      this.residents.writePending();
      // An idle tick writes nothing, so by itself it does not show that a run could be recorded.
      const beatsIn = this.#heartbeat.tick(this.config.settings.notify, () => this.store.alerts.markHeartbeat(now()));
      wake = Math.min(wake, now() + beatsIn);
      this.#health.worked();
      // An idle scheduler has already seen that no record has an owner.
      if (this.#scheduler.isIdle || this.store.tasks.owners().length === 0) nap = NAP.idle;
    });
    this.#follower.tick();
    // Something above may have asked for a tick of its own.
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.tick(), Math.max(0, Math.min(wake - now(), nap)));
  }

  reload({ asked }: { asked: boolean }): void {
    if (this.#stopping) return;
    const loadedAt = this.#parts.host.now();
    this.config.reload();
    this.#pending.add(this.#arm);
    clearTimeout(this.#editing);
    this.#editing = setTimeout(() => {
      this.#editing = undefined;
      this.#pending.add(this.#forgetRemoved);
    }, LONGEST_EDIT).unref();
    const changed = this.#afterLoad(loadedAt);
    if ((changed || asked) && !this.config.problems.some(isError)) {
      this.#parts.emit({
        type: "info",
        message: `config reloaded: ${plural(this.config.catalog.harnesses.length, "harness")}`,
      });
    }
    this.tick();
  }

  stop({ keepRuns = this.#parts.keepRuns, fault }: { keepRuns?: boolean; fault?: Error } = {}): void {
    if (this.#stopping) return;
    this.#stopping = true;
    const running = this.#running().filter((run) => run.owner === this.#parts.host.owner).length;
    const runs = running > 0 ? `; ${keepRuns ? "leaving" : "ending"} ${plural(running, "run")}` : "";
    this.#parts.emit({ type: "info", message: `stopping${runs}` });
    const metrics = this.#metricsPort.close();
    Promise.all([metrics, this.sources.close(), this.residents.close(), keepRuns || this.worker.shutDown()])
      .then(() => Promise.all([this.transactor.idle(), this.#health.close()]))
      .finally(() => this.#keepAwake.set(false))
      .then(() => (fault ? this.#ending.reject(fault) : this.#ending.resolve()), this.#ending.reject);
  }

  /** The config's harnesses, and the backlogs. */
  harnesses(): Harness[] {
    return [...this.config.catalog.harnesses, ...backlogHarnesses(this.config.catalog, this.store)];
  }

  views(harnesses: Harness[] = this.harnesses()): HarnessView[] {
    return harnessViews(harnesses, this.transactor.snapshot());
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
      timezone: localZone(),
      projects: this.config.catalog.projects.map((project) => project.path),
      changed_projects: this.config.latest.projects.flatMap(({ path, isChanged }) => (isChanged ? path : [])),
      harnesses: this.config.catalog.harnesses.length,
      running: this.#running().length,
      problems: this.config.problems.filter(isError).map(problemView),
      store_error: this.#health.error,
    };
  }

  #mustStayAwake(): boolean {
    const snapshot = this.transactor.snapshot();
    return this.store.runs.running().length > 0 || startsBy(this.config.catalog, snapshot, snapshot.now + AWAKE_AHEAD);
  }

  #oneShots(): OneShot[] {
    return this.config.catalog.harnesses
      .filter((harness) => harness.mode === "oneshot")
      .filter((harness) => harness.error === null);
  }

  /** A store that cannot be read must not keep serve from answering, or from stopping. */
  #running(): Run[] {
    return this.#tryStore(() => this.store.runs.running()) ?? [];
  }

  #tryStore<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      this.#health.failed(error);
      return undefined;
    }
  }

  #writePending(): void {
    for (const write of this.#pending) {
      write();
      this.#pending.delete(write);
    }
  }

  /** Gives the scheduler, the sources and the residents the config in force. */
  readonly #arm = (): void => {
    const { config } = this;
    const mayReturn = (name: string): boolean => config.mayReturn(name);
    this.residents.arm(config.catalog, mayReturn);
    this.#scheduler.arm(this.#oneShots(), mayReturn);
    this.sources.arm(this.#oneShots());
    this.#digests.arm();
    this.#forgetRemoved();
  };

  /** Just after an edit, a file with no harness at all is most likely being written. */
  readonly #isRemoved = (name: string): boolean =>
    !this.store.backlogs.has(name) && this.config.isRemoved(name, { fromEmptyFile: !this.#editing });

  readonly #forgetRemoved = (): void => this.transactor.transact((tx) => forgetRemoved(tx, this.#isRemoved));

  #autostart(): void {
    const { profile } = this.residents;
    const members = profile?.autostart ? profile.harnesses : [];
    const autostarts = this.#oneShots().filter((harness) => harness.autostart ?? members.includes(harness.name));
    // First, so that earlier alerts keep their order, and an earlier serve's run counts as an overlap.
    this.transactor.outbox.send();
    this.worker.adopt();
    this.transactor.transact((tx) => {
      for (const harness of autostarts) submit(tx, harness, { trigger: "autostart" });
    });
  }

  /** Another serve could now start on the same folder, and every slot would run twice. */
  #stopForLostStore(): void {
    const summary = `the state folder ${this.store.folder} was deleted or replaced, so serve has stopped`;
    this.transactor.deletesFolders = false;
    this.#health.alert("failed", summary, advice("serve"));
    this.stop({ keepRuns: false, fault: new UserError(summary) });
  }

  /** Opens the config's ports, watches its files and reports its new problems. Returns whether the config changed. */
  #afterLoad(loadedAt: number): boolean {
    this.sources.listen();
    this.#metricsPort.follow({ listen: this.config.settings.metrics.listen, tls: null });
    const { fresh, changed } = this.#follower.loaded(loadedAt);
    for (const problem of fresh) this.#parts.emit({ type: "problem", problem });
    const alertSoon = (facts: Omit<AlertFacts, "harness">) =>
      this.#pending.add(() =>
        this.transactor.transact((tx) => raise(tx, ["config_error"], { harness: null, ...facts })),
      );
    const error = fresh.find(isError);
    if (error) {
      const summary = `the config has an error, and serve goes on with what last loaded: ${headline(error)}`;
      alertSoon({ summary, next: advice("validate") });
    }
    for (const { name, path } of this.config.latest.projects) {
      if (!fresh.some(({ file, message }) => file === path && message === CHANGED)) continue;
      const summary = `${abbreviateHome(path)} has changed, and the project "${name}" is served as it was`;
      alertSoon({ reason: `project.${name}`, summary, next: `look it over, then ${advice("up")} in its folder` });
    }
    return changed;
  }
}
