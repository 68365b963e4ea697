import { dirname } from "node:path";
import { currentProjectFile, type Locations } from "../config/locations.ts";
import { statOf } from "../platform/files.ts";
import { Store } from "../store/store.ts";
import { MINUTE, SECOND } from "../text/duration.ts";
import { messageOf } from "../text/errors.ts";
import { askServe } from "./control.ts";
import { type Survey, survey } from "./survey.ts";

/** How many times as long as a survey took to wait before the next: when something has changed, and when nothing has. */
const REST = { stirred: 5, still: 1000 };
/** A serve that is killed or suspended changes no file, so it is asked this often whether it is there. */
const PULSE = 2 * SECOND;
const PATIENCE = 4 * SECOND;

/**
 * A survey that keeps itself current. A survey of many harnesses is dear, so `poll` takes one when a file behind it has
 * changed, serve has gone or a slot has come. What leaves no such trace shows within a minute at most.
 */
export class LiveSurvey {
  /** Undefined until the first has been taken. */
  survey: Survey | undefined;
  /** For reading the history that the survey is about. */
  store: Store | undefined;
  /** Why the survey is out of date. */
  fault: string | undefined;
  onSurvey: (survey: Survey, store: Store) => void = () => {};
  readonly #locations: Locations;
  #paths: string[] = [];
  #stamp = "";
  #notBefore = 0;
  #dueAt = 0;
  #pulseAt = 0;
  #taking: Promise<void> = Promise.resolve();

  constructor(locations: Locations) {
    this.#locations = locations;
  }

  /** Whether it took a new one. */
  async poll(): Promise<boolean> {
    const now = Date.now();
    if (now < this.#notBefore) return false;
    if (now < this.#dueAt && this.#stampNow() === this.#stamp && (await this.#isServeStillThere(now))) return false;
    await this.refresh();
    return true;
  }

  /** Asks serve something that it answers at once, and does not wait long. */
  glance<Reply>(route: string): Promise<Reply | undefined> {
    return askServe<Reply>(this.#locations.socket, "GET", route, undefined, AbortSignal.timeout(PATIENCE));
  }

  /** Resolves with a survey that was begun after the call. */
  refresh(): Promise<void> {
    this.#notBefore = Infinity;
    this.#taking = this.#taking.then(() => this.#take());
    return this.#taking;
  }

  async #isServeStillThere(now: number): Promise<boolean> {
    if (!this.survey?.status || now < this.#pulseAt) return true;
    this.#pulseAt = now + PULSE;
    return this.glance("/v1/status").then(Boolean, () => false);
  }

  async #take(): Promise<void> {
    const began = Date.now();
    const stamp = this.#stampNow();
    try {
      // The survey itself may be long in coming, and would wait out a serve that does not answer at all.
      await this.glance("/v1/status");
      const found = await survey(this.#locations);
      // In this order: when the last connection closes, SQLite tidies its files, which would look like a change.
      const earlier = this.store;
      this.store = Store.peek(found.status?.state_dir ?? this.#locations.state);
      earlier?.close();
      this.survey = found;
      this.fault = undefined;
      this.#paths = this.#pathsBehind(found, this.store);
      this.onSurvey(found, this.store);
    } catch (error) {
      this.fault = messageOf(error);
    }
    const now = Date.now();
    const took = now - began;
    // serve reads a changed file a moment later than we see it, so a change earns a second look.
    const rest = this.fault || stamp !== this.#stamp ? 0 : Math.min(took * REST.still, MINUTE);
    const slots = this.survey?.harnesses.map((view) => Date.parse(view.next_run ?? "")).filter((time) => time > now);
    this.#stamp = stamp;
    this.#notBefore = now + (this.fault ? SECOND : Math.min(took * REST.stirred, 5 * SECOND));
    this.#dueAt = (slots ?? []).reduce((a, b) => Math.min(a, b), now + Math.max(rest, SECOND));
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
