import { deliver } from "../alerts/deliver.ts";
import { execute } from "../run/execute.ts";
import { ownerIsAlive, thisOwner } from "../store/owner.ts";
import type { Host } from "./supervisor.ts";

/** The real clock, processes and notifiers. `entry` is the URL of the program's entry module. */
export function realHost(entry: string): Host {
  return {
    now: Date.now,
    owner: thisOwner(),
    isAlive: ownerIsAlive,
    execute: (assignment) =>
      execute(assignment, entry, async (...args) => (await import("../run/loop/loop.ts")).runLoop(...args)),
    deliver,
  };
}
