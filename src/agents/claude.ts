import { resolve } from "node:path";
import { MIB, readText } from "../platform/files.ts";
import { canonical, isWithin } from "../platform/paths.ts";
import { UserError } from "../text/errors.ts";
import type { Adapter, Request } from "./adapter.ts";
import { extractOption, joined, option, positional, toolsOf } from "./arguments.ts";
import { type Memo, read } from "./claude/stream.ts";
import { readSettings, underHome } from "./settings.ts";

export const claude: Adapter<Memo> = {
  executable: "claude",
  turns: "flag",
  spend: "cost at the end",
  vendor: "anthropic",
  systemPrompt: true,
  refusesRoot: true,
  honours: ["allowed_tools", "mcp_config"],
  resumes: {
    args: ["--continue", "-c", "--resume", "-r", "--from-pr"],
    missing: /No conversation found/,
    byHand: (id) => ["--resume", id],
  },
  billingVariables: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
  login: "claude auth login",

  invoke: (request) => ({
    args: [
      "-p",
      ...["--verbose", "--output-format", "stream-json"],
      ...option("--model", request.model),
      ...access(request),
      ...refusals(request),
      ...option("--max-turns", request.maxTurns),
      ...option("--max-budget-usd", request.maxCostUsd),
      ...option("--resume", request.resume),
      ...withSystemPrompt({ ...request, extraArgs: request.extraArgs.map((arg) => withHomeInFull(arg, request)) }),
    ],
    // Until the run ends, only the partial messages tell how much the model has written.
    env: { CLAUDE_CODE_INCLUDE_PARTIAL_MESSAGES: "1" },
  }),
  promptArgs: positional,
  read,
};

/** `--tools` limits the built-in tools, by name alone. Approving no more than the list limits rules and MCP tools too. */
function access(request: Request): string[] {
  const tools = toolsOf(request, ["Read", "Grep", "Glob"]);
  const isMcp = (tool: string): boolean => tool.startsWith("mcp__");
  const strict = request.mcpConfig || (tools && !tools.some(isMcp));
  const servers = [...joined("--mcp-config", request.mcpConfig), ...(strict ? ["--strict-mcp-config"] : [])];
  if (!tools) return [...(request.autoAccept ? ["--dangerously-skip-permissions"] : []), ...servers];

  const builtIn = new Set(tools.filter((tool) => !isMcp(tool)).map((tool) => tool.replace(/\(.*/s, "")));
  const approved = joined("--allowedTools", withHomeInFull(tools.join(","), request));
  return [`--tools=${[...builtIn].join(",")}`, ...approved, "--permission-mode=dontAsk", ...servers];
}

/** In the sandbox `~` is a private folder, and a rule means the user's own. An absolute path has two slashes there. */
const withHomeInFull = (rules: string, { sandboxed, env }: Request): string =>
  sandboxed ? rules.replace(/\b(Read|Edit|Write)\(~\//g, (_, name) => `${name}(/${env.HOME}/`) : rules;

/** Repeats the rules of its settings that would lapse in the sandbox. Nobody is there to answer an `ask`. */
function refusals(request: Request): string[] {
  if (!request.sandboxed) return [];
  const own = resolve(request.env.CLAUDE_CONFIG_DIR || underHome(request.env, ".claude"), "settings.json");
  return [own, ".claude/settings.json", ".claude/settings.local.json"]
    .map((path) => readSettings(resolve(request.cwd, path))?.permissions)
    .flatMap((permissions) => [permissions?.deny, permissions?.ask].flat().map(String))
    .filter((rule) => withHomeInFull(rule, request) !== rule)
    .flatMap((rule) => joined("--disallowedTools", withHomeInFull(rule, request)));
}

/** The user's extra arguments, with whatever they append to the system prompt folded into one flag after ours. */
function withSystemPrompt({ systemPrompt, extraArgs, cwd, sandboxed }: Request): string[] {
  if (!systemPrompt) return extraArgs;
  const texts = extractOption(extraArgs, ["--append-system-prompt"]);
  const files = extractOption(texts.rest, ["--append-system-prompt-file"]);
  // The file is read outside the sandbox, where a symlink that an earlier step planted could name a key.
  const planted = files.values.find(
    (path) => sandboxed && isWithin(resolve(cwd, path), cwd) && !isWithin(canonical(resolve(cwd, path)), cwd),
  );
  if (planted) throw new UserError(`${planted} is a symlink that leads out of ${cwd}`);
  const theirs = [...texts.values, ...files.values.map((path) => readText(resolve(cwd, path), MIB))];
  return ["--append-system-prompt", [systemPrompt.text, ...theirs].join("\n\n"), ...files.rest];
}
