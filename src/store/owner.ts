/** An owner is the Harness process that an active record belongs to. The store keeps it as `pid@started@namespace`. */

import { join } from "node:path";
import { statOf } from "../platform/files.ts";
import { acquireLock, isLockedByOther } from "../platform/lock.ts";
import { isForeign, isSuspended, livenessOf, type ProcessId, thisProcess } from "../platform/process-table.ts";
import { ifPossible } from "../text/errors.ts";

/** Every owner holds a shared lock on its namespace's file, which can be seen from other pid namespaces. */
const lockOf = (folder: string, namespace: string): string => join(folder, `pids-${namespace}.lock`);

function processOf(owner: string | null): ProcessId | undefined {
  const [pid, started, namespace] = owner?.split("@") ?? [];
  return started === undefined ? undefined : { pid: Number(pid), started, namespace };
}

/** Makes this process known as an owner in that state folder, and returns its name. */
export function becomeOwner(folder: string): string {
  const { pid, started, namespace } = thisProcess();
  // Without the file, other namespaces take this process to be alive, which is the safe side.
  if (namespace) ifPossible(() => acquireLock(lockOf(folder, namespace), { shared: true }));
  return [pid, started, namespace].filter(Boolean).join("@");
}

/** True only with proof. An owner in another pid namespace can be proved dead only through the state `folder`. */
export function isOwnerDead(owner: string | null, folder?: string): boolean {
  const id = processOf(owner);
  if (!id || livenessOf(id) === "dead") return true;
  const lock = folder && id.namespace && isForeign(id) && lockOf(folder, id.namespace);
  return !!lock && statOf(lock) !== undefined && !isLockedByOther(lock);
}

/** Whether the owner cannot look after its runs, being dead or suspended, so that another process should. */
export function isOwnerAbsent(owner: string | null, folder: string): boolean {
  const id = processOf(owner);
  return !id || isOwnerDead(owner, folder) || isSuspended(id);
}

/** Undefined unless there is proof that the owner lives. */
export function livePidOf(owner: string): number | undefined {
  const id = processOf(owner);
  return id && livenessOf(id) === "alive" ? id.pid : undefined;
}
