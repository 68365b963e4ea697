/** A sandbox or a Pod, in which a run's inner steps go. */
import type { Agent } from "../../agents/invocation.ts";
import type { Launcher } from "../../launchers/launcher.ts";
import type { Environment } from "../../platform/executable.ts";
import type { RunContext } from "../context.ts";
import type { Step } from "../journal.ts";

/** A step as it would run on this machine. */
export interface OpenStep {
  cwd: string;
  env: Environment;
  /** The part of `env` that is for this step alone. */
  ownEnv?: Environment;
  agent?: Agent;
}

export interface Confinement {
  /** The step's variables, as far as it may see them. */
  env: Environment;
  cwd: string;
  /** `given` are the files that it must be able to read. */
  launcherFor(command: { argv: string[]; env: Environment; given: string[] }): Promise<Launcher>;
}

export interface Enclosure {
  /** Before a step starts. */
  confine(context: RunContext, step: OpenStep): Confinement | Promise<Confinement>;
  /** What takes over a step from another watcher, where that is not the local launcher. */
  adopter?(context: RunContext): Promise<Launcher>;
  /** Takes in what an ended step did. Throws `RunEnded` when the enclosure has failed. */
  release(context: RunContext, step: Step): Promise<void>;
  /** After the last inner step. It never throws. */
  close?(context: RunContext): Promise<void>;
}
