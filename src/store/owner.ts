import { isAlive, thisProcess } from "../platform/process-table.ts";

/** This process, in the form that the store keeps. */
export function thisOwner(): string {
  const { pid, started } = thisProcess();
  return `${pid}@${started}`;
}

export function ownerIsAlive(owner: string | null): boolean {
  const [pid, started] = owner?.split("@") ?? [];
  return started !== undefined && isAlive({ pid: Number(pid), started });
}
