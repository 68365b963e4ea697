import { basename } from "node:path";
import { accessFaultsOf } from "../../agents/access.ts";
import type { Agent } from "../../agents/invocation.ts";
import { ADAPTERS, type AgentKind } from "../../agents/kinds.ts";
import { bracedWords, DEFAULT_TEMPLATE, isToken, TOKENS, uses } from "../../agents/template.ts";
import type { PromptSource } from "../../prompt/source.ts";
import { nearest } from "../../text/suggest.ts";
import type { Fields, TableContext } from "../fields.ts";
import type { AGENT_KEYS, ROLE_KEYS } from "../keys.ts";
import type { Place, Report } from "../problem.ts";
import type { FileChecks } from "./file-checks.ts";

type AgentFields = Fields<typeof AGENT_KEYS>;

/** Keys whose names users try as tokens. */
const KEYS_AS_TOKENS = new Map([
  ["workdir", "cwd"],
  ["prompt_file", "prompt"],
]);

/** What the table of a harness, or of one of its roles, is read with. */
export interface HarnessContext extends TableContext {
  files: FileChecks;
}

export function checkPromptFile(key: string, path: string, place: Place, { files, report }: HarnessContext): void {
  const fault = files.promptFault(path);
  if (fault) report.error(place, `${key} ${fault.message}`, fault.remedy);
}

export function readPromptSource(
  { values, has, at }: Fields<typeof ROLE_KEYS>,
  context: HarnessContext,
): PromptSource | null {
  const { prompt, prompt_file } = values;
  if (has("prompt") && has("prompt_file")) {
    context.report.error(at("prompt_file"), "prompt and prompt_file are both set", "Keep one of them.");
  } else if (prompt_file !== undefined) checkPromptFile("prompt_file", prompt_file, at("prompt_file"), context);
  if (prompt_file !== undefined) return { kind: "file", path: prompt_file };
  return prompt === undefined ? null : { kind: "inline", text: prompt };
}

/**
 * The agent that a harness or a role names. What a role leaves out comes from `parent`, except that one vendor's model,
 * arguments and program mean nothing to another.
 */
export function readAgent(kind: AgentKind, fields: AgentFields, report: Report, parent?: Agent): Agent {
  const { values, has, at } = fields;
  const same = parent?.kind === kind && !has("command") ? parent : undefined;
  const options = {
    model: values.model ?? same?.model ?? null,
    autoAccept: parent && !has("auto_accept") ? parent.autoAccept : values.auto_accept,
    maxTurns: parent && !has("max_turns") ? parent.maxTurns : values.max_turns,
    extraArgs: values.extra_args ?? same?.extraArgs ?? [],
    allowedTools: values.allowed_tools ?? parent?.allowedTools ?? null,
    mcpConfig: values.mcp_config ?? parent?.mcpConfig ?? null,
    delivery: same?.delivery ?? "auto",
    readOnly: false,
  };
  if (kind !== "command") {
    if (has("command"))
      report.error(
        at("command"),
        `command does not apply to the ${kind} kind`,
        'Use extra_args, or set harness = "command".',
      );
    const inherited = same && same.kind !== "command" ? same.executable : undefined;
    return { ...options, kind, executable: values.executable ?? inherited ?? ADAPTERS[kind].executable };
  }

  const inherited = same?.kind === "command" ? same.template : undefined;
  const [program = "", ...args] = values.command?.length ? values.command : (inherited ?? DEFAULT_TEMPLATE);
  const agent = { ...options, kind, template: [values.executable ?? program, ...args] };
  if (values.command?.length) checkTemplate(agent.template, at("command"), report);
  else if (!inherited && wantsDefaultCommand(fields)) {
    const message = "with no command, opencode is run with the prompt in argv, where it gets wrapped in quotes";
    report.warning(at("harness"), message, 'harness = "opencode" delivers the text exactly.');
  }
  if (uses(agent.template, "model") && agent.model === null && !has("model")) {
    report.error(at("command"), "command uses {model}, but model is not set", "Set model.");
  }
  return agent;
}

/** True for an absent or empty `command`. An invalid one has been reported, and does not get the default. */
export function wantsDefaultCommand({ values, has }: AgentFields): boolean {
  return !has("command") || values.command?.length === 0;
}

/** No shell splits an argv, so `["npm test"]` names a program with a space in it. */
export function checkProgram([program = ""]: string[], place: Place, report: Report): void {
  if (!/^[^/\s]+\s/.test(program)) return;
  const remedy = 'Give each word an item of its own, as in ["npm", "test"], or use ["sh", "-c", "…"].';
  report.warning(place, "the first item is taken whole as the program's name, spaces included", remedy);
}

function checkTemplate(template: string[], place: Place, report: Report): void {
  checkProgram(template, place, report);
  for (const word of new Set(bracedWords(template))) {
    const meant = !isToken(word) && (KEYS_AS_TOKENS.get(word) ?? nearest(word, TOKENS));
    if (meant) report.warning(place, `{${word}} is not a token, and is passed on as it is`, `Did you mean {${meant}}?`);
  }
  const shell = template.findIndex((word) => /^(ba|da|k|z|fi)?sh$/.test(basename(word)));
  const flag = template.findIndex((word, index) => shell >= 0 && index > shell && /^-(?=\w*c)\w+$/.test(word));
  if (flag >= 0 && uses([template[flag + 1] ?? ""], "prompt_content")) {
    const remedy = 'Pass it as an argument: ["sh", "-c", "tool \\"$1\\"", "sh", "{prompt_content}"].';
    report.warning(
      place,
      "{prompt_content} stands inside a shell script, so the shell will run the prompt as code",
      remedy,
    );
  }
}

/** The agent of a role or a fallback, read and checked. `what` names it in a message. */
export function readDerivedAgent(what: string, fields: AgentFields, parent: Agent, report: Report): Agent {
  const kind = fields.values.harness ?? (fields.has("command") ? "command" : parent.kind);
  if (kind === "generic") {
    report.error(fields.at("harness"), `${what} cannot be of the generic kind`, "Use an agent's kind, or command.");
    return parent;
  }
  const agent = readAgent(kind, fields, report, parent);
  checkAgent(agent, fields, report);
  return agent;
}

/** Both keys narrow what an agent may do, so a CLI that cannot honour one must not run without it. */
export function checkAccess(agent: Agent, { has, at }: AgentFields, report: Report): void {
  for (const { key, message, remedy } of accessFaultsOf(agent))
    report.error(at(has(key) ? key : "harness"), message, remedy);
}

/** Warns of each option that the agent's CLI cannot honour, and says what will happen instead. */
export function checkAgent(agent: Agent, fields: AgentFields, report: Report): void {
  const { has, at } = fields;
  checkAccess(agent, fields, report);
  if (agent.kind === "command") {
    if (has("model") && !uses(agent.template, "model")) {
      report.warning(at("model"), "command has no {model}, so model is not passed on", "Add {model} to command.");
    }
    if (has("auto_accept")) {
      report.warning(at("auto_accept"), "auto_accept adds nothing to a command", "Put the tool's own flag in command.");
    }
  } else {
    const { withoutAutoAccept, needsProvider } = ADAPTERS[agent.kind];
    if (withoutAutoAccept && !agent.autoAccept && (has("harness") || has("auto_accept"))) {
      const place = at(has("auto_accept") ? "auto_accept" : "harness");
      const remedy = "Set auto_accept = true if the agent may do anything, or choose a narrower mode in extra_args.";
      // Whoever passes arguments of their own may well have chosen that mode.
      if (agent.extraArgs.length === 0 && agent.allowedTools === null)
        report.warning(place, `without auto_accept, ${withoutAutoAccept}`, remedy);
    }
    if (needsProvider && has("model") && !agent.model?.includes("/")) {
      report.warning(at("model"), `${agent.kind} fails on a model with no provider`, 'Write "provider/model".');
    }
  }
  const countsTurns = agent.kind !== "command" && ADAPTERS[agent.kind].turns !== "none";
  if (agent.maxTurns > 0 && has("max_turns") && !countsTurns) {
    const message = `the ${agent.kind} kind reports no turns, so max_turns is not enforced and only timeout bounds a run`;
    report.warning(at("max_turns"), message, "Set a timeout that suits the job.");
  }
}
