import type { AgentEvent, ErrorEvent, Fault, Json } from "../adapter.ts";
import { errorEvent, retryAfter } from "../faults.ts";
import { isTrue, list, number, text, textIn, toolDetail } from "../json.ts";
import { quotaEvents } from "../quota.ts";
import { messageUsage, resultUsage, type UsageMemo } from "./usage.ts";

export interface Memo extends UsageMemo {
  calledModel?: boolean;
  /** The subscription's limit that was last said to be reached. It is no verdict: a run may succeed past it. */
  limit?: Pick<ErrorEvent, "resetsAt" | "model">;
}

/** By the codes in `error`, `api_error`, `api_error_type` and a result's `subtype`. */
const FAULTS = new Map<string, Fault>([
  ["authentication_failed", "needs_login"],
  ["no_credential", "needs_login"],
  ["oauth_org_not_allowed", "needs_login"],
  ["account_on_hold", "needs_login"],
  ["cloud_credential_error", "needs_login"],
  ["billing_error", "usage_limit"],
  ["rate_limit", "usage_limit"],
  ["usage_limit_reached", "usage_limit"],
  ["server_error", "outage"],
  ["overloaded_error", "outage"],
  ["max_output_tokens", "truncated"],
  ["error_max_turns", "max_turns"],
  ["error_max_budget_usd", "budget"],
]);

/** By `rateLimitType`. Every other limit is on the whole account. */
const LIMITED_MODELS = new Map([
  ["seven_day_opus", "opus"],
  ["seven_day_sonnet", "sonnet"],
  ["seven_day_overage_included", "fable"],
]);

export function read(line: Json, memo: Memo): AgentEvent[] | undefined {
  switch (text(line.type)) {
    case "system":
      return readSystem(line);
    case "stream_event":
      return readPartial(line, memo);
    case "assistant":
      return readAssistant(line, memo);
    case "user":
      return [...toolResults(line), ...readWakeUp(line.tool_use_result)];
    case "command_lifecycle":
      return text(line.wakeup_source) === "loop_wakeup" && text(line.state) === "started" ? [wakeUp(false)] : [];
    case "rate_limit_event":
      memo.limit = limitIn(line.rate_limit_info);
      return quotaIn(line.rate_limit_info?.unifiedWindows);
    case "result":
      return readResult(line, memo);
    default:
      return undefined;
  }
}

/** The tool calls among a message's blocks, and its text unless that is a subagent's, which goes to the main agent. */
export function contentOf(line: Json): AgentEvent[] {
  return list(line.message?.content).flatMap((block): AgentEvent[] => {
    if (text(block.type) === "tool_use")
      return [{ type: "tool", name: text(block.name), detail: toolDetail(block.input) }];
    return text(block.type) === "text" && !isOfSubagent(line) ? [{ type: "text", text: text(block.text) }] : [];
  });
}

export function toolResults(line: Json): AgentEvent[] {
  const results = list(line.message?.content).filter((block) => text(block.type) === "tool_result");
  return results.map((block) => ({ type: "result", text: textIn(block.content), failed: isTrue(block.is_error) }));
}

export function denialsIn(result: Json): AgentEvent[] {
  return list(result.permission_denials).map((denial) => ({
    type: "denied",
    what: `${text(denial.tool_name)} ${toolDetail(denial.tool_input)}`,
  }));
}

/** claude has waited 30 s for a `dynamic` server, which is one of `mcp_config`, and will say no more of it. */
export function deadServersIn(init: Json): AgentEvent[] {
  const dead = list(init.mcp_servers).filter(({ status, source }) =>
    text(source) === "dynamic" ? text(status) !== "connected" : /failed|disconnected|needs-auth/.test(text(status)),
  );
  return dead.map(({ name }) => ({ type: "dead server", name: text(name) }));
}

const isOfSubagent = (line: Json): boolean => text(line.parent_tool_use_id) !== "";

function readSystem(line: Json): AgentEvent[] {
  switch (text(line.subtype)) {
    // It comes again when finished background work starts another turn.
    case "init":
      return [{ type: "session", id: text(line.session_id) }, { type: "turn" }, ...deadServersIn(line)];
    case "api_retry":
      return [retryAfter(number(line.retry_delay_ms) ?? 0, errorEvent(text(line.error), number(line.error_status)))];
    case "background_tasks_changed": {
      const tasks = list(line.tasks).filter((task) => !isTrue(task.ambient));
      const what = tasks.map((task) => `the background task “${text(task.description)}”`).join(" and ");
      return [{ type: "pending", kind: "tasks", what: what || null }];
    }
    default:
      return [];
  }
}

const wakeUp = (isSet: boolean): AgentEvent => ({
  type: "pending",
  kind: "wake-up",
  what: isSet ? "a wake-up that it had scheduled" : null,
});

/** The result of the tool ScheduleWakeup, which has a time of 0 when it was told to stop. */
function readWakeUp(result: Json | undefined): AgentEvent[] {
  const at = number(result?.scheduledFor);
  return at === undefined ? [] : [wakeUp(at > 0)];
}

function readPartial(line: Json, memo: Memo): AgentEvent[] {
  const { event, api_message_id: id } = line;
  if (text(event?.type) === "message_start") return [{ type: "wake" }, ...messageUsage(event?.message, memo)];
  if (text(event?.type) !== "message_delta") return [];
  const usage = messageUsage({ id, usage: event?.usage }, memo);
  // It has the model go on, and its result holds only the last part.
  const isCutOff = text(event?.delta?.stop_reason) === "max_tokens" && !isOfSubagent(line);
  return isCutOff ? [...usage, { type: "continued" }] : usage;
}

function readAssistant(line: Json, memo: Memo): AgentEvent[] {
  if (text(line.error) || isTrue(line.is_api_error_message)) {
    const message = textIn(line.message?.content);
    // The main agent may well recover from a subagent's error.
    return [isOfSubagent(line) ? { type: "notice", text: message } : errorOf(line, message, memo)];
  }
  if (text(line.message?.model) === "<synthetic>") return contentOf(line);
  memo.calledModel = true;
  const turn: AgentEvent[] = isOfSubagent(line) ? [] : [{ type: "turn" }];
  return [...turn, ...contentOf(line), ...messageUsage(line.message, memo)];
}

const WINDOWS = { five_hour: "five_hours", seven_day: "week" } as const;

function quotaIn(windows: Json | undefined): AgentEvent[] {
  return Object.entries(WINDOWS).flatMap(([key, name]) => {
    const share = number(windows?.[key]?.utilization);
    return quotaEvents(name, share && share * 100, windows?.[key]?.resetsAt);
  });
}

function limitIn(info: Json | undefined): Memo["limit"] {
  if (text(info?.status) !== "rejected" || isTrue(info?.isUsingOverage)) return undefined;
  const resetsAt = number(info?.resetsAt);
  return { resetsAt: resetsAt && resetsAt * 1000, model: LIMITED_MODELS.get(text(info?.rateLimitType)) };
}

function errorOf(line: Json, message: string, { limit }: Memo): ErrorEvent {
  const codes = [line.subtype, line.error, line.api_error, line.api_error_type];
  const error = errorEvent(
    message,
    number(line.api_error_status),
    codes.map((code) => FAULTS.get(text(code))).find(Boolean),
  );
  const isLimit = error.fault === "usage_limit" || (limit && error.fault === "agent_error");
  if (!isLimit) return error;
  const named = text(line.api_error_params?.limit_model) || /your (opus|sonnet|haiku|fable) limit/i.exec(message)?.[1];
  const model = limit?.model ?? named?.toLowerCase() ?? error.model;
  return { ...error, fault: "usage_limit", resetsAt: limit?.resetsAt, model };
}

function readResult(line: Json, memo: Memo): AgentEvent[] {
  const result = text(line.result);
  const events: AgentEvent[] = [
    { type: "session", id: text(line.session_id) },
    resultUsage(line, memo),
    ...denialsIn(line),
  ];
  // `subtype` is "success" even after an API error.
  if (isTrue(line.is_error) || text(line.subtype).startsWith("error")) {
    const message = result || list(line.errors).map(text).join("; ") || text(line.subtype);
    return [...events, errorOf(line, message, memo), { type: "end" }];
  }
  if (number(line.num_turns) === 0 && !memo.calledModel) {
    const message = "claude never called the model; does the prompt start with a /command?";
    events.push({ type: "error", fault: "no_answer", message });
  }
  const reason = text(line.terminal_reason) || "completed";
  // An answer to a schema is given by a tool call.
  if (reason !== "completed" || (text(line.stop_reason) === "tool_use" && !line.structured_output))
    events.push(
      errorEvent(
        `claude stopped in mid-task: ${reason === "completed" ? "tool_use" : reason}`,
        undefined,
        "agent_error",
      ),
    );
  return [...events, { type: "stop", reason: text(line.stop_reason) }, { type: "end", answer: result }];
}
