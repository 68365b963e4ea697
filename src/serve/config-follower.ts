import type { LiveConfig } from "../config/live-config.ts";
import type { Problem } from "../config/problem.ts";
import { collectSoon } from "../platform/native.ts";
import { SECOND } from "../text/duration.ts";
import { ConfigNews } from "./config-news.ts";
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

/** Follows the config from one load to the next: says when to load it again, and what is new each time. */
export class ConfigFollower {
  readonly #config: LiveConfig;
  readonly #watcher: ConfigWatcher;
  readonly #news = new ConfigNews();
  #checkedAt = performance.now();

  constructor(config: LiveConfig, onChange: () => void) {
    this.#config = config;
    this.#watcher = new ConfigWatcher(onChange);
  }

  /** For after each load. `loadedAt` is when it began. */
  loaded(loadedAt: number): LoadNews {
    const { catalog, latest, problems, settings } = this.#config;
    const files = [...latest.files.flatMap((file) => file.sources), ...latest.settings.notify.envFiles];
    this.#watcher.follow(settings.watchConfig ? files : [], loadedAt);
    collectSoon();
    return this.#news.of(catalog, problems);
  }

  tick(): void {
    if (performance.now() - this.#checkedAt <= RECHECK) return;
    this.#checkedAt = performance.now();
    this.#watcher.check();
  }
}
