/** The agent's own folder in the private HOME, made anew for each step. This runs in the wrapper, outside the sandbox. */
import type { Needs } from "../agents/needs.ts";
import type { Environment } from "../platform/executable.ts";
import { makePrivateFolder, statOf } from "../platform/files.ts";
import { namesInHome } from "./home-names.ts";
import type { PrivateHome } from "./wrapper/private-home.ts";

/** What Harness tells the wrapper of a step's agent. It travels as JSON. */
export type AgentPlan = Pick<Needs, "folders" | "settings" | "read" | "state">;

export interface AgentStep {
  home: PrivateHome;
  /** The step's variables, with the user's own HOME and all that moves a part of it. */
  env: Environment;
  cwd: string;
  /** Harness's state folder, which no step can read. */
  stateFolder: string;
}

/** What the agent's folder adds to the step. Whatever has to go on during the step runs until `close`. */
export interface AgentFolder {
  read: string[];
  write: string[];
  /** On top of the step's variables. Undefined removes one. */
  env: Partial<Environment>;
  /** After the step, however it ended, unless the wrapper is killed. */
  close?(): Promise<void>;
}

/** Before the step. If it throws, the step is not started, and the run fails as `sandbox` with the error's message. */
export async function openAgentFolder(plan: AgentPlan, { home, env }: AgentStep): Promise<AgentFolder> {
  for (const name of plan.folders.flatMap((folder) => namesInHome(folder, env)))
    makePrivateFolder(await home.clear(name));
  for (const path of [...plan.settings, ...plan.read, ...plan.state].filter(statOf))
    for (const name of namesInHome(path, env)) home.link(name, path);
  return { read: [], write: [], env: {} };
}
