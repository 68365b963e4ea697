/** What an operator does to one harness from the dashboard, with serve up or down. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync, unlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { Locations } from "../../config/locations.ts";
import { inheritedEnvironment } from "../../platform/executable.ts";
import { PRIVATE_FILE } from "../../platform/files.ts";
import { ownArgv } from "../../platform/own-program.ts";
import { UserError } from "../../text/errors.ts";
import { plain } from "../../text/plain.ts";
import { rfc3339 } from "../../text/time.ts";
import type { HarnessView } from "../../view/harness-view.ts";
import type { RunView } from "../../view/run-view.ts";
import { harnessRoute, tellServe } from "./control.ts";
import { enclosingRun, type OrderFlags } from "./order.ts";
import type { Survey } from "./survey.ts";

export interface Operator {
  locations: Locations;
}

export function isServed({ status, project }: Survey, { name }: HarnessView): boolean {
  return status !== null && !(project?.served === false && name.startsWith(`${project.name}/`));
}

export function trigger(
  { locations }: Operator,
  { name }: HarnessView,
  { set, event, at, wait }: OrderFlags & { at?: number; wait?: boolean } = {},
): Promise<RunView> {
  // Only a run that waits for the new one has to share its place with it.
  const parent = wait ? enclosingRun() : undefined;
  const body = {
    params: set,
    event_file: event === undefined ? undefined : resolve(event),
    at: rfc3339(at ?? null),
    parent_run: parent?.id,
    parent_harness: parent?.harness,
  };
  return tellServe(locations.socket, `${harnessRoute(name)}/trigger`, body);
}

/** Starts a `harness run` that outlives this process and its terminal. Settles when that ends, and rejects if it refused. */
export function runDetached(
  operator: Operator,
  { name }: HarnessView,
  { set = {} }: OrderFlags = {},
): Promise<RunView> {
  const flags = Object.entries(set).map(([param, value]) => `--set=${param}=${value}`);
  return detach(operator, "run", [name], flags);
}

/** The same for a `harness reply`. */
export function replyDetached(operator: Operator, id: number, message: string): Promise<RunView> {
  return detach(operator, "reply", [`${id}`, message]);
}

async function detach(
  { locations }: Operator,
  verb: string,
  operands: string[],
  flags: string[] = [],
): Promise<RunView> {
  const [program = "", ...args] = ownArgv();
  const config = locations.isExplicit ? ["--config", locations.config] : [];
  const [stdout, stderr] = [namelessFile(), namelessFile()];
  try {
    const child = spawn(program, [...args, ...config, "--json", verb, ...flags, "--", ...operands], {
      detached: true,
      stdio: ["ignore", stdout.writer, stderr.writer],
      env: inheritedEnvironment(),
    });
    await once(child, "exit");
    const run = readFileSync(stdout.reader, "utf8");
    if (run !== "") return JSON.parse(run);
    const refusal = /^harness: (.*)/ms.exec(plain(readFileSync(stderr.reader, "utf8")))?.[1];
    throw new UserError(refusal?.trim() ?? `\`harness ${verb}\` ended with no result`);
  } finally {
    for (const fd of [stdout, stderr].flatMap(Object.values)) closeSync(fd);
  }
}

/** For a child's output. A pipe would break when this process ends. */
function namelessFile(): { writer: number; reader: number } {
  const path = join(tmpdir(), `harness-${crypto.randomUUID()}`);
  const file = { writer: openSync(path, "wx", PRIVATE_FILE), reader: openSync(path, "r") };
  unlinkSync(path);
  return file;
}

/** Cancels the harness's runs, or only the one with that id. */
export async function cancelRunsOf({ locations }: Operator, name: string, id?: number): Promise<void> {
  const [{ cancelRun, cancelRuns }, { openWorkspace }] = await Promise.all([
    import("../stop.ts"),
    import("./workspace.ts"),
  ]);
  const workspace = openWorkspace(locations);
  const cancelling = id === undefined ? cancelRuns(workspace, name) : cancelRun(workspace, name, id);
  await cancelling.finally(() => workspace.store.close());
}

/** Pauses a one-shot, or lifts its pause or hold. Returns what it has become. */
export async function togglePause({ locations }: Operator, { name }: HarnessView): Promise<"paused" | "resumed"> {
  const [{ changePauses }, { openWorkspace }] = await Promise.all([import("../pause.ts"), import("./workspace.ts")]);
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
