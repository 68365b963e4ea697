/** What an operator does to one harness from the dashboard, with serve up or down. */
import { spawn } from "node:child_process";
import type { Locations } from "../config/locations.ts";
import { inheritedEnvironment } from "../platform/executable.ts";
import { ownArgv } from "../platform/own-program.ts";
import { pause, resume } from "../queue/pause.ts";
import { Store } from "../store/store.ts";
import { UserError } from "../text/errors.ts";
import type { HarnessView } from "../view/harness-view.ts";
import type { RunView } from "../view/run-view.ts";
import { harnessRoute, tellServe } from "./control.ts";
import type { Survey } from "./survey.ts";
import { openWorkspace } from "./workspace.ts";

export interface Operator {
  locations: Locations;
}

export function isServed({ status, project }: Survey, { name }: HarnessView): boolean {
  return status !== null && !(project?.served === false && name.startsWith(`${project.name}/`));
}

export function trigger({ locations }: Operator, { name }: HarnessView): Promise<RunView> {
  return tellServe(locations.socket, `${harnessRoute(name)}/trigger`);
}

/** Starts a `harness run` that outlives this process and its terminal. Settles when that ends, and rejects if it refused. */
export function runDetached({ locations }: Operator, { name }: HarnessView): Promise<void> {
  const [program = "", ...args] = ownArgv();
  const config = locations.isExplicit ? ["--config", locations.config] : [];
  const child = spawn(program, [...args, ...config, "run", name], {
    detached: true,
    stdio: "ignore",
    env: inheritedEnvironment(),
  });
  const refusal = new UserError(`"${name}" did not start, since the config has errors`);
  return new Promise((resolve, reject) => {
    child.on("error", reject).on("exit", (code) => (code === 2 ? reject(refusal) : resolve()));
  });
}

export async function cancelRunsOf({ locations }: Operator, { name }: HarnessView): Promise<void> {
  const [{ cancelRuns }, { Supervisor }, { realHost }] = await Promise.all([
    import("./cancel.ts"),
    import("../serve/supervisor.ts"),
    import("../serve/host.ts"),
  ]);
  const { catalog, store } = openWorkspace(locations);
  try {
    await cancelRuns(new Supervisor(store, realHost(), catalog, () => {}), store.runs.activeOf(name));
  } finally {
    store.close();
  }
}

/** Pauses a one-shot, or lifts its pause or hold. Returns what it has become. */
export function togglePause({ locations }: Operator, { name, state }: HarnessView): "paused" | "resumed" {
  const { catalog, store: peeked } = openWorkspace(locations);
  peeked.close();
  const harness = catalog.oneShot(name);
  if (!harness) throw new UserError(`"${name}" cannot be read from the config as it is now; mend that first`);
  const store = Store.open(locations.state);
  try {
    // A paused harness with a run under way shows as running.
    const lifts = state === "held" || store.standings.get(name).paused !== null;
    (lifts ? resume : pause)(store, harness, Date.now());
    return lifts ? "resumed" : "paused";
  } finally {
    store.close();
  }
}

export function tellResident(
  { locations }: Operator,
  { name }: HarnessView,
  order: "start" | "stop" | "restart",
): Promise<HarnessView> {
  return tellServe(locations.socket, `${harnessRoute(name)}/${order}`);
}
