import type { LiveConfig } from "../config/live-config.ts";
import { headline, isError, type Problem } from "../config/problem.ts";
import { collectSoon, sha256 } from "../platform/native.ts";
import { SECOND } from "../text/duration.ts";
import { ConfigWatcher } from "./config-watcher.ts";

/** Folder watches miss some changes (a network disk, a folder made later), so the files are compared now and then too. */
const RECHECK = 10 * SECOND;

/** What a load of the config has brought. */
export interface LoadNews {
  /** The problems that the load before it did not have. */
  fresh: Problem[];
  /** Whether what is in force differs, or an error has gone. */
  changed: boolean;
}

/** Follows the config from one load to the next: says when to load it again, and what is new, so that serve says nothing twice. */
export class ConfigFollower {
  readonly #config: LiveConfig;
  readonly #watcher: ConfigWatcher;
  #problems: Problem[] = [];
  #digest = "";
  #checkedAt = performance.now();

  constructor(config: LiveConfig, onChange: () => void) {
    this.#config = config;
    this.#watcher = new ConfigWatcher(onChange);
  }

  /** Watches the files of the load that began at `loadedAt`, and returns what is new in it. */
  loaded(loadedAt: number): LoadNews {
    const { catalog, latest, problems, settings } = this.#config;
    const files = [...latest.files.flatMap((file) => file.sources), ...latest.settings.notify.envFiles];
    this.#watcher.follow(settings.watchConfig ? files : [], loadedAt);
    collectSoon();

    const known = new Set(this.#problems.map(headline));
    const { harnesses, main, settings: inForce } = catalog;
    const digest = sha256(JSON.stringify([harnesses, main.profiles, inForce, [...inForce.prices]]));
    const changed = digest !== this.#digest || (this.#problems.some(isError) && !problems.some(isError));
    this.#problems = problems;
    this.#digest = digest;
    return { fresh: problems.filter((problem) => !known.has(headline(problem))), changed };
  }

  tick(): void {
    if (performance.now() - this.#checkedAt <= RECHECK) return;
    this.#checkedAt = performance.now();
    this.#watcher.check();
  }
}
