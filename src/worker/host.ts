import { type Deliver, deliver } from "../alerts/deliver.ts";
import { inspect } from "../changes/inspect.ts";
import type { Assignment, RunReport } from "../run/assignment.ts";
import { execute } from "../run/execute.ts";
import { ENCLOSURES } from "../sandbox/enclosures.ts";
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

export function realHost(stateFolder: string): Host {
  return {
    now: Date.now,
    owner: becomeOwner(stateFolder),
    isAbsent: (owner) => isOwnerAbsent(owner, stateFolder),
    execute: (assignment) => execute(assignment, ENCLOSURES, inspect),
    deliver,
  };
}
