import { UserError } from "../text/errors.ts";
import type { Adapter, Request } from "./adapter.ts";
import { hasFlag, option, positional } from "./arguments.ts";
import { mcpLaunch } from "./codex/mcp.ts";
import { readSide, sessionFile } from "./codex/session.ts";
import { settingsInForce, withSystemPrompt } from "./codex/settings.ts";
import { LOG_FILTER, read, readLog } from "./codex/stream.ts";
import { text } from "./json.ts";

const SUBCOMMANDS = ["review", "resume", "fork", "help"];
const BYPASS = "--dangerously-bypass-approvals-and-sandbox";
const MODE_FLAGS = ["--sandbox", "-s", "--approve-for-me", "--yolo", BYPASS];

export const codex: Adapter = {
  executable: "codex",
  turns: "counted",
  spend: "tokens",
  vendor: "openai",
  systemPrompt: true,
  withoutAutoAccept: "codex cannot write files, and a run that tries fails as denied",
  honours: ["mcp_config"],
  resumes: { args: ["resume"], missing: /no rollout found/, byHand: (id) => ["resume", id] },
  billingVariables: ["OPENAI_API_KEY", "CODEX_API_KEY"],
  login: "codex login",

  invoke(request) {
    const mcp = mcpLaunch(request);
    return {
      args: [
        ...["exec", "--json", "--skip-git-repo-check"],
        ...option("--model", request.model),
        ...permissions(request),
        ...mcp.args,
        ...withSystemPrompt(request),
        // Without --cd, a session goes on in the folder where it began.
        ...(request.resume ? ["--cd", request.cwd, "resume", request.resume] : []),
      ],
      env: { ...mcp.env, RUST_LOG: `${request.env.RUST_LOG || "error"},${LOG_FILTER}` },
    };
  },
  promptArgs(prompt, request) {
    // A lone dash means "read stdin", even behind `--`.
    if (prompt === "-") return null;
    return SUBCOMMANDS.includes(prompt) ? ["--", prompt] : positional(prompt, request);
  },
  read,
  readLog,
  sessionFile,
  readSide,
};

function permissions(request: Request): string[] {
  if (request.sandboxed) {
    // With its own sandbox on, every command would fail, and it would report success.
    if (!hasFlag(request.extraArgs, MODE_FLAGS)) return [BYPASS];
    throw new UserError(
      "codex's own sandbox cannot start within Harness's, or in a Pod. Take its flags out of extra_args",
    );
  }
  if (request.readOnly) return ["--sandbox", "read-only"];
  if (request.autoAccept) return [BYPASS];
  if (!request.resume || hasFlag(request.extraArgs, MODE_FLAGS)) return [];
  // A session keeps its permissions, a bypass included, so those that a new one would get are spelled out.
  const configured = settingsInForce(request).map((settings) => text(settings?.sandbox_mode));
  return ["--sandbox", configured.find(Boolean) ?? "read-only"];
}
