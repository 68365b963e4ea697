import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../text/duration.ts";
import { hasVariable, isAlive, type ProcessEntry, type ProcessId, processTable } from "./process-table.ts";

/** The variable that marks every descendant of a process we started, however it detaches itself. */
export const TAG_VARIABLE = "HARNESS_PROCESS_TAG";
const GRACE = 10 * SECOND;

/** A process that we started as the leader of a new group, with a unique value of `TAG_VARIABLE`. */
export interface ProcessTree {
  leader: ProcessId;
  tag: string;
}

/** Whether anything received the signal. A negative pid is a group. */
export function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}

const isTagged = (tree: ProcessTree, { pid }: ProcessId): boolean => hasVariable(pid, `${TAG_VARIABLE}=${tree.tag}`);

/** Ends the leader, its group, and the descendants that left the group: SIGTERM, 10 s, SIGKILL. */
export function endTree(tree: ProcessTree): Promise<void> {
  return end(tree, isAlive(tree.leader), (entry) => isTagged(tree, entry));
}

/**
 * Ends what a leader that has exited left in its group. `justExited` vouches that the group's number cannot have been
 * reused since; without it only the tag is proof.
 */
export async function endLeftovers(tree: ProcessTree, justExited: boolean): Promise<void> {
  if (!signal(-tree.leader.pid, 0)) return;
  await end(tree, justExited, (entry) => entry.group === tree.leader.pid && isTagged(tree, entry));
}

async function end(tree: ProcessTree, groupIsOurs: boolean, isOurs: (entry: ProcessEntry) => boolean): Promise<void> {
  const known = new Map<number, string>();
  const deadline = performance.now() + GRACE;
  // A process in uninterruptible sleep outlasts SIGKILL; waiting for it would block its harness for ever.
  for (let pause = 5; performance.now() < deadline + GRACE; pause = Math.min(pause * 2, 200)) {
    const table = processTable();
    // A group's number is not reused while it has a member.
    groupIsOurs &&= table.some((entry) => entry.group === tree.leader.pid);
    const members = withDescendants(
      table,
      (entry) =>
        known.get(entry.pid) === entry.started || (groupIsOurs && entry.group === tree.leader.pid) || isOurs(entry),
    );
    if (members.length === 0) return;
    // Only the first round gets SIGTERM: what starts later is the clean-up that the grace is for.
    const name = performance.now() >= deadline ? "SIGKILL" : known.size === 0 ? "SIGTERM" : undefined;
    for (const member of members) {
      known.set(member.pid, member.started);
      if (name && isAlive(member) && signal(member.pid, name)) signal(member.pid, "SIGCONT");
    }
    await sleep(pause);
  }
}

function withDescendants(table: ProcessEntry[], isRoot: (entry: ProcessEntry) => boolean): ProcessEntry[] {
  // An agent may run `harness stop` on its own run, which makes this process a descendant.
  const others = table.filter((entry) => entry.pid !== process.pid);
  const children = Map.groupBy(others, (entry) => entry.parent);
  const found = new Set(others.filter(isRoot));
  for (const entry of found) for (const child of children.get(entry.pid) ?? []) found.add(child);
  return [...found];
}
