import { deliver } from "../notify/deliver.ts";
import { execute } from "../run/execute.ts";
import { ownerIsAlive, thisOwner } from "../run/owner.ts";
import type { Host } from "../run/supervisor.ts";

/** The real clock, processes and notifiers. `entry` is the URL of the program's entry module. */
export function realHost(entry: string): Host {
  return {
    now: Date.now,
    owner: thisOwner(),
    isAlive: ownerIsAlive,
    execute: (assignment) =>
      execute(assignment, entry, async (...args) => (await import("../loop/loop.ts")).runLoop(...args)),
    deliver,
  };
}
