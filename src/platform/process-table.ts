import { readdirSync, readFileSync } from "node:fs";

/** A process, told from any later holder of its pid by when it started. */
export interface ProcessId {
  pid: number;
  started: string;
}

export interface ProcessEntry extends ProcessId {
  parent: number;
  group: number;
}

const LINUX = process.platform === "linux";
let bootId: string | undefined;

function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "latin1");
  } catch {
    return "";
  }
}

function fromProc(pid: number): ProcessEntry[] {
  const stat = readProc(`${pid}/stat`);
  // The command name may itself hold spaces and brackets, so fields are counted from its end.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (stat === "" || fields[0] === "Z" || fields[0] === "X") return [];
  bootId ??= readProc("sys/kernel/random/boot_id").slice(0, 8);
  return [{ pid, parent: Number(fields[1]), group: Number(fields[2]), started: `${bootId}/${fields[19]}` }];
}

function fromPs(selection: string[]): ProcessEntry[] {
  const { stdout } = process
    .getBuiltinModule("node:child_process")
    .spawnSync("/bin/ps", [...selection, "-o", "pid=,ppid=,pgid=,stat=,lstart="], {
      encoding: "utf8",
      env: { LC_ALL: "C", TZ: "UTC" },
    });
  return stdout.split("\n").flatMap((line) => {
    const [pid, parent, group, state, ...started] = line.trim().split(/\s+/);
    if (!state || state.startsWith("Z")) return [];
    return { pid: Number(pid), parent: Number(parent), group: Number(group), started: started.join(" ") };
  });
}

/** Every live process. A zombie is not live. */
export function processTable(): ProcessEntry[] {
  if (!LINUX) return fromPs(["-A"]);
  return readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) ? fromProc(Number(name)) : []));
}

export function identify(pid: number): ProcessId | undefined {
  const [entry] = LINUX ? fromProc(pid) : fromPs(["-p", String(pid)]);
  return entry && { pid, started: entry.started };
}

export function isAlive(id: ProcessId): boolean {
  return identify(id.pid)?.started === id.started;
}

let own: ProcessId | undefined;

export function thisProcess(): ProcessId {
  own ??= identify(process.pid);
  if (!own) throw new Error("cannot read the process table");
  return own;
}

export function bootedAt(): number {
  return Date.now() - process.getBuiltinModule("node:os").uptime() * 1000;
}

/** Whether the process was started with `NAME=value` in its environment. Only Linux tells. */
export function hasVariable(pid: number, assignment: string): boolean {
  return LINUX && readProc(`${pid}/environ`).includes(`${assignment}\0`);
}
