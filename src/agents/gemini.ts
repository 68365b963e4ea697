import { join } from "node:path";
import type { Adapter, AgentEvent, Fault, Json, Launch, Request, Tokens } from "./adapter.ts";
import { joined, option } from "./arguments.ts";
import { errorEvent } from "./faults.ts";
import { entries, isTrue, sum, text, toolDetail } from "./json.ts";
import { underHome } from "./settings.ts";
import { stopIn, telemetryOn } from "./telemetry.ts";
import { tokens } from "./tokens.ts";

/** An API error exits with its HTTP status modulo 256. */
const EXIT_FAULTS = new Map<number, Fault>([
  [41, "needs_login"],
  [53, "max_turns"],
  [401 % 256, "needs_login"],
  [402 % 256, "usage_limit"],
  [429 % 256, "usage_limit"],
  ...[500, 502, 503, 504].map((status): [number, Fault] => [status % 256, "outage"]),
]);

/** It refuses a tool by not offering it. Any other unknown name is a slip of the model's. */
const UNOFFERED_WRITER = /^Tool "(run_shell_command|write_file|replace)" not found/;

export const gemini: Adapter = {
  executable: "gemini",
  turns: "counted",
  spend: "tokens",
  vendor: "google",
  // GEMINI_SYSTEM_MD replaces the system prompt; nothing appends to it.
  systemPrompt: false,
  withoutAutoAccept: "gemini is given no tools that write or run commands, yet reports success",
  // It takes MCP servers only from its settings files.
  honours: ["allowed_tools"],
  resumes: { args: ["--resume", "-r"], missing: /Error resuming session/, byHand: (id) => ["--resume", id] },
  billingVariables: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
  login: "gemini (then /auth)",

  invoke(request) {
    const { args, files } = permissions(request);
    return {
      args: [
        ...["--output-format", "stream-json", "--skip-trust"],
        ...option("--model", request.model),
        ...args,
        // Its file tools refuse a path outside the workspace, even with --yolo.
        ...joined("--include-directories", request.env.HARNESS_MEMORY_DIR),
        ...option("--resume", request.resume),
        ...request.extraArgs,
      ],
      env: {
        // --skip-trust takes effect too late for the project's settings, and so for its MCP servers.
        GEMINI_CLI_TRUST_WORKSPACE: request.env.GEMINI_CLI_TRUST_WORKSPACE ?? "true",
        // On a desktop it would wait for somebody to log in again.
        NO_BROWSER: "1",
        ...telemetryOn("GEMINI", request, settingsFiles(request)),
      },
      files,
    };
  },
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
      case "tool_result": {
        const [, unoffered] = UNOFFERED_WRITER.exec(text(line.error?.message)) ?? [];
        if (unoffered) return [{ type: "denied", what: unoffered }, { type: "turn" }];
        const failed = text(line.status) === "error";
        return [{ type: "result", text: text(line.output) || text(line.error?.message), failed }, { type: "turn" }];
      }
      case "error":
        return [readError(text(line.message), text(line.severity))];
      case "result":
        return [{ type: "total", byModel: tokensByModel(line.stats ?? {}) }, ...faultIn(line), { type: "end" }];
      default:
        return undefined;
    }
  },
  readSide({ attributes: call }) {
    if (text(call?.["event.name"]) !== "gemini_cli.api_response") return [];
    const output = sum(call?.output_token_count, call?.thoughts_token_count);
    const used = tokens(call?.input_token_count, output, call?.cached_content_token_count);
    const stop = text(call?.role) === "main" ? [stopIn(call?.finish_reasons)] : [];
    return [{ type: "call", tokens: used, model: text(call?.model) }, ...stop];
  },
  exitFault: (code) => EXIT_FAULTS.get(code),
};

function settingsFiles({ cwd, env }: Request): string[] {
  const system = process.platform === "darwin" ? "/Library/Application Support/GeminiCli" : "/etc/gemini-cli";
  const own = [cwd, env.GEMINI_CLI_HOME || underHome(env, "")].map((folder) => join(folder, ".gemini/settings.json"));
  return [env.GEMINI_CLI_SYSTEM_SETTINGS_PATH || join(system, "settings.json"), ...own];
}

/** A tool that a policy denies outright is not offered. The higher priority wins, and 999 is the highest. */
function permissions({ allowedTools, autoAccept, folder }: Request): Launch {
  if (!allowedTools) return { args: autoAccept ? ["--yolo"] : [] };
  const rules = [
    'toolName = "*"\ndecision = "deny"\npriority = 998',
    ...allowedTools.map(
      (tool) => `toolName = ${JSON.stringify(tool)}\ndecision = "allow"\npriority = 999\nallowRedirection = true`,
    ),
  ];
  const path = join(folder, "policy.toml");
  return { args: [`--policy=${path}`], files: { [path]: rules.map((rule) => `[[rule]]\n${rule}\n`).join("\n") } };
}

/** gemini stops at these, and its result may still say "success". */
function readError(message: string, severity: string): AgentEvent {
  if (/^Maximum session turns/.test(message)) return { type: "error", fault: "max_turns", message };
  const stops = severity === "error" || /^Loop detected/.test(message);
  return stops ? errorEvent(message) : { type: "notice", text: message };
}

function faultIn({ status, error }: Json): AgentEvent[] {
  if (text(status) === "success") return [];
  // With no message, it leaves standing the one on the line before.
  return [
    errorEvent(
      text(error?.message),
      undefined,
      text(error?.type) === "FatalTurnLimitedError" ? "max_turns" : undefined,
    ),
  ];
}

/** Thinking is billed as output, and shows only in the total. */
function tokensByModel(stats: Json): [string, Tokens][] {
  const models = entries(stats.models);
  return (models.length > 0 ? models : [["", stats] as const]).map(([model, used]) => {
    const output = Math.max(sum(used?.output_tokens), sum(used?.total_tokens) - sum(used?.input_tokens));
    return [model, tokens(used?.input_tokens, output, used?.cached)];
  });
}
