import type { Environment } from "./executable.ts";

export interface Size {
  columns: number;
  rows: number;
}

export interface PtyOptions extends Size {
  argv: [string, ...string[]];
  cwd: string;
  env: Environment;
  /** The bytes are valid only during the call. */
  onData(bytes: Uint8Array): void;
}

/** A program that leads a new session, with a pseudo-terminal as its controlling terminal. */
export interface Pty {
  pid: number;
  /** Its exit status; for a signal, 128 and the signal's number. */
  exited: Promise<number>;
  /** Never blocks, even when the program does not read. */
  write(text: string): void;
  resize(size: Size): void;
  /** Gives the last output a moment to arrive, and hangs up. */
  close(): Promise<void>;
}

/** Something outside the session may hold the terminal open, and then its output never ends. */
const LAST_OUTPUT_MS = 200;
/** Not written in the import, so that the bundler leaves this native module out of the binary. */
const NODE_PTY: string = ["@lydell", "node-pty"].join("/");

/** Loads what it takes, so that the spawn itself is synchronous and its caller can record the pid without a gap. */
export async function ptySpawner(): Promise<(options: PtyOptions) => Pty> {
  if (typeof Bun !== "undefined") return spawnUnderBun;
  const nodePty: typeof import("@lydell/node-pty") = await import(NODE_PTY);
  return (options) => spawnUnderDeno(nodePty, options);
}

function spawnUnderBun({ argv, cwd, env, columns, rows, onData }: PtyOptions): Pty {
  const drained = Promise.withResolvers<void>();
  const child = Bun.spawn(argv, {
    cwd,
    env,
    terminal: { cols: columns, rows, data: (_, bytes) => onData(bytes), exit: () => drained.resolve() },
  });
  const open = (): Bun.Terminal | undefined => (child.terminal?.closed ? undefined : child.terminal);
  return {
    pid: child.pid,
    exited: child.exited,
    write: (text) => open()?.write(text),
    resize: (size) => open()?.resize(size.columns, size.rows),
    async close() {
      await Promise.race([drained.promise, Bun.sleep(LAST_OUTPUT_MS)]);
      open()?.close();
    },
  };
}

function spawnUnderDeno(nodePty: typeof import("@lydell/node-pty"), options: PtyOptions): Pty {
  const { argv, cwd, env, columns, rows, onData } = options;
  const child = nodePty.spawn(argv[0], argv.slice(1), { cwd, env, cols: columns, rows, encoding: null });
  child.onData((bytes) => onData(bytes as unknown as Uint8Array));
  // node-pty reports the exit after the last output, and has then closed the terminal itself.
  const exited = new Promise<number>((resolve) =>
    child.onExit(({ exitCode, signal }) => resolve(signal ? 128 + signal : exitCode)),
  );
  return {
    pid: child.pid,
    exited,
    write: (text) => child.write(text),
    resize(size) {
      try {
        child.resize(size.columns, size.rows);
      } catch {
        // The program has just ended.
      }
    },
    async close() {
      await Promise.race([exited, new Promise((resolve) => setTimeout(resolve, 2 * LAST_OUTPUT_MS))]);
    },
  };
}
