import { advice, raise } from "../alerts/raise.ts";
import type { Resident } from "../config/model.ts";
import { isOpen, nextChange } from "../schedule/hours.ts";
import type { ResidentRecord, ResidentState } from "../store/residents.ts";
import { formatDuration } from "../text/duration.ts";
import { ifPossible, messageOf } from "../text/errors.ts";
import { localTime } from "../text/time.ts";
import type { Transactor } from "../worker/transactor.ts";
import { Display } from "./display.ts";
import { beginLife, type Exit, type Life } from "./life.ts";
import { afterExit, MOST_FAILED_RESTARTS, NO_STREAK, STEADY } from "./policy.ts";

export interface ResidentParts {
  transactor: Transactor;
  /** Asks for a `tick`, since something is due sooner than was thought. */
  wake(): void;
}

const OUTSIDE_HOURS = "outside operating_hours";

/** The keys that a running process cannot take up, as text to compare. */
const launchKeys = ({ argv, workdir, env, envFiles, unsetEnv }: Resident): string =>
  JSON.stringify([argv, workdir, Object.entries(env).sort(), envFiles, unsetEnv]);

/** Keeps one resident alive. Its steps run strictly one after another, so it never has two processes. */
export class Keeper {
  readonly display = new Display();
  resident: Resident;
  state: ResidentState = "stopped";
  /** Resolves when the steps that have been asked for so far are done. */
  settled: Promise<void>;
  readonly #parts: ResidentParts;
  #life: Life | undefined;
  #launched: { at: number; as: string } | undefined;
  #streak = NO_STREAK;
  #restartAt = Infinity;
  /** Whether it is to run, and is stopped only because of its `operating_hours`. */
  #waitsForHours = false;
  /** Whether the last alert about it was bad news. */
  #failing = false;
  /** The changes of state that the store has so far refused. */
  #unrecorded: Partial<ResidentRecord> | undefined;

  /** No step is taken before `earlierGone`, which is when the last process under this name has ended. */
  constructor(resident: Resident, parts: ResidentParts, earlierGone = Promise.resolve()) {
    this.settled = earlierGone;
    this.resident = resident;
    this.#parts = parts;
    if (parts.transactor.store.residents.get(resident.name).state === "failed") this.state = "failed";
  }

  /** Whether the config has changed how it would be started, since it last was. */
  get isOutdated(): boolean {
    return this.#launched !== undefined && this.#launched.as !== launchKeys(this.resident);
  }

  /** Takes up a new definition, and leaves a running process alone. */
  redefine(resident: Resident): void {
    const wasOutdated = this.isOutdated;
    this.resident = resident;
    if (!this.#life || wasOutdated === this.isOutdated) return;
    this.#record({ needsRestart: this.isOutdated });
    if (this.isOutdated) this.#tell("warning", `has changed; \`${advice("restart", resident.name)}\` applies that`);
  }

  start(): Promise<void> {
    return this.#step(async () => {
      if (this.#life) return;
      this.#streak = NO_STREAK;
      await this.#launch();
    });
  }

  /** With `quietly`, viewers are not told, since a start follows. */
  stop({ quietly = false } = {}): Promise<void> {
    return this.#step(async () => {
      this.#restartAt = Infinity;
      if (this.#waitsForHours) this.#endWait();
      if (this.state === "stopped") return;
      await this.#endLife("stopped");
      this.#enter(quietly ? "restarting" : "stopped", { message: null, failures: 0 });
      this.#tell("info", "■ stopped");
    });
  }

  /** For when serve stops: as `stop`, but a failure stays on record. */
  async close(): Promise<void> {
    await this.settled;
    if (this.state !== "failed") await this.stop();
  }

  /** Does what is due, and returns when something next will be. */
  tick(now: number): number {
    if (this.#restartAt <= now) {
      this.#restartAt = Infinity;
      this.#step(async () => (this.state === "restarting" ? this.#launch() : undefined));
    }
    if (this.#life && (this.#streak.failures > 0 || this.#failing) && this.#lasted() >= STEADY) this.#steadied();
    if (this.#isAtOddsWithHours(now)) this.#step(() => this.#followHours());
    const hours = this.resident.operatingHours;
    return Math.min(this.#restartAt, hours === null ? Infinity : nextChange(hours, now));
  }

  /** Records what the store refused earlier. Throws when it still does. */
  writePending(): void {
    if (this.#unrecorded) this.#parts.transactor.store.residents.update(this.resident.name, this.#unrecorded);
    this.#unrecorded = undefined;
  }

  #step(work: () => Promise<void>): Promise<void> {
    this.settled = this.settled.then(work).catch((error) => this.#tell("error", messageOf(error)));
    return this.settled;
  }

  #isAtOddsWithHours(now: number): boolean {
    const hours = this.resident.operatingHours;
    return hours === null || isOpen(hours, now)
      ? this.#waitsForHours
      : this.state === "running" || this.state === "restarting";
  }

  async #followHours(): Promise<void> {
    // A step before this one may have settled it.
    if (!this.#isAtOddsWithHours(this.#parts.transactor.host.now())) return;
    this.#streak = NO_STREAK;
    await this.#endLife(OUTSIDE_HOURS);
    await this.#launch();
  }

  #beginWait(hours: string, now: number): void {
    this.#waitsForHours = true;
    this.#enter("stopped", { message: OUTSIDE_HOURS, failures: 0 });
    this.#tell("info", `■ ${OUTSIDE_HOURS} until ${localTime(nextChange(hours, now))}`);
  }

  #endWait(): void {
    this.#waitsForHours = false;
    this.#record({ message: null });
  }

  /** Outside its hours, it waits for them instead. */
  async #launch(): Promise<void> {
    const { store, host, definitions } = this.#parts.transactor;
    const resident = this.resident;
    this.#restartAt = Infinity;
    this.#failing ||= this.state === "failed";
    const [hours, now] = [resident.operatingHours, host.now()];
    if (hours !== null && !isOpen(hours, now)) return this.#beginWait(hours, now);
    if (this.#waitsForHours) this.#endWait();
    this.#launched = { at: now, as: launchKeys(resident) };
    let life: Life;
    try {
      life = await beginLife(resident, {
        size: await this.display.prepare(definitions.settings.scrollback),
        paths: store.residentLogs(resident.name),
        maxBytes: definitions.settings.maxLogBytes,
        onData: (bytes) => this.display.show(bytes),
        warn: (message) => this.#tell("warning", message),
      });
    } catch (error) {
      return this.#ended({ failed: true, message: `could not start: ${messageOf(error)}` }, 0);
    }
    this.#life = life;
    this.display.connect(life);
    this.#enter("running", { tree: life.tree, needsRestart: this.isOutdated, failures: this.#streak.failures });
    this.#tell("info", `▸ started · pid ${life.tree.leader.pid}`);
    life.exited.then((exit) => {
      const lastedMs = this.#lasted();
      this.#step(async () => {
        if (this.#life !== life) return;
        await this.#endLife(exit.message);
        this.#ended({ ...exit, message: `${exit.message} after ${formatDuration(lastedMs)}` }, lastedMs);
      });
    });
  }

  async #endLife(why: string): Promise<void> {
    await this.#life?.end(why);
    this.#life = undefined;
    this.display.connect(undefined);
  }

  #ended({ failed, message }: Exit, lastedMs: number): void {
    const { name, restart } = this.resident;
    const { store, host } = this.#parts.transactor;
    const next = afterExit(this.resident, this.#streak, { failed, lastedMs });
    this.#streak = next.streak;
    this.#enter(next.state, { message, failures: next.streak.failures });
    if (next.state === "restarting") {
      this.#restartAt = host.now() + next.delayMs;
      this.#tell("warning", `${message}; restarting in ${formatDuration(next.delayMs)}`);
      this.#parts.wake();
      return;
    }
    this.#tell(failed ? "error" : "info", message);
    // A resident that was started by hand has finished, so the next serve must not start it again.
    if ((!failed || restart === "no") && store.residents.get(name).wish?.action === "start")
      this.#record({ wish: null });
    if (!failed) return;
    const gaveUp = restart === "no" ? "" : `; gave up after ${MOST_FAILED_RESTARTS} failed restarts`;
    this.#alert("failed", `${name} ${message}${gaveUp}`);
  }

  #steadied(): void {
    const wasFailing = this.#failing;
    this.#failing = false;
    this.#streak = NO_STREAK;
    this.#record({ failures: 0 });
    if (wasFailing) this.#alert("recovered", `${this.resident.name} has stayed up for ${formatDuration(STEADY)}`);
  }

  #lasted(): number {
    return this.#parts.transactor.host.now() - (this.#launched?.at ?? Infinity);
  }

  #enter(state: ResidentState, patch: Partial<ResidentRecord>): void {
    const { host } = this.#parts.transactor;
    this.state = state;
    this.#record({ state, changedAt: host.now(), owner: host.owner, tree: null, ...patch });
    this.display.touch();
  }

  /** A store that cannot be written is no reason to let a resident go. */
  #record(patch: Partial<ResidentRecord>): void {
    this.#unrecorded = { ...this.#unrecorded, ...patch };
    // serve's next tick tries again, and reports the failure.
    ifPossible(() => this.writePending());
  }

  #alert(event: "failed" | "recovered", summary: string): void {
    const harness = this.resident.name;
    const facts = { harness, reason: "resident", summary, next: advice("logs", harness) };
    this.#parts.transactor
      .transactSoon((tx) => raise(tx, [event], facts))
      .catch((error) => this.#tell("error", `cannot record the alert "${summary}": ${messageOf(error)}`));
  }

  #tell(type: "info" | "warning" | "error", message: string): void {
    this.#parts.transactor.emit({ type, harness: this.resident.name, message });
  }
}
