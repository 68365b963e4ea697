import { type Environment, LONGEST_ARGUMENT } from "../platform/executable.ts";
import { expand, placeholdersInArgv, type Values } from "../prompt/placeholders.ts";
import { messageOf, UserError } from "../text/errors.ts";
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
  extends Pick<
    Request,
    "cwd" | "env" | "maxCostUsd" | "systemPrompt" | "resume" | "folder" | "sideFolder" | "sandboxed" | "parseToml"
  > {
  name: string;
  runId: string;
  /** `path` is a file that will hold the same text. With `hasAdditions`, that is more than the user wrote. */
  prompt: { text: string; path: string; hasAdditions?: boolean } | null;
  /** A guarded job's additions stay out of argv, which `ps` shows to every user of the machine. */
  guarded?: boolean;
  /** For the placeholders of `argv`. */
  values?: Values;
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
  if (agent.kind !== "command") return ADAPTERS[agent.kind].systemPrompt;
  return !agent.hasPlaceholders && uses(agent.template, "system_prompt");
}

/** Whether the user's own arguments ask the CLI to continue a session. */
export function continuesSession({ kind, extraArgs }: Agent): boolean {
  return hasFlag(extraArgs, adapterOf(kind)?.resumes?.args ?? []);
}

/** Throws a `UserError` when the agent cannot be started as the config demands. */
export function invocationOf(agent: Agent, task: Task): Invocation {
  const invocation = agent.kind === "command" ? fromTemplate(agent, task) : fromAdapter(agent, task);
  if (task.systemPrompt) invocation.files[task.systemPrompt.path] = task.systemPrompt.text;
  if (invocation.argv.every(fitsArgv)) return invocation;
  const [text, path] =
    "hasPlaceholders" in agent ? ["{{prompt}}", "{{prompt_file}}"] : ["{prompt_content}", "{prompt}"];
  throw new UndeliverablePrompt(
    invocation.delivery === "argv" && agent.kind === "command"
      ? `${text} cannot hold the prompt: it is ${TOO_LONG}. Use ${path}, or stdin`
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
  const isPrivate = agent.delivery === "auto" && task.guarded && task.prompt?.hasAdditions;
  const promptArgs = obstacle || isPrivate || agent.delivery === "stdin" ? null : adapter.promptArgs(prompt, agent);
  return {
    argv: [agent.executable, ...args, ...(promptArgs ?? [])],
    env,
    files,
    delivery: promptArgs ? "argv" : "stdin",
  };
}

function fromTemplate(agent: Agent & { kind: "command" }, task: Task): Invocation {
  const { argv, hasText, hasPath } = (agent.hasPlaceholders ? withPlaceholders : withTokens)(agent, task);
  const way = hasText ? "argv" : hasPath ? "file" : "stdin";
  const delivery = task.prompt && (agent.delivery === "stdin" || agent.delivery === "file" ? agent.delivery : way);
  const env: Environment = task.prompt && delivery === "file" ? { HARNESS_PROMPT_FILE: task.prompt.path } : {};
  return { argv: [...argv, ...agent.extraArgs], env, files: {}, delivery };
}

/** A command's arguments, and whether the prompt's text or its path is among them. */
type Filler = (
  agent: Agent & { kind: "command" },
  task: Task,
) => { argv: string[]; hasText: boolean; hasPath: boolean };

const withTokens: Filler = ({ template, model }, task) => ({
  argv: substitute(template, {
    prompt_content: task.prompt?.text ?? "",
    prompt: task.prompt?.path ?? "",
    cwd: task.cwd,
    model: model ?? "",
    name: task.name,
    run_id: task.runId,
    system_prompt: task.systemPrompt?.text ?? "",
  }),
  hasText: uses(template, "prompt_content"),
  hasPath: uses(template, "prompt"),
});

const withPlaceholders: Filler = ({ template, model }, { prompt, values }) => {
  const names = template.flatMap(placeholdersInArgv).map(({ name }) => name);
  const all = { ...values, model, prompt: prompt?.text, prompt_file: prompt?.path };
  try {
    const argv = template.map((word) => expand(word, all));
    return { argv, hasText: names.includes("prompt"), hasPath: names.includes("prompt_file") };
  } catch (error) {
    throw new UndeliverablePrompt(`argv: ${messageOf(error)}`);
  }
};

export const providerOf = ({ model }: Agent): string | null =>
  model?.includes("/") ? (model.split("/")[0] ?? null) : null;

/** Whether the CLI would refuse to start for root. claude does not where `IS_SANDBOX` says that the machine is disposable. */
export const refusesRoot = (
  { kind, autoAccept, allowedTools }: Agent,
  env: Record<string, string | undefined>,
): boolean => autoAccept && allowedTools === null && !!adapterOf(kind)?.refusesRoot && env.IS_SANDBOX !== "1";
