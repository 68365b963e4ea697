/** Runs a step on this machine, as a detached process group that can outlive Harness. */
import type { ChildProcessByStdio } from "node:child_process";
import { closeSync, rmSync } from "node:fs";
import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { LONGEST_ARGUMENT, requireExecutable } from "../../platform/executable.ts";
import {
  identify,
  isAlive,
  isForeign,
  type Liveness,
  livenessOf,
  processTable,
  seesEveryProcess,
  signal,
} from "../../platform/process-table.ts";
import { endLeftovers, endTree, hasTag, type ProcessTree, TAG_VARIABLE } from "../../platform/process-tree.ts";
import { blockFor } from "../../platform/wait.ts";
import type { StepFiles } from "../../store/run-folder.ts";
import { SECOND } from "../../text/duration.ts";
import { UserError } from "../../text/errors.ts";
import { CappedLog, type LogPosition } from "./capped-log.ts";
import { gateLine, keeperArgs, prepareFiles, recordedExit, timeLeftLine, wasOverdue } from "./keeper.ts";
import type { ExitStatus, Launcher, StepHandle, StepProcess } from "./launcher.ts";
import { isLifelineCut, openLifeline } from "./lifeline.ts";

/** A daemon that the step left may keep the relays busy for ever, so the last output is waited for only this long. */
const LAST_OUTPUT = 3 * SECOND;
/** Longer than the pause of a relay that holds back a flood. */
const QUIET_MS = 100;

export const local: Launcher = {
  async start(spec, record) {
    const { cwd, env, files, tag } = spec;
    const [name = "", ...args] = spec.argv;
    const argv = [requireExecutable(name, env, cwd), ...args];
    const size = Math.max(...argv.map((argument) => Buffer.byteLength(argument)));
    if (size > LONGEST_ARGUMENT)
      throw new UserError(`an argument of ${size} bytes is over the system's limit of ${LONGEST_ARGUMENT}`);

    prepareFiles(files);
    // Loaded only now, since a verb that merely lists runs would pay milliseconds for it.
    const { spawn } = process.getBuiltinModule("node:child_process");
    const toolPath = `/usr/bin:/bin:${process.env.PATH ?? ""}`;
    const lifeline = openLifeline(files, toolPath);
    const keeper = spawn("/bin/sh", keeperArgs({ ...spec, argv }, toolPath), {
      cwd,
      env: { ...env, [TAG_VARIABLE]: tag },
      detached: true,
      stdio: ["pipe", "pipe", lifeline ?? "ignore"],
    }) as ChildProcessByStdio<Writable, Readable, null>;
    if (lifeline !== undefined) closeSync(lifeline);
    if (keeper.pid === undefined) throw await new Promise((resolve) => keeper.once("error", resolve));
    // A keeper that died before reading is reported by its exit.
    keeper.stdin.on("error", () => {});
    const exitCode = new Promise<number | null>((resolve) => {
      keeper.stdout.on("data", (line) => resolve(Number(line))).on("close", () => resolve(null));
      keeper.once("exit", () => setTimeout(resolve, SECOND, null).unref());
    });
    try {
      const leader = identify(keeper.pid);
      if (!leader) throw new UserError("/bin/sh ended before it could start the program");
      record({ leader, tag } satisfies ProcessTree, argv[0] ?? "");
      keeper.stdin.write(gateLine(spec));
      void exitCode.then(() => keeper.stdin.end());
      return new LocalProcess({ leader, tag }, files, exitCode, keeper.stdin);
    } catch (error) {
      keeper.stdin.end();
      throw error;
    }
  },

  async adopt(handle, files) {
    const process = new LocalProcess(handle as ProcessTree, files);
    await process.resume();
    return { process, started: recordedExit(files) !== "not started" };
  },
};

export const livenessHere = (handle: StepHandle, files: StepFiles): Liveness =>
  new LocalProcess(handle as ProcessTree, files).liveness();

/** For showing to the user: the pid that leads the step's process group. */
export const pidOf = (handle: StepHandle): number => (handle as ProcessTree).leader.pid;

class LocalProcess implements StepProcess {
  readonly exited: Promise<unknown> | undefined;
  readonly #tree: ProcessTree;
  readonly #files: StepFiles;
  readonly #toKeeper: Writable | undefined;
  #lastLine = "";
  /** What the keeper told its parent, which needs no room on the disk. Null when it ended without telling. */
  #reportedCode: number | null | undefined;

  /** `exitCode` and `toKeeper` are there when the keeper is a child of this process. */
  constructor(tree: ProcessTree, files: StepFiles, exitCode?: Promise<number | null>, toKeeper?: Writable) {
    this.#toKeeper = toKeeper;
    this.#tree = tree;
    this.#files = files;
    this.exited = exitCode?.then((code) => {
      this.#reportedCode = code;
    });
  }

  liveness(): Liveness {
    if (this.exited) return this.#reportedCode === undefined ? "alive" : "dead";
    return typeof recordedExit(this.#files) === "object" ? "dead" : this.#keeperLiveness();
  }

  exitStatus(): ExitStatus | undefined {
    if (typeof this.#reportedCode === "number") return { code: this.#reportedCode, at: Date.now() };
    const recorded = recordedExit(this.#files);
    return typeof recorded === "object" ? recorded : undefined;
  }

  noteTimeLeft(ms: number): void {
    const line = timeLeftLine(ms);
    if (line !== this.#lastLine && this.#toKeeper?.writable) this.#toKeeper.write(line);
    this.#lastLine = line;
  }

  wasOverdue(): boolean {
    return wasOverdue(this.#files);
  }

  output(stream: "stdout" | "stderr", position: LogPosition): CappedLog {
    return new CappedLog(this.#files[stream], position);
  }

  /** `work` is synchronous, so no exit of Harness's own can fall between the two signals. */
  whilePaused(work: () => void): void {
    const paused = this.#signalGroup("SIGSTOP");
    try {
      // A write that is under way still lands.
      blockFor(5);
      work();
    } finally {
      if (paused) signal(-this.#tree.leader.pid, "SIGCONT");
    }
  }

  stop(): Promise<void> {
    return endTree(this.#tree);
  }

  async finish({ justExited }: { justExited: boolean }): Promise<void> {
    // The keeper is usually gone in a millisecond, which spares a search of the process table.
    await this.#whileKeeperLives(20);
    await endLeftovers(this.#tree, justExited);
    await this.#whileKeeperLives(LAST_OUTPUT, this.#testOfCopying());
    if (recordedExit(this.#files)) rmSync(this.#files.lifeline, { force: true });
  }

  /** Undoes what a watcher left half done: it may have had the group paused, or the keeper waiting to start. */
  async resume(): Promise<void> {
    this.#signalGroup("SIGCONT");
    const isWaiting = (): boolean => recordedExit(this.#files) === "not started";
    await this.#whileKeeperLives(2 * SECOND, isWaiting);
    if (isWaiting()) await this.stop();
  }

  /**
   * A daemon may hold the pipes open, so the relays need not end. They have copied all there is once the same processes
   * have slept through two looks: one with work to do is runnable, however busy the machine.
   */
  #testOfCopying(): () => boolean {
    let last = { at: performance.now(), sleepers: "" };
    return () => {
      if (performance.now() - last.at < QUIET_MS) return true;
      const group = processTable()?.filter((entry) => entry.group === this.#tree.leader.pid) ?? [];
      const sleepers = group.every(({ state }) => state === "S" || state === "I")
        ? group.map(({ pid }) => pid).join()
        : "";
      const isQuiet = sleepers !== "" && sleepers === last.sleepers;
      last = { at: performance.now(), sleepers };
      return !isQuiet;
    };
  }

  #signalGroup(name: NodeJS.Signals): boolean {
    return isAlive(this.#tree.leader) && signal(-this.#tree.leader.pid, name);
  }

  /** A process of another pid namespace can be found only by its tag, and only from a namespace around that one. */
  #keeperLiveness(): Liveness {
    const { leader, tag } = this.#tree;
    const liveness = livenessOf(leader);
    const table = liveness === "unknown" && isForeign(leader) && processTable();
    if (!table) return liveness;
    if (table.some((entry) => hasTag(entry, tag))) return "alive";
    return seesEveryProcess() || isLifelineCut(this.#files) ? "dead" : "unknown";
  }

  async #whileKeeperLives(limitMs: number, goesOn = (): boolean => true): Promise<void> {
    const deadline = performance.now() + limitMs;
    const waits = (): boolean => goesOn() && this.#keeperLiveness() !== "dead" && performance.now() < deadline;
    for (let pause = 1; waits(); pause = Math.min(pause * 2, 50)) await sleep(pause);
  }
}
