/** A sandbox or a Pod, in which a run's inner steps go. */
import type { Agent } from "../../agents/invocation.ts";
import type { Environment } from "../../platform/executable.ts";
import type { Step } from "../journal.ts";
import type { Launcher } from "../launch/launcher.ts";
import type { Verdict } from "../verdict.ts";

/** A step as it would run on this machine. */
export interface OpenStep {
  name: string;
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
  /** Where its agent's sessions go, if that is on this machine. */
  sessions?: string;
  /** `given` are the files that it must be able to read. */
  launcherFor(command: { argv: string[]; env: Environment; given: string[] }): Promise<Launcher>;
}

export interface Enclosure {
  /** Before a step starts. */
  confine(step: OpenStep): Confinement | Promise<Confinement>;
  /** After `confine`, when the step could not be started. */
  abandon?(): void;
  /** What takes over a step from another watcher, where that is not the local launcher. */
  adopter?(): Promise<Launcher>;
  /** Takes in what an ended step did. Throws `RunEnded` when the enclosure has failed. */
  release(step: Step): Promise<void>;
  /** After an agent was refused its login. Whether the next step will get a refreshed one, so that a second try may do. */
  renewsLogin?(step: Step, open: OpenStep): Promise<boolean>;
  /** After the last inner step. It never throws. */
  close?(): Promise<void>;
  /** Then: what its own part in the outcome makes of that. */
  judge?(verdict: Verdict): Verdict;
}
