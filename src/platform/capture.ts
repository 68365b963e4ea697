import { execFile } from "node:child_process";
import { messageOf } from "../text/errors.ts";
import type { Environment } from "./executable.ts";

export interface Captured {
  ok: boolean;
  /** What it printed, stdout first; or else why it failed. */
  output: string;
}

/** Runs a short command with no input. It never rejects. */
export function capture(
  [program = "", ...args]: string[],
  { env, cwd, timeoutMs }: { env: Environment; cwd: string; timeoutMs: number },
): Promise<Captured> {
  return new Promise<Captured>((resolve) => {
    const options = { env, cwd, timeout: timeoutMs, killSignal: "SIGKILL" } as const;
    execFile(program, args, options, (error, stdout, stderr) => {
      const printed = `${stdout.trim()}\n${stderr.trim()}`.trim();
      resolve({ ok: !error, output: error?.killed ? "it did not end in time" : printed || (error?.message ?? "") });
    }).stdin?.end();
  }).catch((error) => ({ ok: false, output: messageOf(error) }));
}
