import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";

/** Runs this same command line under Deno from another entry module, and returns its exit code. Deno has no `exec`. */
export async function relaunch(entry: string): Promise<number> {
  const child = spawn(process.execPath, ["run", "-A", fileURLToPath(entry), ...process.argv.slice(2)], {
    stdio: "inherit",
  });
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    // `child.kill` would have Deno report the signal in place of the exit code.
    process.on(name, () => child.pid && process.kill(child.pid, name));
  }
  const [code] = await once(child, "exit");
  return code ?? 1;
}
