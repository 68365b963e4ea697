import { readFileSync } from "node:fs";

/** Polls until `look` returns something truthy, and returns that. A throw counts as "not yet". */
export async function until(what, look, timeoutMs = 45_000) {
  const deadline = performance.now() + timeoutMs;
  let last = "";
  for (let pause = 20; performance.now() < deadline; pause = Math.min(pause * 1.5, 300)) {
    try {
      const found = await look();
      if (found) return found;
    } catch (error) {
      last = `: ${error.message}`;
    }
    await Bun.sleep(pause);
  }
  throw new Error(`gave up waiting until ${typeof what === "function" ? await what() : what}${last}`);
}

/** A zombie does not count. */
export function isAlive(pid) {
  try {
    process.kill(Number(pid), 0);
    return process.platform !== "linux" || !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, "latin1"));
  } catch {
    return false;
  }
}
