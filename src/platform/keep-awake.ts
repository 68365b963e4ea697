import { spawn } from "node:child_process";
import type { Writable } from "node:stream";
import { findExecutable, inheritedEnvironment } from "./executable.ts";

/** Each keeps the machine from idle sleep for as long as `cat` runs. */
const INHIBITORS = {
  caffeinate: ["-i", "cat"],
  "systemd-inhibit": ["--what=idle", "--who=harness", "--why=Tasks are running or due", "cat"],
};

/**
 * Holds off idle sleep, where the machine allows. `cat` reads a pipe that only this process writes, so it ends however this
 * process does. An inhibitor that is missing or refused is not tried again until the need has passed and come back.
 */
export class KeepAwake {
  #isNeeded = false;
  #pipe: Writable | undefined;

  set(isNeeded: boolean): void {
    if (isNeeded === this.#isNeeded) return;
    this.#isNeeded = isNeeded;
    this.#pipe?.end();
    this.#pipe = isNeeded ? inhibit() : undefined;
  }
}

function inhibit(): Writable | undefined {
  const env = inheritedEnvironment();
  for (const [name, args] of Object.entries(INHIBITORS)) {
    const path = findExecutable(name, env, "/");
    if (!path) continue;
    try {
      // Detached, so that it has no terminal at which to ask for a password.
      const child = spawn(path, args, { env, cwd: "/", detached: true, stdio: ["pipe", "ignore", "ignore"] });
      child.on("error", () => {}).unref();
      return child.stdin.on("error", () => {});
    } catch {
      // Some failures to start are thrown, and others come as the event above.
    }
  }
  return undefined;
}
