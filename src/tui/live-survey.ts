import { dirname } from "node:path";
import { askServe } from "../commands/client/control.ts";
import { type Survey, survey } from "../commands/client/survey.ts";
import { currentProjectFile, type Locations } from "../config/locations.ts";
import { statOf } from "../platform/files.ts";
import { Store } from "../store/store.ts";
import { MINUTE, SECOND } from "../text/duration.ts";
import { messageOf } from "../text/errors.ts";

/** The wait between two surveys is the time that the last one took, multiplied by one of these. */
const WAIT_FACTOR = { changed: 5, unchanged: 1000 };
/** A serve that is killed or suspended changes no file, so it is asked this often whether it is there. */
const PING_MS = 2 * SECOND;
const TIMEOUT_MS = 4 * SECOND;

/**
 * A survey that keeps itself current. A survey of many harnesses is slow, so `poll` takes one only when a file behind it
 * has changed, serve has gone or a schedule is due. Any other change shows within a minute.
 */
export class LiveSurvey {
  /** Undefined until the first survey has been taken. */
  survey: Survey | undefined;
  /** For reading the history that the survey is about. */
  store: Store | undefined;
  /** How many tasks wait for an answer or after a failure. */
  stuck = 0;
  /** Why the survey is out of date. */
  fault: string | undefined;
  onSurvey: (survey: Survey, store: Store) => void = () => {};
  readonly #locations: Locations;
  #paths: string[] = [];
  #stamp = "";
  #notBefore = 0;
  #dueAt = 0;
  #pingAt = 0;
  #taking: Promise<void> = Promise.resolve();

  constructor(locations: Locations) {
    this.#locations = locations;
  }

  /** Takes a new survey if one is due, and returns whether it did. */
  async poll(): Promise<boolean> {
    const now = Date.now();
    if (now < this.#notBefore) return false;
    if (now < this.#dueAt && this.#stampNow() === this.#stamp && (await this.#isServeStillThere(now))) return false;
    await this.refresh();
    return true;
  }

  /** A request with a short timeout, for a route that serve answers at once. */
  getQuickly<Reply>(route: string): Promise<Reply | undefined> {
    return askServe<Reply>(this.#locations.socket, "GET", route, undefined, AbortSignal.timeout(TIMEOUT_MS));
  }

  /** Resolves with a survey that was begun after the call. */
  refresh(): Promise<void> {
    this.#notBefore = Infinity;
    this.#taking = this.#taking.then(() => this.#take());
    return this.#taking;
  }

  async #isServeStillThere(now: number): Promise<boolean> {
    if (!this.survey?.status || now < this.#pingAt) return true;
    this.#pingAt = now + PING_MS;
    return this.getQuickly("/v1/status").then(Boolean, () => false);
  }

  async #take(): Promise<void> {
    const began = Date.now();
    const stamp = this.#stampNow();
    try {
      // This finds a hung serve sooner than the survey, which has a long timeout.
      await this.getQuickly("/v1/status");
      const found = await survey(this.#locations);
      // In this order: when the last connection closes, SQLite tidies its files, which would look like a change.
      const earlier = this.store;
      this.store = Store.peek(found.status?.state_dir ?? this.#locations.state);
      earlier?.close();
      this.stuck = this.store.tasks.countStuck();
      this.survey = found;
      this.fault = undefined;
      this.#paths = this.#pathsBehind(found, this.store);
      this.onSurvey(found, this.store);
    } catch (error) {
      this.fault = messageOf(error);
    }
    const now = Date.now();
    const took = now - began;
    // serve reads a changed file a moment later than we see it, so after a change one more survey follows.
    const wait = this.fault || stamp !== this.#stamp ? 0 : Math.min(took * WAIT_FACTOR.unchanged, MINUTE);
    const slots = this.survey?.harnesses.map((view) => Date.parse(view.next_run ?? "")).filter((time) => time > now);
    this.#stamp = stamp;
    this.#notBefore = now + (this.fault ? SECOND : Math.min(took * WAIT_FACTOR.changed, 5 * SECOND));
    this.#dueAt = (slots ?? []).reduce((a, b) => Math.min(a, b), now + Math.max(wait, SECOND));
  }

  #pathsBehind({ harnesses, problems }: Survey, store: Store): string[] {
    const { config, socket } = this.#locations;
    const configs = [config, currentProjectFile(this.#locations) ?? config];
    const files = [...configs, ...[...harnesses, ...problems].map((each) => each.file)];
    const prompts = harnesses.flatMap((view) => view.prompt_file ?? []);
    const folders = [...files, ...prompts].map((file) => dirname(file));
    return [...new Set([socket, ...store.files(), ...files, ...folders])];
  }

  #stampNow(): string {
    return this.#paths
      .map(statOf)
      .map((stats) => stats && `${stats.ino} ${stats.size} ${stats.mtimeMs}`)
      .join();
  }
}
