/** Checks on the `command` kind, whose process is written as `command` with tokens or as `argv` with placeholders. */

import type { Agent } from "../../agents/invocation.ts";
import { uses } from "../../agents/template.ts";
import { scriptsIn } from "../../prompt/arguments.ts";
import { placeholdersInArgv } from "../../prompt/placeholders.ts";
import { PROMPT_KEYS } from "../keys.ts";
import { agentsOf, type OneShot } from "../model.ts";
import type { Report } from "../problem.ts";
import type { HarnessFields } from "./context.ts";

type Command = Extract<Agent, { kind: "command" }>;

const AS_COMMAND = { key: "command", text: "{prompt_content}", file: "{prompt}", model: "{model}" } as const;
const AS_ARGV = { key: "argv", text: "{{prompt}}", file: "{{prompt_file}}", model: "{{model}}" } as const;
const TOKEN = { text: "prompt_content", file: "prompt", model: "model" } as const;

export const spellingOf = (agent: Command): typeof AS_COMMAND | typeof AS_ARGV =>
  agent.hasPlaceholders ? AS_ARGV : AS_COMMAND;

/** Whether its words have a place for the prompt's text, the prompt's file or the model. */
export function takes({ template, hasPlaceholders }: Command, what: keyof typeof TOKEN): boolean {
  if (!hasPlaceholders) return uses(template, TOKEN[what]);
  return template.flatMap(placeholdersInArgv).some(({ name }) => `{{${name}}}` === AS_ARGV[what]);
}

export function checkPromptTokens(agent: Command, fields: HarnessFields, report: Report): void {
  const { values, has, at } = fields;
  const { key, text } = spellingOf(agent);
  const inArgv = takes(agent, "text");
  if (!PROMPT_KEYS.some(has) && (inArgv || takes(agent, "file"))) {
    const which = has("argv") || values.command?.length ? key : "the default command";
    const remedy = "Set prompt or prompt_file, or a command that takes none.";
    report.error(at(has(key) ? key : "harness"), `${which} needs a prompt`, remedy);
  } else if (inArgv && (values.prompt_delivery === "stdin" || values.prompt_delivery === "file")) {
    const remedy = `Take ${text} out of it, or remove prompt_delivery.`;
    report.error(at("prompt_delivery"), "command puts the prompt in argv", remedy);
  } else if (!inArgv && values.prompt_delivery === "argv") {
    const remedy = `Add ${text} to it, or remove prompt_delivery.`;
    report.error(at("prompt_delivery"), "command has no place for the prompt in argv", remedy);
  }
}

/** A prompt that is all the user's own draws a warning. One that may hold somebody else's text is an error. */
export function checkShellScripts(harness: OneShot, { has, at }: HarnessFields, report: Report): void {
  const runsPrompt = (agent: Agent): boolean =>
    agent.kind === "command" && !agent.hasPlaceholders && uses(scriptsIn(agent.template), "prompt_content");
  if (!agentsOf(harness).some(runsPrompt)) return;
  const hasInput = harness.prompt?.isTemplate || harness.context !== null || harness.after.length > 0;
  report[hasInput ? "error" : "warning"](
    at(runsPrompt(harness.agent) ? "command" : has("loop") ? "loop" : "fallback"),
    "{prompt_content} stands inside a shell script, so the shell will run the prompt as code",
    'Pass it as an argument: ["sh", "-c", "tool \\"$1\\"", "sh", "{prompt_content}"].',
  );
}
