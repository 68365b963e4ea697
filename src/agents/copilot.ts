import { join } from "node:path";
import type { Environment } from "../platform/executable.ts";
import { type Adapter, type AgentEvent, type Fault, type Json, MODEL_IN_USE, type Request } from "./adapter.ts";
import { joined, option } from "./arguments.ts";
import { errorEvent, retrySometime } from "./faults.ts";
import { isTrue, number, text, toolDetail } from "./json.ts";
import { otherServers, readMcpServers } from "./mcp.ts";
import { foldersUpFrom, readSettings, underHome } from "./settings.ts";
import { callIn, stopIn, telemetryFile } from "./telemetry.ts";

interface Memo {
  /** The names of the tools that are running, by call. */
  calls?: Record<string, string>;
  /** Whether parts of a message have come, and the whole of it has not. */
  isOpen?: boolean;
}

/** By `errorType`. */
const FAULTS = new Map<string, Fault>([
  ["authentication", "needs_login"],
  ["authorization", "needs_login"],
  ["quota", "usage_limit"],
  ["rate_limit", "usage_limit"],
]);

export const copilot: Adapter<Memo> = {
  executable: "copilot",
  turns: "counted",
  spend: "tokens",
  systemPrompt: false,
  honours: ["allowed_tools", "mcp_config"],
  resumes: {
    args: ["--continue", "--resume", "-r", "--session-id"],
    missing: /No session, task, or name matched/,
    byHand: (id) => [`--resume=${id}`],
  },
  billingVariables: ["COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY"],
  login: "copilot login",

  invoke: (request) => ({
    args: [
      ...["--output-format", "json", "--no-ask-user"],
      ...option("--model", request.model),
      ...(request.autoAccept ? ["--yolo"] : []),
      // An empty list would leave it every tool.
      ...(request.allowedTools
        ? [`--available-tools=${request.allowedTools.join(",") || "none"}`, "--allow-all-tools"]
        : []),
      ...mcpArgs(request),
      ...joined("--resume", request.resume),
      ...request.extraArgs,
    ],
    env: telemetry(request),
  }),
  promptArgs: (prompt) => (prompt.startsWith("-") ? null : ["-p", prompt]),

  read(line, memo) {
    const type = text(line.type);
    if (type === "result") return [{ type: "session", id: text(line.sessionId) }, { type: "end" }];
    if (!/^(assistant|model|session|tool|user)\./.test(type)) return undefined;
    const data = line.data ?? {};
    if (type.startsWith("tool.")) return readTool(type, data, memo);
    // A subagent's words and errors go to the main agent.
    return text(line.agentId) || text(data.parentToolCallId) ? [] : readMainAgent(type, line, memo);
  },
  readSide({ attributes: span }) {
    const operation = text(span?.["gen_ai.operation.name"]);
    if (span && operation === "chat") return callIn(span);
    // The main agent's span is the last to end.
    return operation === "invoke_agent" ? [stopIn(span?.["gen_ai.response.finish_reasons"])] : [];
  },
};

/** The file would displace the user's own telemetry. */
function telemetry(request: Request): Environment {
  const isTheirs = request.env.COPILOT_OTEL_FILE_EXPORTER_PATH || request.env.OTEL_EXPORTER_OTLP_ENDPOINT;
  return isTheirs ? {} : { COPILOT_OTEL_FILE_EXPORTER_PATH: telemetryFile(request) };
}

/** The flag adds to the user's own servers, so those are turned off. */
function mcpArgs({ mcpConfig, cwd, env }: Request): string[] {
  if (!mcpConfig) return [];
  const ours = readMcpServers(mcpConfig);
  const files = [
    join(env.COPILOT_HOME || underHome(env, ".copilot"), "mcp-config.json"),
    ...foldersUpFrom(cwd).flatMap((folder) => [join(folder, ".mcp.json"), join(folder, ".github/mcp.json")]),
  ];
  const theirs = files.map((path) => readSettings(path)).map((file) => file?.mcpServers ?? file);
  return [
    `--additional-mcp-config=@${mcpConfig}`,
    "--disable-builtin-mcps",
    ...otherServers(theirs, ours).map((name) => `--disable-mcp-server=${name}`),
  ];
}

function readTool(type: string, data: Json, memo: Memo): AgentEvent[] {
  const id = text(data.toolCallId);
  if (type === "tool.execution_start") {
    memo.calls = { ...memo.calls, [id]: text(data.toolName) };
    return [{ type: "tool", name: text(data.toolName), detail: toolDetail(data.arguments) }];
  }
  if (type !== "tool.execution_complete") return [];
  const { [id]: name, ...others } = memo.calls ?? {};
  memo.calls = others;
  if (text(data.error?.code) === "denied") return [{ type: "denied", what: text(name) || "a tool" }];
  return [
    { type: "result", text: text(data.error?.message) || text(data.result?.content), failed: !isTrue(data.success) },
  ];
}

function readMainAgent(type: string, line: Json, memo: Memo): AgentEvent[] {
  const data = line.data ?? {};
  const message = text(data.message);
  switch (type) {
    case "assistant.turn_start":
      return memo.isOpen ? [{ type: "continued" }, { type: "turn" }] : [{ type: "turn" }];
    // A message that meets the output limit comes only in parts.
    case "assistant.message_delta":
      memo.isOpen = true;
      return [{ type: "text", text: text(data.deltaContent), partial: true }];
    case "assistant.message":
      memo.isOpen = false;
      return [{ type: "text", text: text(data.content) }];
    case "session.mcp_server_status_changed":
      return /failed|auth/.test(text(data.status)) ? [{ type: "dead server", name: text(data.serverName) }] : [];
    case "assistant.turn_retry":
      return [{ type: "notice", text: `retrying: ${text(data.reason)}` }];
    // It waits for its background work before its result, and exits 0 even when it has given up.
    case "session.warning":
      return /background.*timeout/.test(text(data.warningType))
        ? [{ type: "error", fault: "truncated", message }]
        : [{ type: "notice", text: message }];
    case "session.error": {
      const code = text(data.errorCode);
      // This quota is the one that --max-ai-credits sets.
      const fault = code === "session_quota_exceeded" ? "budget" : FAULTS.get(text(data.errorType));
      const error = errorEvent(message, number(data.statusCode), fault);
      if (code === "user_model_rate_limited") error.model = MODEL_IN_USE;
      memo.isOpen = false;
      // After some limits it stays, to go on when they lift.
      return text(data.errorType) === "rate_limit"
        ? [error, retrySometime(error, Date.parse(text(line.timestamp)) || 0)]
        : [error];
    }
    default:
      return [];
  }
}
