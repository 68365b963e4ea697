import { resolve } from "node:path";
import { MIB, readText } from "../platform/files.ts";
import type { Adapter, AgentEvent, Fault, Json, Request } from "./adapter.ts";
import { extractOption, option, positional } from "./arguments.ts";
import { faultOf } from "./faults.ts";
import { isTrue, list, number, sum, text, toolDetail } from "./json.ts";

const FAULTS = new Map<string, Fault>([
  ["authentication_failed", "needs_login"],
  ["billing_error", "usage_limit"],
  ["rate_limit", "usage_limit"],
  ["max_output_tokens", "truncated"],
  ["error_max_turns", "max_turns"],
  ["error_max_budget_usd", "budget"],
]);

// These flags take any number of values, so only the `=` form leaves the prompt alone.
const READ_ONLY = ["--tools=Read,Grep,Glob", "--allowedTools=Read,Grep,Glob", "--strict-mcp-config"];

export const claude: Adapter = {
  executable: "claude",
  turns: "flag",
  spend: "cost at the end",
  systemPrompt: true,
  refusesRoot: true,
  billingVariables: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
  login: "claude auth login",

  invoke: (request) => ({
    args: [
      "-p",
      ...["--verbose", "--output-format", "stream-json"],
      ...option("--model", request.model),
      ...(request.autoAccept ? ["--dangerously-skip-permissions"] : []),
      ...option("--max-turns", request.maxTurns),
      ...option("--max-budget-usd", request.maxCostUsd),
      ...(request.readOnly ? READ_ONLY : []),
      ...withSystemPrompt(request),
    ],
  }),
  promptArgs: positional,

  read(line) {
    switch (text(line.type)) {
      case "system":
        return readSystem(line);
      case "assistant":
        return readAssistant(line);
      case "user":
        return [];
      case "rate_limit_event":
        return readRateLimit(line.rate_limit_info);
      case "result":
        return readResult(line);
      default:
        return undefined;
    }
  },
};

/** The user's extra arguments, with whatever they append to the system prompt folded into one flag after ours. */
function withSystemPrompt({ systemPrompt, extraArgs, cwd }: Request): string[] {
  if (!systemPrompt) return extraArgs;
  const texts = extractOption(extraArgs, ["--append-system-prompt"]);
  const files = extractOption(texts.rest, ["--append-system-prompt-file"]);
  const theirs = [...texts.values, ...files.values.map((path) => readText(resolve(cwd, path), MIB))];
  return ["--append-system-prompt", [systemPrompt.text, ...theirs].join("\n\n"), ...files.rest];
}

function readSystem(line: Json): AgentEvent[] {
  const subtype = text(line.subtype);
  if (subtype === "init") return [{ type: "session", id: text(line.session_id) }];
  if (subtype === "api_retry") return [{ type: "notice", text: `retrying: ${text(line.error)}` }];
  return [];
}

function readAssistant(line: Json): AgentEvent[] {
  // A subagent's words and errors go to the main agent, which may well recover.
  const ofSubagent = text(line.parent_tool_use_id) !== "";
  const blocks = list(line.message?.content);
  if (text(line.error) || isTrue(line.is_api_error_message)) {
    const message = blocks.map((block) => text(block.text)).join("\n");
    if (ofSubagent) return [{ type: "notice", text: message }];
    const fault = FAULTS.get(text(line.error)) ?? faultOf(message, number(line.api_error_status));
    return [{ type: "error", fault, message }];
  }
  const events = blocks.flatMap((block): AgentEvent[] => {
    if (text(block.type) === "tool_use")
      return [{ type: "tool", name: text(block.name), detail: toolDetail(block.input) }];
    return text(block.type) === "text" && !ofSubagent ? [{ type: "text", text: text(block.text) }] : [];
  });
  return text(line.message?.model) === "<synthetic>" ? events : [{ type: "turn" }, ...events];
}

function readRateLimit(info: Json | undefined): AgentEvent[] {
  if (text(info?.status) !== "rejected") return [];
  const resetsAt = number(info?.resetsAt);
  return [
    { type: "error", fault: "usage_limit", message: "usage limit reached", resetsAt: resetsAt && resetsAt * 1000 },
  ];
}

function readResult(line: Json): AgentEvent[] {
  const { usage } = line;
  const result = text(line.result);
  const events: AgentEvent[] = [
    { type: "session", id: text(line.session_id) },
    {
      type: "usage",
      tokens: {
        input: sum(usage?.input_tokens, usage?.cache_read_input_tokens, usage?.cache_creation_input_tokens),
        output: sum(usage?.output_tokens),
      },
      totalCostUsd: number(line.total_cost_usd),
    },
    ...list(line.permission_denials).map(
      (denial): AgentEvent => ({ type: "denied", what: `${text(denial.tool_name)} ${toolDetail(denial.tool_input)}` }),
    ),
  ];
  // `subtype` is "success" even after an API error.
  if (isTrue(line.is_error) || text(line.subtype).startsWith("error")) {
    const message = result || list(line.errors).map(text).join("; ") || text(line.subtype);
    const fault =
      FAULTS.get(text(line.subtype)) ??
      FAULTS.get(text(line.api_error)) ??
      faultOf(message, number(line.api_error_status));
    return [...events, { type: "error", fault, message }, { type: "end" }];
  }
  if (number(line.num_turns) === 0) {
    const message = "claude never called the model; does the prompt start with a /command?";
    events.push({ type: "error", fault: "no_answer", message });
  }
  return [...events, { type: "end", answer: result }];
}
