import type { Catalog } from "../config/catalog.ts";
import { LiveConfig } from "../config/live-config.ts";
import { currentProjectFile, type Locations } from "../config/locations.ts";
import { confinedAmong } from "../config/model.ts";
import { textOnDisk } from "../config/served.ts";
import { isTerminal } from "../platform/terminal.ts";
import { obstacleToConfining } from "../sandbox/readiness.ts";
import { whenUnlocked } from "../store/faults.ts";
import type { Store } from "../store/store.ts";
import { ifPossible } from "../text/errors.ts";
import { realHost } from "../worker/host.ts";
import { type ServeEvent, Server } from "./server.ts";
import { Startup } from "./startup.ts";

export interface ServeOptions {
  locations: Locations;
  keepRuns: boolean;
  keepGoing: boolean;
  /** May refuse the config, by throwing. `here` is the project that serve was started in. */
  checkConfig(catalog: Catalog, here: string | undefined): void;
  /** Called once all is armed, before anything fires. */
  opened(server: Server): void;
  show(event: ServeEvent): void;
}

/** The serve process, from its start until it has stopped. Rejects when it had to stop by itself. */
export async function runServe(options: ServeOptions): Promise<void> {
  const { locations, keepRuns, keepGoing, show } = options;
  const startup = new Startup(locations, show);
  const hadTerminal = ([0, 1, 2] as const).some(isTerminal);
  process.on("SIGINT", () => startup.stop());
  process.on("SIGTERM", () => startup.stop());
  process.on("SIGHUP", () => (hadTerminal ? startup.stop() : startup.server?.reload({ asked: true })));
  try {
    const store = await startup.openStore();
    if (!store) return;
    const host = realHost(store.folder);
    const here = currentProjectFile(locations);
    const loadedAt = host.now();
    await whenUnlocked(() => store.projects.setLocal(here, here ? textOnDisk(here) : null));
    const config = new LiveConfig(locations, servedProjects(store, here), keepGoing);
    options.checkConfig(config.latest, here);

    const emit = (event: ServeEvent): void => {
      if (event.type !== "activity" || config.catalog.harnessFor(event.run)?.quiet === false) show(event);
    };
    const server = new Server({ locations, store, config, host, keepRuns, emit });
    startup.server = server;
    server.start(loadedAt, () => options.opened(server));
    const probed = obstacleToConfining(confinedAmong(server.harnesses())).then((obstacle) => {
      if (obstacle) show({ type: "error", message: `${obstacle.fault}. ${obstacle.remedy}` });
    });
    await Promise.all([server.stopped, probed]);
  } finally {
    startup.close();
  }
}

/** While the store cannot be read, which the next tick reports, the projects last read from it stay served. */
function servedProjects(store: Store, here: string | undefined): () => Map<string, string | null> {
  let texts = new Map<string, string | null>();
  return () => {
    texts = ifPossible(() => store.projects.texts(here)) ?? texts;
    return texts;
  };
}
