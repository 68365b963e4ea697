import { setTimeout as sleep } from "node:timers/promises";
import type { Environment } from "./executable.ts";

export interface Size {
  columns: number;
  rows: number;
}

export interface PtyOptions extends Size {
  argv: [string, ...string[]];
  cwd: string;
  env: Environment;
  onData(bytes: Uint8Array): void;
}

/** A program that leads a new session, with a pseudo-terminal as its controlling terminal. */
export interface Pty {
  pid: number;
  /** Its exit status; for a signal, 128 and the signal's number. */
  exited: Promise<number>;
  /** Never blocks, even when the program does not read. */
  write(text: string): void;
  /** Roughly how much has been written that the terminal has yet to find room for. */
  backlog(): number;
  resize(size: Size): void;
  /** Gives the last output a moment to arrive, and hangs up. */
  close(): Promise<void>;
}

/** Something outside the session may hold the terminal open, and then its output never ends. */
const LAST_OUTPUT_MS = 200;
const NUDGE_MS = 10;
const LARGEST_BATCH = 128 * 1024;
/** Not written in the import, so that the bundler leaves this native module out of the binary. */
const NODE_PTY: string = ["@lydell", "node-pty"].join("/");

/** Loads what it takes, so that the spawn itself is synchronous and its caller can record the pid without a gap. */
export async function ptySpawner(): Promise<(options: PtyOptions) => Pty> {
  if (typeof Bun !== "undefined") return spawnUnderBun;
  const nodePty: typeof import("@lydell/node-pty") = await import(NODE_PTY);
  return (options) => spawnUnderDeno(nodePty, options);
}

function spawnUnderBun({ argv, cwd, env, columns, rows, onData }: PtyOptions): Pty {
  const ended = Promise.withResolvers<void>();
  const output = batched(onData);
  let backlog = 0;
  const child = Bun.spawn(argv, {
    cwd,
    env,
    terminal: {
      cols: columns,
      rows,
      data: (_, bytes) => output.add(bytes),
      drain() {
        backlog = 0;
      },
      exit: () => ended.resolve(),
    },
  });
  const open = (): Bun.Terminal | undefined => (child.terminal?.closed ? undefined : child.terminal);
  return {
    pid: child.pid,
    exited: child.exited,
    write(text) {
      backlog += text.length;
      open()?.write(text);
    },
    backlog: () => backlog,
    resize: (size) => open()?.resize(size.columns, size.rows),
    async close() {
      await Promise.race([ended.promise, sleep(LAST_OUTPUT_MS)]);
      open()?.close();
      output.flush();
    },
  };
}

/** Bun reads for as long as there is output. Were each read handled at once, a flood would never let it stop. */
function batched(onData: PtyOptions["onData"]): { add(bytes: Uint8Array): void; flush(): void } {
  const batch: Buffer[] = [];
  let size = 0;
  const flush = (): void => {
    size = 0;
    if (batch.length > 0) onData(Buffer.concat(batch.splice(0)));
  };
  const add = (bytes: Uint8Array): void => {
    if (batch.push(Buffer.from(bytes)) === 1) setImmediate(flush);
    size += bytes.length;
    if (size >= LARGEST_BATCH) flush();
  };
  return { add, flush };
}

function spawnUnderDeno(nodePty: typeof import("@lydell/node-pty"), options: PtyOptions): Pty {
  const { argv, cwd, env, columns, rows, onData } = options;
  const child = nodePty.spawn(argv[0], argv.slice(1), { cwd, env, cols: columns, rows, encoding: null });
  child.onData((bytes) => onData(bytes as unknown as Uint8Array));
  // node-pty reports the exit after the last output, and has then closed the terminal itself.
  const exited = new Promise<number>((resolve) =>
    child.onExit(({ exitCode, signal }) => resolve(signal ? 128 + signal : exitCode)),
  );
  const master = (child as unknown as { _socket: Master })._socket;
  let isNudging = false;
  return {
    pid: child.pid,
    exited,
    async write(text) {
      child.write(text);
      if (isNudging) return;
      isNudging = true;
      await nudgeUntilWritten(master);
      isNudging = false;
    },
    backlog: () => master.writableLength,
    resize: (size) => master.destroyed || child.resize(size.columns, size.rows),
    async close() {
      await Promise.race([exited, sleep(2 * LAST_OUTPUT_MS)]);
    },
  };
}

/** The stream under node-pty. */
interface Master {
  destroyed: boolean;
  writableLength: number;
  _handle: { readStop(): void; readStart(): void };
}

/** Deno does not go back to a write that the terminal had no room for, unless its reading is started afresh. */
async function nudgeUntilWritten(master: Master): Promise<void> {
  for (await sleep(NUDGE_MS); !master.destroyed && master.writableLength > 0; await sleep(NUDGE_MS)) {
    master._handle.readStop();
    master._handle.readStart();
  }
}
