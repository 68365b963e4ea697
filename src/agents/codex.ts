import { join } from "node:path";
import { MIB, readText, statOf } from "../platform/files.ts";
import { home } from "../platform/paths.ts";
import type { Adapter, AgentEvent, Json, Request } from "./adapter.ts";
import { extractOption, option, positional } from "./arguments.ts";
import { errorEvent } from "./faults.ts";
import { list, sum, text } from "./json.ts";

const INSTRUCTIONS = "developer_instructions";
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

/** `-c` replaces a setting, so the user's own instructions, from their arguments or config.toml, are repeated after ours. */
function withSystemPrompt({ systemPrompt, extraArgs, env, parseToml }: Request): string[] {
  if (!systemPrompt) return extraArgs;
  const { values, rest } = extractOption(extraArgs, ["-c", "--config"], (value) =>
    value.startsWith(`${INSTRUCTIONS}=`),
  );
  const settings = join(env.CODEX_HOME || join(env.HOME || home(), ".codex"), "config.toml");
  const override = values.at(-1);
  const theirs = override
    ? text(parseToml(override)?.[INSTRUCTIONS]) || override.slice(INSTRUCTIONS.length + 1)
    : text(statOf(settings) && parseToml(readText(settings, MIB))?.[INSTRUCTIONS]);
  const merged = [systemPrompt.text, theirs].filter(Boolean).join("\n\n");
  return ["-c", `${INSTRUCTIONS}=${JSON.stringify(merged)}`, ...rest];
}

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
