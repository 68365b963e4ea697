import { readFileSync, readlinkSync } from "node:fs";
import { ifPossible, UserError } from "../text/errors.ts";
import { namesIn } from "./files.ts";

/** A process, told from any later holder of its pid by when it started. */
export interface ProcessId {
  pid: number;
  started: string;
  /** The pid namespace in which `pid` counts. Only Linux has them. */
  namespace?: string;
}

export interface ProcessEntry extends ProcessId {
  parent: number;
  group: number;
  /** The letter that `ps` shows: `T` is suspended, and `Z` has ended. */
  state: string;
}

/** Unknown is never taken for dead: the process table could not be read, or the process is out of our sight. */
export type Liveness = "alive" | "dead" | "unknown";

const LINUX = process.platform === "linux";
/** The kernel gives this fixed number to the namespace from which every process can be seen. */
const OUTERMOST_NAMESPACE = "4026531836";

let boot = "";
let namespace: string | undefined;

const bootId = (): string => (boot ||= readProc("sys/kernel/random/boot_id").slice(0, 8));

function ownNamespace(): string | undefined {
  if (LINUX) namespace ??= readProc("self/ns/pid", readlinkSync).replace(/\D/g, "") || undefined;
  return namespace;
}

export const seesEveryProcess = (): boolean => ownNamespace() === OUTERMOST_NAMESPACE;

/** Whether its pid counts in another namespace, and so means nothing here. */
export const isForeign = (id: ProcessId): boolean => id.namespace !== undefined && id.namespace !== ownNamespace();

/** Empty when it cannot be read. */
function readProc(path: string, read: (path: string, encoding: "latin1") => string = readFileSync): string {
  return ifPossible(() => read(`/proc/${path}`, "latin1")) ?? "";
}

function fromProc(pid: number): ProcessEntry[] {
  const stat = readProc(`${pid}/stat`);
  if (stat === "" || bootId() === "") return [];
  // The command name may itself hold spaces and brackets, so fields are counted from its end.
  const [state = "", parent, group, ...rest] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return [{ pid, state, parent: Number(parent), group: Number(group), started: `${boot}/${rest[16]}` }];
}

function fromPs(selection: string[]): ProcessEntry[] {
  const { stdout } = process
    .getBuiltinModule("node:child_process")
    .spawnSync("/bin/ps", [...selection, "-o", "pid=,ppid=,pgid=,stat=,lstart="], {
      encoding: "utf8",
      env: { LC_ALL: "C", TZ: "UTC" },
    });
  return (stdout ?? "").split("\n").flatMap((line) => {
    const [pid, parent, group, [state] = "", ...started] = line.trim().split(/\s+/);
    if (!state) return [];
    return { pid: Number(pid), parent: Number(parent), group: Number(group), state, started: started.join(" ") };
  });
}

const lookUp = (pid: number): ProcessEntry | undefined => (LINUX ? fromProc(pid) : fromPs(["-p", String(pid)]))[0];
const hasEnded = ({ state }: ProcessEntry): boolean => state === "Z" || state === "X";

/** Every live process; undefined when the table cannot be read just now. */
export function processTable(): ProcessEntry[] | undefined {
  const all = LINUX
    ? namesIn("/proc").flatMap((name) => (/^\d+$/.test(name) ? fromProc(Number(name)) : []))
    : (ifPossible(() => fromPs(["-A"])) ?? []);
  return all.length > 0 ? all.filter((entry) => !hasEnded(entry)) : undefined;
}

/** Whether anything received the signal. A negative pid is a group. */
export const signal = (pid: number, name: NodeJS.Signals | 0): boolean =>
  ifPossible(() => process.kill(pid, name)) ?? false;

export function identify(pid: number): ProcessId | undefined {
  // A second look, since a read that fails once must not pass for a process that has ended.
  const entry = lookUp(pid) ?? lookUp(pid);
  return entry && !hasEnded(entry) ? { pid, started: entry.started, namespace: ownNamespace() } : undefined;
}

export function livenessOf(id: ProcessId): Liveness {
  if (LINUX && bootId() !== "" && !id.started.startsWith(`${boot}/`)) return "dead";
  if (isForeign(id)) return "unknown";
  const entry = lookUp(id.pid);
  if (!entry) return signal(id.pid, 0) ? "unknown" : "dead";
  return entry.started === id.started && !hasEnded(entry) ? "alive" : "dead";
}

/** True only with proof, which is what a signal needs. */
export const isAlive = (id: ProcessId): boolean => livenessOf(id) === "alive";

/** Whether Ctrl-Z or SIGSTOP has frozen it. */
export const isSuspended = (id: ProcessId): boolean => isAlive(id) && lookUp(id.pid)?.state === "T";

let own: ProcessId | undefined;

export function thisProcess(): ProcessId {
  const shownAs = LINUX && readProc("self", readlinkSync);
  if (shownAs && Number(shownAs) !== process.pid)
    throw new UserError("/proc belongs to another pid namespace. Mount this one's, as `unshare --mount-proc` does");
  own ??= identify(process.pid);
  if (!own) throw new UserError("cannot read the process table");
  return own;
}

export const uptimeMs = (): number => process.getBuiltinModule("node:os").uptime() * 1000;

/** The value of a variable in the environment that the process was started with. Only Linux tells. */
export function startingVariable(pid: number, name: string): string | undefined {
  const assignments = readProc(`${pid}/environ`).split("\0");
  return assignments.find((each) => each.startsWith(`${name}=`))?.slice(name.length + 1);
}

/** A shell with job control is known by ignoring SIGTSTP. Only Linux tells. */
export function controlsJobs(pid: number): boolean {
  const ignored = /^SigIgn:\s*([\da-f]+)/m.exec(readProc(`${pid}/status`))?.[1] ?? "0";
  const { SIGTSTP } = process.getBuiltinModule("node:os").constants.signals;
  return (BigInt(`0x${ignored}`) & (1n << BigInt(SIGTSTP - 1))) !== 0n;
}
