import { deliver } from "../alerts/deliver.ts";
import { execute } from "../run/execute.ts";
import { ownerIsAlive, thisOwner } from "../store/owner.ts";
import type { Host } from "./supervisor.ts";

/** The real clock, processes and notifiers. */
export function realHost(): Host {
  return {
    now: Date.now,
    owner: thisOwner(),
    isAlive: ownerIsAlive,
    execute: (assignment) =>
      execute(assignment, async (...args) => (await import("../run/loop/loop.ts")).runLoop(...args)),
    deliver,
  };
}
