import { dirname, join } from "node:path";
import { currentProjectFile, type Locations } from "../config/locations.ts";
import { statOf } from "../platform/files.ts";
import { Store } from "../store/store.ts";
import { MINUTE, SECOND } from "../text/duration.ts";
import { messageOf } from "../text/errors.ts";
import { type Survey, survey } from "./survey.ts";

/** How many times as long as a survey took to wait before the next: when something has changed, and when nothing has. */
const REST = { stirred: 5, still: 1000 };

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
  #taking: Promise<void> = Promise.resolve();

  constructor(locations: Locations) {
    this.#locations = locations;
  }

  /** Whether it took a new one. */
  async poll(): Promise<boolean> {
    const now = Date.now();
    if (now < this.#notBefore || (now < this.#dueAt && this.#stampNow() === this.#stamp)) return false;
    await this.refresh();
    return true;
  }

  /** Resolves with a survey that was begun after the call. */
  refresh(): Promise<void> {
    this.#notBefore = Infinity;
    this.#taking = this.#taking.then(() => this.#take());
    return this.#taking;
  }

  async #take(): Promise<void> {
    const began = Date.now();
    const stamp = this.#stampNow();
    try {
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
    this.#notBefore = now + Math.min(took * REST.stirred, 5 * SECOND);
    this.#dueAt = (slots ?? []).reduce((a, b) => Math.min(a, b), now + Math.max(rest, SECOND));
  }

  #pathsBehind({ harnesses, problems }: Survey, store: Store): string[] {
    const { config, socket } = this.#locations;
    const configs = [config, currentProjectFile(this.#locations) ?? config];
    const files = [...configs, ...[...harnesses, ...problems].map((each) => each.file)];
    const prompts = harnesses.flatMap((view) => view.prompt_file ?? []);
    const database = ["harness.db", "harness.db-wal"].map((name) => join(store.folder, name));
    const folders = [...files, ...prompts].map((file) => dirname(file));
    return [...new Set([socket, ...database, ...files, ...folders])];
  }

  #stampNow(): string {
    const files = this.#paths.map(statOf).map((stats) => stats && `${stats.ino} ${stats.size} ${stats.mtimeMs}`);
    const status = this.survey?.status;
    return [...files, status && exists(status.pid)].join();
  }
}

/** A serve that was killed leaves its socket behind. This is only a cue to look again, so a reused pid does no harm. */
function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
