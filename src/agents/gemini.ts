import type { Adapter, AgentEvent, Fault, Json } from "./adapter.ts";
import { option } from "./arguments.ts";
import { errorEvent } from "./faults.ts";
import { isTrue, sum, text, toolDetail } from "./json.ts";

/** An API error exits with its HTTP status modulo 256. */
const EXIT_FAULTS = new Map<number, Fault>([
  [41, "needs_login"],
  [53, "max_turns"],
  [401 % 256, "needs_login"],
  [429 % 256, "usage_limit"],
]);

export const gemini: Adapter = {
  executable: "gemini",
  turns: "counted",
  spend: "tokens",
  // GEMINI_SYSTEM_MD replaces the system prompt; nothing appends to it.
  systemPrompt: false,
  withoutAutoAccept: "gemini is given no tools that write or run commands, yet reports success",
  billingVariables: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
  login: "gemini (then /auth)",

  invoke: (request) => ({
    args: [
      ...["--output-format", "stream-json", "--skip-trust"],
      ...option("--model", request.model),
      ...(request.autoAccept ? ["--yolo"] : []),
      ...request.extraArgs,
    ],
  }),
  // `--` does not get a leading dash past its parser.
  promptArgs: (prompt) => (prompt.startsWith("-") ? null : ["-p", prompt]),

  read(line) {
    switch (text(line.type)) {
      case "init":
        return [{ type: "session", id: text(line.session_id) }, { type: "turn" }];
      case "message":
        return text(line.role) === "assistant"
          ? [{ type: "text", text: text(line.content), partial: isTrue(line.delta) }]
          : [];
      case "tool_use":
        return [{ type: "tool", name: text(line.tool_name), detail: toolDetail(line.parameters) }];
      case "tool_result":
        return [{ type: "turn" }];
      case "error":
        return [{ type: "notice", text: text(line.message) }];
      case "result":
        return readResult(line);
      default:
        return undefined;
    }
  },
  exitFault: (code) => EXIT_FAULTS.get(code),
};

function readResult({ stats, status, error }: Json): AgentEvent[] {
  const usage: AgentEvent = {
    type: "usage",
    tokens: { input: sum(stats?.input_tokens), output: sum(stats?.output_tokens) },
  };
  if (text(status) === "success") return [usage, { type: "end" }];
  const message = text(error?.message) || `gemini ended with the status "${text(status)}"`;
  const outOfTurns = text(error?.type) === "FatalTurnLimitedError";
  return [usage, outOfTurns ? { type: "error", fault: "max_turns", message } : errorEvent(message), { type: "end" }];
}
