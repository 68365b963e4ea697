/** Ending a process tree that lives in a terminal, also when the process that started it is killed. */
import { spawn } from "node:child_process";
import { inheritedEnvironment } from "./executable.ts";
import { ownArgv } from "./own-program.ts";
import { controlsJobs, isAlive, signal } from "./process-table.ts";
import { endTree, type ProcessTree } from "./process-tree.ts";

/** As `endTree`. An interactive shell shrugs off SIGTERM, so it is also told that its terminal has gone. */
export async function endSession(tree: ProcessTree): Promise<void> {
  const isShell = isAlive(tree.leader) && controlsJobs(tree.leader.pid);
  const ended = endTree(tree);
  if (isShell && isAlive(tree.leader)) signal(tree.leader.pid, "SIGHUP");
  await ended;
}

/** A line on stdin dismisses the guard. When stdin ends without a line, Harness has died, and the guard runs its arguments. */
const GUARD = 'read -r HARNESS_DISMISSED || exec "$@"';

/**
 * Has `harness reap` end the tree should this process die first: a hang-up alone spares whatever ignores it or has left
 * the session. Returns a function that calls this off.
 */
export function guardSession({ leader, tag }: ProcessTree): () => void {
  const reap = [...ownArgv(), "reap", String(leader.pid), leader.started, tag];
  const guard = spawn("/bin/sh", ["-c", GUARD, "harness-guard", ...reap], {
    cwd: "/",
    env: inheritedEnvironment(),
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  // Without a guard, the next serve still ends the tree.
  guard.on("error", () => {});
  guard.stdin?.on("error", () => {});
  return () => guard.stdin?.end("\n");
}
