import { type Environment, LONGEST_ARGUMENT } from "../platform/executable.ts";
import { UserError } from "../text/errors.ts";
import type { Adapter, Request } from "./adapter.ts";
import { hasFlag } from "./arguments.ts";
import { ADAPTERS, adapterOf, type VendorKind } from "./kinds.ts";
import { substitute, uses } from "./template.ts";

/** Which agent to run, and how. */
export type Agent = {
  model: string | null;
  autoAccept: boolean;
  /** 0 is no cap. */
  maxTurns: number;
  extraArgs: string[];
  /** Null leaves it to the CLI, for both. `mcpConfig` is a path. */
  allowedTools: string[] | null;
  mcpConfig: string | null;
  delivery: "auto" | "argv" | "stdin" | "file";
  /** Asks for the CLI's read-only mode, in which it may read anywhere. */
  readOnly: boolean;
} & (
  | { kind: VendorKind; executable: string }
  | {
      kind: "command";
      template: string[];
      /** It was written as `argv`, so it has `{{…}}` placeholders in place of `{…}` tokens. */
      hasPlaceholders?: true;
    }
);

export interface Task
  extends Pick<Request, "cwd" | "env" | "maxCostUsd" | "systemPrompt" | "resume" | "folder" | "parseToml"> {
  name: string;
  runId: string;
  /** `path` is a file that will hold the same text. */
  prompt: { text: string; path: string } | null;
}

export interface Invocation {
  argv: string[];
  /** On top of the task's own. */
  env: Environment;
  /** Texts by path, to be written before it starts. */
  files: Record<string, string>;
  /** How the prompt gets there; null when there is none. */
  delivery: "argv" | "stdin" | "file" | null;
}

/** The prompt cannot be passed in the way that the config demands. */
export class UndeliverablePrompt extends UserError {}

export function programOf(agent: Agent): string {
  return agent.kind === "command" ? (agent.template[0] ?? "") : agent.executable;
}

export function takesSystemPrompt(agent: Agent): boolean {
  return agent.kind === "command" ? uses(agent.template, "system_prompt") : ADAPTERS[agent.kind].systemPrompt;
}

/** Whether the user's own arguments ask the CLI to continue a session. */
export function continuesSession({ kind, extraArgs }: Agent): boolean {
  return hasFlag(extraArgs, adapterOf(kind)?.resumes?.args ?? []);
}

/** Throws a `UserError` when the agent cannot be started as the config demands. */
export function invocationOf(agent: Agent, task: Task): Invocation {
  const invocation = agent.kind === "command" ? fromTemplate(agent.template, agent, task) : fromAdapter(agent, task);
  if (task.systemPrompt) invocation.files[task.systemPrompt.path] = task.systemPrompt.text;
  if (invocation.argv.every(fitsArgv)) return invocation;
  throw new UndeliverablePrompt(
    invocation.delivery === "argv" && agent.kind === "command"
      ? `{prompt_content} cannot hold the prompt: it is ${TOO_LONG}. Use {prompt}, or stdin`
      : `the system prompt, or another argument, is ${TOO_LONG}. Shorten it`,
  );
}

/** Why the agent's CLI cannot take this prompt in argv, if it cannot. */
export function obstacleInArgv(agent: Agent, prompt: string): string | undefined {
  if (!fitsArgv(prompt)) return `it is ${TOO_LONG}`;
  const takesIt = agent.kind === "command" || ADAPTERS[agent.kind].promptArgs(prompt, agent);
  return takesIt ? undefined : `${agent.kind} would alter or misread it there`;
}

const TOO_LONG = `over the system's limit of ${LONGEST_ARGUMENT} bytes for one argument`;
const fitsArgv = (text: string): boolean => Buffer.byteLength(text) <= LONGEST_ARGUMENT;

function fromAdapter(agent: Agent & { kind: VendorKind }, task: Task): Invocation {
  const adapter: Adapter = ADAPTERS[agent.kind];
  const { args, env = {}, files = {} } = adapter.invoke({ ...task, ...agent });
  const prompt = task.prompt?.text ?? "";
  const obstacle = obstacleInArgv(agent, prompt);
  if (obstacle && agent.delivery === "argv") {
    throw new UndeliverablePrompt(`the prompt cannot go in argv: ${obstacle}. Set prompt_delivery = "auto"`);
  }
  const promptArgs = obstacle || agent.delivery === "stdin" ? null : adapter.promptArgs(prompt, agent);
  return {
    argv: [agent.executable, ...args, ...(promptArgs ?? [])],
    env,
    files,
    delivery: promptArgs ? "argv" : "stdin",
  };
}

function fromTemplate(template: string[], agent: Agent, task: Task): Invocation {
  const inArgv = uses(template, "prompt_content");
  const argv = substitute(template, {
    prompt_content: task.prompt?.text ?? "",
    prompt: task.prompt?.path ?? "",
    cwd: task.cwd,
    model: agent.model ?? "",
    name: task.name,
    run_id: task.runId,
    system_prompt: task.systemPrompt?.text ?? "",
  });
  const onStdin = agent.delivery === "stdin" || !(inArgv || uses(template, "prompt"));
  const delivery = task.prompt && (onStdin ? "stdin" : inArgv ? "argv" : "file");
  return { argv: [...argv, ...agent.extraArgs], env: {}, files: {}, delivery };
}
