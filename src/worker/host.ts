import { type Deliver, deliver } from "../alerts/deliver.ts";
import type { Assignment, RunReport } from "../run/assignment.ts";
import type { Enclosures } from "../run/execute.ts";
import { execute } from "../run/execute.ts";
import { sandboxFor } from "../sandbox/confine.ts";
import { becomeOwner, isOwnerAbsent } from "../store/owner.ts";

/** The world outside the store: the one clock, processes and notifiers. A simulation supplies its own. */
export interface Host {
  now(): number;
  /** This process. */
  owner: string;
  /** Whether that process is dead or suspended, so that its runs need another owner. */
  isAbsent(owner: string | null): boolean;
  /** Never rejects. */
  execute(assignment: Assignment): Promise<RunReport>;
  deliver: Deliver;
}

/** Pods need heavy libraries, which are loaded only for a run that has a runner. */
const ENCLOSURES: Enclosures = {
  async open(context) {
    if (context.harness.runner) return (await import("../kubernetes/steps.ts")).podFor(context);
    return context.harness.sandbox ? sandboxFor(context) : undefined;
  },
  deletePod: async (assignment, runner) => (await import("../kubernetes/lifetime.ts")).deletePodOf(assignment, runner),
};

export function realHost(stateFolder: string): Host {
  return {
    now: Date.now,
    owner: becomeOwner(stateFolder),
    isAbsent: (owner) => isOwnerAbsent(owner, stateFolder),
    execute: (assignment) => execute(assignment, ENCLOSURES),
    deliver,
  };
}
