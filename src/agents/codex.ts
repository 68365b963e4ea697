import type { Adapter, AgentEvent, Json } from "./adapter.ts";
import { option, positional } from "./arguments.ts";
import { withSystemPrompt } from "./codex-instructions.ts";
import { errorEvent } from "./faults.ts";
import { list, sum, text } from "./json.ts";

const SUBCOMMANDS = ["review", "resume", "fork", "help"];

export const codex: Adapter = {
  executable: "codex",
  turns: "counted",
  spend: "tokens",
  systemPrompt: true,
  withoutAutoAccept: "codex cannot write files, yet reports success",
  billingVariables: ["OPENAI_API_KEY", "CODEX_API_KEY"],
  login: "codex login",

  invoke: (request) => ({
    args: [
      ...["exec", "--json", "--skip-git-repo-check"],
      ...option("--model", request.model),
      ...(request.autoAccept ? ["--dangerously-bypass-approvals-and-sandbox"] : []),
      ...(request.readOnly ? ["--sandbox", "read-only"] : []),
      ...withSystemPrompt(request),
    ],
  }),
  promptArgs(prompt, request) {
    // A lone dash means "read stdin", even behind `--`.
    if (prompt === "-") return null;
    return SUBCOMMANDS.includes(prompt) ? ["--", prompt] : positional(prompt, request);
  },

  read(line) {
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
      case "turn.completed": {
        const tokens = { input: sum(line.usage?.input_tokens), output: sum(line.usage?.output_tokens) };
        return [{ type: "usage", tokens }, { type: "end" }];
      }
      default:
        return undefined;
    }
  },
};

/** codex reports a whole run as one turn, so each tool call stands for one. */
const toolCall = (name: string, detail: string): AgentEvent[] => [{ type: "turn" }, { type: "tool", name, detail }];

function readItemStart(item: Json): AgentEvent[] {
  if (text(item.type) === "command_execution") return toolCall("shell", text(item.command));
  if (text(item.type) === "mcp_tool_call") return toolCall(text(item.server), text(item.tool));
  return [];
}

function readItemEnd(item: Json): AgentEvent[] {
  switch (text(item.type)) {
    case "agent_message":
      return [{ type: "text", text: text(item.text) }];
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
