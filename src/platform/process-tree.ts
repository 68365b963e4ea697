import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../text/duration.ts";
import {
  isAlive,
  isForeign,
  type ProcessEntry,
  type ProcessId,
  processTable,
  signal,
  startingVariable,
} from "./process-table.ts";

/** The variable that marks every descendant of a process we started, however it detaches itself. */
export const TAG_VARIABLE = "HARNESS_PROCESS_TAG";
const GRACE = 10 * SECOND;

/** A process that we started as the leader of a new group, with a unique value of `TAG_VARIABLE`. */
export interface ProcessTree {
  leader: ProcessId;
  tag: string;
}

/** A tag covers the tags below it: `run` covers `run/check`. */
export function hasTag({ pid }: ProcessId, tag: string): boolean {
  return `${startingVariable(pid, TAG_VARIABLE)}/`.startsWith(`${tag}/`);
}

/** Ends the leader, its group, and the descendants that left the group: SIGTERM, 10 s, SIGKILL. */
export async function endTree({ leader, tag }: ProcessTree): Promise<void> {
  await end({ group: isAlive(leader) ? leader.pid : undefined, isOurs: (entry) => hasTag(entry, tag) });
}

/** Ends every process that carries the tag, and returns whether there was one. */
export function endTagged(tag: string): Promise<boolean> {
  return end({ isOurs: (entry) => hasTag(entry, tag) });
}

/**
 * Ends what a program that has exited left in its group. A leader that still lives is spared with its descendants, since
 * they only pass on output. `justExited` vouches that the group's number has not been reused; else only the tag is proof.
 */
export async function endLeftovers({ leader, tag }: ProcessTree, justExited: boolean): Promise<void> {
  if (isForeign(leader) || !signal(-leader.pid, 0)) return;
  await end({
    group: justExited ? leader.pid : undefined,
    isOurs: (entry) => entry.group === leader.pid && hasTag(entry, tag),
    isSpared: (entry) => entry.pid === leader.pid && entry.started === leader.started,
  });
}

interface Targets {
  /** A group that is known to be ours. */
  group?: number;
  isOurs(entry: ProcessEntry): boolean;
  isSpared?(entry: ProcessEntry): boolean;
}

async function end({ group, isOurs, isSpared = () => false }: Targets): Promise<boolean> {
  const known = new Map<number, string>();
  const deadline = performance.now() + GRACE;
  // A process in uninterruptible sleep outlasts SIGKILL; waiting for it would block its harness for ever.
  for (let pause = 5; performance.now() < deadline + GRACE; await sleep(pause)) {
    pause = Math.min(pause * 2, 200);
    const table = processTable();
    if (!table) continue;
    // A group's number is not reused while it has a member.
    if (!table.some((entry) => entry.group === group)) group = undefined;
    const spared = withDescendants(table, isSpared);
    const members = withDescendants(
      table.filter((entry) => !spared.includes(entry)),
      (entry) => known.get(entry.pid) === entry.started || entry.group === group || isOurs(entry),
    );
    if (members.length === 0) break;
    // Only the first round gets SIGTERM: what starts later is the clean-up that the grace is for.
    const name = performance.now() >= deadline ? "SIGKILL" : known.size === 0 ? "SIGTERM" : undefined;
    for (const member of members) {
      known.set(member.pid, member.started);
      if (name && isAlive(member) && signal(member.pid, name)) signal(member.pid, "SIGCONT");
    }
  }
  return known.size > 0;
}

function withDescendants(table: ProcessEntry[], isRoot: (entry: ProcessEntry) => boolean): ProcessEntry[] {
  // An agent may run `harness stop` on its own run, which makes this process a descendant.
  const others = table.filter((entry) => entry.pid !== process.pid);
  const children = Map.groupBy(others, (entry) => entry.parent);
  const found = new Set(others.filter(isRoot));
  for (const entry of found) for (const child of children.get(entry.pid) ?? []) found.add(child);
  return [...found];
}
