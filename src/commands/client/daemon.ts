/** What can be asked of serve itself, rather than of one of its harnesses. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Locations } from "../../config/locations.ts";
import { identify, isAlive } from "../../platform/process-table.ts";
import type { ServeStatus, Validation } from "../../serve/protocol.ts";
import { askServe, tellServe } from "./control.ts";

/** Undefined when serve is not running. */
export function serveStatus({ socket }: Locations): Promise<ServeStatus | undefined> {
  return askServe(socket, "GET", "/v1/status");
}

export function reloadServe({ socket }: Locations): Promise<Validation> {
  return tellServe(socket, "/v1/reload");
}

/** Returns serve's pid once it has exited, so that another can start straight away. */
export async function stopServe({ socket }: Locations, { keepRuns }: { keepRuns?: boolean }): Promise<number> {
  const { pid } = await tellServe<ServeStatus>(socket, "/v1/shutdown", { keep_runs: keepRuns });
  const serve = identify(pid);
  while (serve && isAlive(serve)) await sleep(20);
  return pid;
}
