import { currentProjectFile } from "../../config/locations.ts";
import { listenOnSocket } from "../../platform/socket.ts";
import { isTerminal } from "../../platform/terminal.ts";
import { respond } from "../../serve/api.ts";
import { realHost } from "../../serve/host.ts";
import { LiveConfig } from "../../serve/live-config.ts";
import { type ServeEvent, Server } from "../../serve/server.ts";
import { claimStateFolder } from "../../serve/single-instance.ts";
import { Store } from "../../store/store.ts";
import { type Context, EXIT } from "../context.ts";
import { jsonPane, readablePane } from "../pane.ts";
import { refuseOnErrors } from "../problems.ts";
import { requireConfig } from "../require-config.ts";

export async function serve(
  { locations, json }: Context,
  options: { keepRuns?: boolean; keepGoing?: boolean },
): Promise<number> {
  const { keepRuns = false, keepGoing = false } = options;
  const pane = json ? jsonPane : await readablePane(locations);
  claimStateFolder(locations.state);
  const store = Store.open(locations.state);

  const here = currentProjectFile(locations);
  const loadedAt = Date.now();
  const config = new LiveConfig(locations, () => store.projects.paths(), keepGoing, here);
  if (!keepGoing) {
    requireConfig(locations, config.latest);
    // A registered project that is broken is reported, but never keeps the rest from starting.
    const asked = config.latest.files.filter((file) => file === config.latest.main || file.path === here);
    refuseOnErrors(asked.flatMap((file) => file.problems));
  }

  const emit = (event: ServeEvent): void => {
    if (event.type !== "activity" || config.oneShot(event.run.harness)?.quiet === false) pane.show(event);
  };
  const server = new Server({ locations, store, config, host: realHost(), keepRuns, emit });
  const hadTerminal = ([0, 1, 2] as const).some(isTerminal);
  const removeSocket = await listenOnSocket(locations.socket, (request) => respond(server, request));
  process.on("SIGINT", () => server.stop());
  process.on("SIGTERM", () => server.stop());
  process.on("SIGHUP", () => (hadTerminal ? server.stop() : server.reload({ asked: true })));
  try {
    server.start(loadedAt, () => pane.open(server));
    await server.stopped;
  } finally {
    removeSocket();
  }
  return EXIT.ok;
}
