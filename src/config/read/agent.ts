import { accessFaultsOf } from "../../agents/access.ts";
import type { Agent } from "../../agents/invocation.ts";
import { ADAPTERS, type AgentKind } from "../../agents/kinds.ts";
import { bracedWords, DEFAULT_TEMPLATE, isToken, TOKENS, uses } from "../../agents/template.ts";
import { nearest } from "../../text/suggest.ts";
import type { Fields } from "../fields.ts";
import type { AGENT_KEYS } from "../keys.ts";
import type { Place, Report } from "../problem.ts";
import { checkArgv, checkOperators } from "./argv.ts";
import { spellingOf, takes } from "./command.ts";

type AgentFields = Fields<typeof AGENT_KEYS>;

/** Keys whose names users try as tokens. */
const KEYS_AS_TOKENS = new Map([
  ["workdir", "cwd"],
  ["prompt_file", "prompt"],
]);

/**
 * The agent that a harness or a role names. What a role leaves out comes from `parent`, except that one vendor's model,
 * arguments and program mean nothing to another.
 */
export function readAgent(kind: AgentKind, fields: AgentFields, report: Report, parent?: Agent): Agent {
  const { values, has, at } = fields;
  const same = parent?.kind === kind && !has("command") ? parent : undefined;
  const options = readOptions(fields, parent, same);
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
  const style = same?.kind === "command" && same.hasPlaceholders && { hasPlaceholders: true as const };
  const [program = "", ...args] = values.command?.length ? values.command : (inherited ?? DEFAULT_TEMPLATE);
  const agent = { ...options, ...style, kind, template: [values.executable ?? program, ...args] };
  if (values.command?.length) checkTemplate(agent.template, at("command"), report);
  else if (!inherited && wantsDefaultCommand(fields)) {
    const message = "with no command, opencode is run with the prompt in argv, where it gets wrapped in quotes";
    report.warning(at("harness"), message, 'harness = "opencode" delivers the text exactly.');
  }
  if (!style && uses(agent.template, "model") && agent.model === null && !has("model")) {
    report.error(at("command"), "command uses {model}, but model is not set", "Set model.");
  }
  return agent;
}

/** What every kind of agent has. `same` is the parent when that is of the same kind. */
export function readOptions({ values, has }: AgentFields, parent?: Agent, same?: Agent): Omit<Agent, "kind"> {
  return {
    model: values.model ?? same?.model ?? null,
    autoAccept: parent && !has("auto_accept") ? parent.autoAccept : values.auto_accept,
    maxTurns: parent && !has("max_turns") ? parent.maxTurns : values.max_turns,
    extraArgs: values.extra_args ?? same?.extraArgs ?? [],
    allowedTools: values.allowed_tools ?? parent?.allowedTools ?? null,
    mcpConfig: values.mcp_config ?? parent?.mcpConfig ?? null,
    delivery: same?.delivery ?? "auto",
    readOnly: false,
  };
}

/** True for an absent or empty `command`. An invalid one has been reported, and does not get the default. */
export function wantsDefaultCommand({ values, has }: AgentFields): boolean {
  return !has("command") || values.command?.length === 0;
}

function checkTemplate(template: string[], place: Place, report: Report): void {
  checkArgv(template, place, report);
  if (template.some((word) => word.includes("{{prompt}}"))) {
    const remedy = "Write {prompt_content} for the text, or rename command to argv, which has {{…}} placeholders.";
    report.warning(place, "{{prompt}} in command becomes the prompt file's path in braces", remedy);
  }
  for (const word of new Set(bracedWords(template))) {
    const meant = !isToken(word) && (KEYS_AS_TOKENS.get(word) ?? nearest(word, TOKENS));
    if (meant) report.warning(place, `{${word}} is not a token, and is passed on as it is`, `Did you mean {${meant}}?`);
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
  if (has("extra_args"))
    checkOperators(agent.kind === "command" ? agent.template : [], agent.extraArgs, at("extra_args"), report);
  if (agent.kind === "command") {
    const { key, model } = spellingOf(agent);
    if (has("model") && !takes(agent, "model")) {
      report.warning(at("model"), `${key} has no ${model}, so model is not passed on`, `Add ${model} to ${key}.`);
    }
    if (has("auto_accept")) {
      report.warning(at("auto_accept"), "auto_accept adds nothing to a command", `Put the tool's own flag in ${key}.`);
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
