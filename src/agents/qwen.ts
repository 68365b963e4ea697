import { join } from "node:path";
import type { Adapter, AgentEvent, Json, Launch, Request, Tokens } from "./adapter.ts";
import { extractOption, joined, option, toolsOf } from "./arguments.ts";
import { contentOf, deadServersIn, denialsIn, toolResults } from "./claude/stream.ts";
import { errorEvent, faultOf, retryAfter } from "./faults.ts";
import { isTrue, number, text } from "./json.ts";
import { type McpServer, readMcpServers } from "./mcp.ts";
import { underHome } from "./settings.ts";
import { callIn, stopIn, telemetryOn } from "./telemetry.ts";
import { tokens } from "./tokens.ts";

/** The tools that `--core-tools` has no say over. */
const OTHER_TOOLS = [
  ...["agent", "list_agents", "send_message", "task_stop", "skill", "workflow", "exec", "image_gen"],
  ...["task_create", "task_update", "task_list", "team_create", "team_delete", "enter_worktree", "exit_worktree"],
  ...["artifact", "record_artifact", "record_source", "report_findings", "get_goal", "update_goal"],
  ...["tool_call", "tool_search"],
];

/** Its stream has the shape of claude's. */
export const qwen: Adapter = {
  executable: "qwen",
  turns: "flag",
  spend: "tokens",
  vendor: "qwen",
  systemPrompt: true,
  withoutAutoAccept: "qwen is given no tools that write or run commands, yet reports success",
  honours: ["allowed_tools", "mcp_config"],
  resumes: {
    args: ["--continue", "-c", "--resume", "-r"],
    missing: /No saved session found/,
    byHand: (id) => [`--resume=${id}`],
  },
  billingVariables: ["OPENAI_API_KEY", "DASHSCOPE_API_KEY"],
  login: "qwen (then /auth)",

  invoke(request) {
    const tools = toolsOf(request, ["read_file", "grep_search", "glob", "list_directory"]);
    const { args: mcpArgs, files } = mcpLaunch(request, tools);
    return {
      args: [
        ...["--output-format", "stream-json"],
        ...option("--model", request.model),
        ...(tools ? onlyTools(tools) : request.autoAccept ? ["--yolo"] : []),
        ...mcpArgs,
        ...option("--max-session-turns", request.maxTurns),
        ...joined("--resume", request.resume),
        ...withSystemPrompt(request),
      ],
      env: telemetryOn("QWEN", request, settingsFiles(request)),
      files,
    };
  },
  // As a bare argument, a prompt could be taken for a subcommand, or for one more value of the flag before it.
  // Its parser strips quotes from around a value.
  promptArgs: (prompt) => (/^["']/.test(prompt) ? null : [`--prompt=${prompt}`]),

  read(line) {
    switch (text(line.type)) {
      case "system":
        return text(line.subtype) === "init"
          ? [{ type: "session", id: text(line.session_id) }, ...deadServersIn(line)]
          : [];
      case "assistant": {
        const usage: AgentEvent = {
          type: "usage",
          tokens: tokensOf(line.message?.usage),
          model: text(line.message?.model),
        };
        // An error comes as a message first, and again in the result.
        const said = contentOf(line).filter((event) => event.type !== "text" || !event.text.startsWith("[API Error: "));
        return [{ type: "turn" }, ...said, usage];
      }
      case "user":
        return toolResults(line);
      case "stream_event":
        return [];
      case "result":
        return readResult(line);
      default:
        return undefined;
    }
  },
  readLog,
  readSide,
  exitFault: (code) => (code === 53 ? "max_turns" : undefined),
};

function settingsFiles({ cwd, env }: Request): string[] {
  const system = process.platform === "darwin" ? "/Library/Application Support/QwenCode" : "/etc/qwen-code";
  const own = [join(cwd, ".qwen"), env.QWEN_HOME || underHome(env, ".qwen")].map((each) => join(each, "settings.json"));
  return [env.QWEN_CODE_SYSTEM_SETTINGS_PATH || join(system, "settings.json"), ...own];
}

/** To qwen an empty list is no limit, so there it gets a name that matches nothing. */
const listed = (flag: string, names: string[]): string => `${flag}=${names.join(",") || "none"}`;

function onlyTools(tools: string[]): string[] {
  const names = tools.map((tool) => tool.replace(/\(.*/s, ""));
  const others = OTHER_TOOLS.filter((tool) => !names.includes(tool));
  return [
    "--approval-mode=default",
    listed("--core-tools", names),
    listed("--allowed-tools", tools),
    listed("--exclude-tools", others),
  ];
}

/** Without `mcp_config`, a list of tools still keeps out the servers that it does not name. */
function mcpLaunch({ mcpConfig, env, folder }: Request, tools: string[] | null): Launch {
  const flag = "--allowed-mcp-server-names";
  if (!mcpConfig) {
    const named = tools?.flatMap((tool) => /^mcp__(.+?)(?:__|$)/.exec(tool)?.[1] ?? []);
    return { args: named ? [listed(flag, named)] : [] };
  }
  const servers = Object.fromEntries(readMcpServers(mcpConfig, env).map((each) => [each.name, inOwnForm(each)]));
  const path = join(folder, "mcp-servers.json");
  return {
    args: [`--mcp-config=${path}`, listed(flag, Object.keys(servers))],
    files: { [path]: JSON.stringify({ mcpServers: servers }) },
  };
}

/** qwen fills in no variables here, and to it `url` means the older SSE transport. */
function inOwnForm(server: McpServer): object {
  const { type, url: _url, ...rest } = server.asWritten;
  if ("command" in server) return { ...rest, command: server.command, args: server.args, env: server.env };
  return { ...rest, [text(type) === "sse" ? "url" : "httpUrl"]: server.url, headers: server.headers };
}

/** The user's extra arguments, with whatever they append to the system prompt folded into one flag after ours. */
function withSystemPrompt({ systemPrompt, extraArgs }: Request): string[] {
  if (!systemPrompt) return extraArgs;
  const { values, rest } = extractOption(extraArgs, ["--append-system-prompt"]);
  return [...joined("--append-system-prompt", [systemPrompt.text, ...values].join("\n\n")), ...rest];
}

function tokensOf(usage: Json | undefined): Tokens {
  return tokens(usage?.input_tokens, usage?.output_tokens, usage?.cache_read_input_tokens);
}

/** Its stream tells of a retry too, but not whether that is for a limit or an outage. */
function readLog(line: string): AgentEvent[] | undefined {
  const [, seconds, message] = /^Retrying in ([\d.]+)s \(attempt \d+\/\d+\): (.+)/.exec(line) ?? [];
  if (message === undefined) return undefined;
  // It sleeps for nothing else.
  const fault = faultOf(message) === "outage" ? "outage" : "usage_limit";
  return [retryAfter(Number(seconds) * 1000, errorEvent(message, undefined, fault))];
}

function readSide({ name, attributes: record = {} }: Json): AgentEvent[] {
  if (text(record?.["event.name"]) === "qwen-code.api_retry") {
    const error = errorEvent(text(record.error_message), number(record.status_code));
    return [retryAfter(number(record.retry_delay_ms) ?? 0, error, Date.parse(text(record["event.timestamp"])))];
  }
  if (text(name) !== "qwen-code.llm_request" || !record) return [];
  const isOfMainAgent = text(record["llm_request.context"]) === "interaction" && !record.subagent_name;
  return [...callIn(record), ...(isOfMainAgent ? [stopIn(record["gen_ai.response.finish_reasons"])] : [])];
}

/** Its total also counts the calls that no message shows, such as those for its memory. */
function readResult(line: Json): AgentEvent[] {
  const total: AgentEvent = { type: "total", byModel: [["", tokensOf(line.usage)]], sessionWide: "tokens" };
  const events = [total, ...denialsIn(line)];
  if (!isTrue(line.is_error)) return [...events, { type: "end", answer: text(line.result) }];
  return [...events, errorEvent(text(line.error?.message) || text(line.subtype)), { type: "end" }];
}
