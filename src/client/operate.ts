/** What an operator does to one harness from the dashboard, with serve up or down. */
import { spawn } from "node:child_process";
import type { Locations } from "../config/locations.ts";
import { inheritedEnvironment } from "../platform/executable.ts";
import { ownArgv } from "../platform/own-program.ts";
import { UserError } from "../text/errors.ts";
import type { HarnessView } from "../view/harness-view.ts";
import type { RunView } from "../view/run-view.ts";
import { harnessRoute, tellServe } from "./control.ts";
import type { Survey } from "./survey.ts";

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
  const [{ cancelRuns }, { openWorkspace }] = await Promise.all([import("./cancel.ts"), import("./workspace.ts")]);
  const workspace = openWorkspace(locations);
  await cancelRuns(workspace, name).finally(() => workspace.store.close());
}

/** Pauses a one-shot, or lifts its pause or hold. Returns what it has become. */
export async function togglePause({ locations }: Operator, { name }: HarnessView): Promise<"paused" | "resumed"> {
  const [{ changePauses }, { openWorkspace }] = await Promise.all([import("./pause.ts"), import("./workspace.ts")]);
  const workspace = openWorkspace(locations);
  workspace.store.close();
  const harness = workspace.catalog.oneShot(name);
  if (!harness) throw new UserError(`"${name}" cannot be read from the config as it is now; mend that first`);
  return changePauses(workspace, [harness], "toggle")[0]?.change === "paused" ? "paused" : "resumed";
}

export function tellResident(
  { locations }: Operator,
  { name }: HarnessView,
  order: "start" | "stop" | "restart",
): Promise<HarnessView> {
  return tellServe(locations.socket, `${harnessRoute(name)}/${order}`);
}
