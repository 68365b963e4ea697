import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { UserError } from "../text/errors.ts";
import { type Environment, LONGEST_ARGUMENT } from "./executable.ts";
import { statOf } from "./files.ts";
import { identify } from "./process-table.ts";
import { type ProcessTree, TAG_VARIABLE } from "./process-tree.ts";

/**
 * The parent of every detached process. It starts nothing until it reads a line, so a crash of ours before the pid is
 * recorded leaves no stray. It outlasts the signals meant for its child, to write down how the child ended. The script
 * is constant: paths and argv reach it as arguments and are never parsed.
 */
const KEEPER = `trap : TERM INT HUP
read -r HARNESS_GATE || exit 125
(exec <"$1" >>"$2" 2>>"$3"; shift 4; exec "$@")
set -- "$?" "$4"
echo "$1" >>"$2"
exit "$1"`;

export interface DetachedOptions {
  argv: string[];
  cwd: string;
  env: Environment;
  files: { stdin: string; stdout: string; stderr: string; exit: string };
}

export interface Detached {
  tree: ProcessTree;
  /** Lets the program start. Call it once `tree` is recorded. */
  release(): void;
  /** Makes sure that the program never starts. */
  abandon(): void;
  /** The keeper's exit status, which is the program's; null when the keeper itself was killed. */
  exited: Promise<number | null>;
}

/** Prepares a process that writes straight to files and so can outlive this one. */
export async function spawnDetached({ argv, cwd, env, files }: DetachedOptions): Promise<Detached> {
  const size = Math.max(...argv.map((argument) => Buffer.byteLength(argument)));
  if (size > LONGEST_ARGUMENT) {
    throw new UserError(`an argument of ${size} bytes is over the system's limit of ${LONGEST_ARGUMENT}`);
  }
  const tag = crypto.randomUUID();
  const child = spawn(
    "/bin/sh",
    ["-c", KEEPER, "harness-keeper", files.stdin, files.stdout, files.stderr, files.exit, ...argv],
    { cwd, env: { ...env, [TAG_VARIABLE]: tag }, detached: true, stdio: ["pipe", "ignore", "ignore"] },
  );
  const exited = new Promise<number | null>((resolve) => child.once("exit", resolve));
  if (child.pid === undefined) throw await new Promise((resolve) => child.once("error", resolve));
  // A keeper that died before reading is reported by its exit.
  child.stdin.on("error", () => {});
  const leader = identify(child.pid);
  if (!leader) throw new UserError("/bin/sh ended before it could start the program");
  return { tree: { leader, tag }, release: () => child.stdin.end("\n"), abandon: () => child.stdin.end(), exited };
}

/** What the keeper wrote down, and when. */
export function recordedExit(path: string): { code: number; at: number } | undefined {
  const stats = statOf(path);
  return stats?.size ? { code: Number(readFileSync(path, "utf8")), at: Math.round(stats.mtimeMs) } : undefined;
}
