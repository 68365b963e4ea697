import type { AgentEvent, Json } from "../adapter.ts";
import { errorEvent, retryAfter } from "../faults.ts";
import { list, text, textIn } from "../json.ts";
import { tokens } from "../tokens.ts";

/** The part of its log that tells how long it will sleep before a retry, which its events do not. */
const RETRY_LOG = "codex_core::responses_retry";
/** The part that tells of each call's tokens. */
const CALL_LOG = "codex_otel.trace_safe";
/** The parts that tell of what it has refused to do. */
const SANDBOX_LOG = "codex_sandboxing::violation";
const TOOL_LOG = "codex_core::tools::router";
export const LOG_FILTER = `${RETRY_LOG}=warn,${CALL_LOG}=info,${SANDBOX_LOG}=warn,${TOOL_LOG}=error`;
const RETRY = /^(?<time>\S+) .* delay=(?<seconds>[\d.]+)s(?: .*http_status_code=(?<status>\d+))?/;

export function readLog(line: string): AgentEvent[] | undefined {
  if (line.includes(` ${CALL_LOG}: `)) return readCallLog(line);
  if (line.includes(` ${SANDBOX_LOG}: `)) return [{ type: "denied", what: "a command, by its own sandbox" }];
  if (line.includes(` ${TOOL_LOG}: `) && /approval request failed|patch rejected|Rejected\(/.test(line))
    return [{ type: "denied", what: "a tool call that needs approval" }];
  const [, name] = /required MCP servers failed to initialize: ([\w-]+)/.exec(line) ?? [];
  if (name) return [{ type: "dead server", name }];
  if (!line.includes(` ${RETRY_LOG}: `)) return undefined;
  const { time = "", seconds = 0, status } = RETRY.exec(line)?.groups ?? {};
  const error = errorEvent(status ? `the model's API answered with status ${status}` : "a request to the model failed");
  const event = retryAfter(Number(seconds) * 1000, error, Date.parse(time));
  // Its events already show each retry.
  return event.type === "sleep" ? [event] : [];
}

function readCallLog(line: string): AgentEvent[] {
  const field = (name: string): string => new RegExp(` ${name}=(\\S+)`).exec(line)?.[1] ?? "";
  const count = (kind: string): number => Number(field(`${kind}_token_count`));
  const used = tokens(count("input"), count("output"), count("cached"), count("cache_write"));
  return used.input ? [{ type: "call", tokens: used, model: field("model") }] : [];
}

export function read(line: Json): AgentEvent[] | undefined {
  switch (text(line.type)) {
    case "thread.started":
      return [{ type: "session", id: text(line.thread_id) }];
    case "turn.started":
    case "item.updated":
      return [];
    case "item.started":
      return readItemStart(line.item ?? {});
    case "item.completed":
      return readItemEnd(line.item ?? {});
    // Each retry is an `error` line; only `turn.failed` is final.
    case "error":
      return [{ type: "notice", text: text(line.message) }];
    case "turn.failed":
      return [errorEvent(text(line.error?.message)), { type: "end" }];
    case "turn.completed":
      return [totalOf(line.usage ?? {}), { type: "end" }];
    default:
      return undefined;
  }
}

function totalOf({ input_tokens, output_tokens, cached_input_tokens, cache_write_input_tokens }: Json): AgentEvent {
  const used = tokens(input_tokens, output_tokens, cached_input_tokens, cache_write_input_tokens);
  return { type: "total", byModel: [["", used]], sessionWide: "tokens" };
}

/** codex reports a whole run as one turn, so each tool call stands for one. */
const toolCall = (name: string, detail: string): AgentEvent[] => [{ type: "turn" }, { type: "tool", name, detail }];

function readItemStart(item: Json): AgentEvent[] {
  if (text(item.type) === "command_execution") return toolCall("shell", text(item.command));
  if (text(item.type) === "mcp_tool_call") return toolCall(text(item.server), text(item.tool));
  return [];
}

function readItemEnd(item: Json): AgentEvent[] {
  const failed = text(item.status) !== "completed";
  switch (text(item.type)) {
    case "agent_message":
      return [{ type: "text", text: text(item.text) }];
    case "command_execution":
      return [{ type: "result", text: text(item.aggregated_output), failed }];
    case "mcp_tool_call":
      return [{ type: "result", text: text(item.error?.message) || textIn(item.result?.content), failed }];
    case "file_change":
      return toolCall(
        "edit",
        list(item.changes)
          .map((change) => text(change.path))
          .join(" "),
      );
    case "web_search":
      return toolCall("search", text(item.query));
    case "error":
      return [{ type: "notice", text: text(item.message) }];
    default:
      return [];
  }
}
