import { readdirSync, readFileSync, readlinkSync } from "node:fs";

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

/** The pids of the processes that work in the folder or below it. A pid in a fixture's journal may be a stranger's. */
export function processesIn(folder) {
  return workingFolders().flatMap(([pid, cwd]) => (`${cwd}/`.startsWith(`${folder}/`) ? Number(pid) : []));
}

function workingFolders() {
  if (process.platform !== "linux") {
    const { stdout } = Bun.spawnSync(["/usr/sbin/lsof", "-a", "-d", "cwd", "-u", `${process.getuid()}`, "-Fpn"]);
    return [...stdout.toString().matchAll(/^p(\d+)\n(?:f.*\n)?n(.*)$/gm)].map((match) => match.slice(1));
  }
  return readdirSync("/proc").flatMap((name) => {
    try {
      return /^\d+$/.test(name) ? [[name, readlinkSync(`/proc/${name}/cwd`)]] : [];
    } catch {
      return [];
    }
  });
}
