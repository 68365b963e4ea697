/** One process of a resident, from its spawn until nothing of it is left. */
import { constants } from "node:os";
import type { Resident } from "../config/model.ts";
import { type Environment, missingInterpreter, requireExecutable } from "../platform/executable.ts";
import { identify } from "../platform/process-table.ts";
import { endLeftovers, type ProcessTree, TAG_VARIABLE } from "../platform/process-tree.ts";
import { type Pty, ptySpawner, type Size } from "../platform/pty.ts";
import { endSession, guardSession } from "../platform/session.ts";
import { environmentOf } from "../run/environment.ts";
import { UserError } from "../text/errors.ts";
import { type LogOptions, ResidentLog } from "./log.ts";

/** These describe serve's own terminal, which is not the resident's. */
const OUTER_TERMINAL = "TERM TERM_PROGRAM TERM_PROGRAM_VERSION TERMCAP COLUMNS LINES TMUX TMUX_PANE STY".split(" ");

export interface Exit {
  failed: boolean;
  /** Continues a sentence that starts with the resident's name. */
  message: string;
}

export interface Life {
  tree: ProcessTree;
  terminal: Pick<Pty, "write" | "backlog" | "resize">;
  /** The values to mask in what it prints. */
  secrets: string[];
  exited: Promise<Exit>;
  /** Ends whatever is left of it, and closes its log with `why`. */
  end(why: string): Promise<void>;
}

interface Setting extends Omit<LogOptions, "mask"> {
  size: Size;
  onData(bytes: Uint8Array): void;
}

/** Rejects, with the cause, when the program cannot be started. */
export async function beginLife(resident: Resident, { size, onData, paths, maxBytes, warn }: Setting): Promise<Life> {
  const { name, workdir: cwd } = resident;
  const spawnInPty = await ptySpawner();
  const { variables, mask, masked, missingFiles } = environmentOf({
    ...resident,
    unsetEnv: [...resident.unsetEnv, ...OUTER_TERMINAL],
  });
  for (const path of missingFiles) warn(`env_file does not exist: ${path}`);
  const tag = crypto.randomUUID();
  const env: Environment = { TERM: "xterm-256color", ...variables, PWD: cwd, HARNESS_NAME: name, [TAG_VARIABLE]: tag };
  const [executable = "", ...args] = resident.argv;
  const program = requireExecutable(executable, env, cwd);
  const fault = missingInterpreter(program, env, cwd);
  if (fault) throw new UserError(fault);

  const log = new ResidentLog({ paths, maxBytes, mask, warn });
  const pty = spawnInPty({
    argv: [program, ...args.map((arg) => (resident.kind === "command" ? arg : arg.replaceAll("{workdir}", () => cwd)))],
    cwd,
    env,
    ...size,
    onData(bytes) {
      log.write(bytes);
      onData(bytes);
    },
  });
  // A program that has already ended has no start time, and so matches no process.
  const tree = { leader: identify(pty.pid) ?? { pid: pty.pid, started: "ended" }, tag };
  const dismissGuard = guardSession(tree);
  log.note(`started, pid ${pty.pid}`);
  let leftovers: Promise<void> | undefined;
  return {
    tree,
    terminal: pty,
    secrets: masked,
    exited: pty.exited.then((status) => {
      leftovers = endLeftovers(tree, true);
      return { failed: status !== 0, message: inWords(status) };
    }),
    async end(why) {
      await Promise.all([leftovers, endSession(tree)]);
      await pty.close();
      dismissGuard();
      log.note(why);
    },
  };
}

function inWords(status: number): string {
  const signal = Object.entries(constants.signals).find(([, number]) => status === 128 + number)?.[0];
  return `exited with status ${status}${signal ? ` (${signal})` : ""}`;
}
