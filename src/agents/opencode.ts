import { UserError } from "../text/errors.ts";
import { type Adapter, PROVIDER_KEYS } from "./adapter.ts";
import { hasFlag, option } from "./arguments.ts";
import { inlineConfig, OWN_AGENT, toolsFor } from "./opencode/config.ts";
import { read, readLog } from "./opencode/stream.ts";

export const opencode: Adapter = {
  executable: "opencode",
  turns: "counted",
  spend: "cost",
  systemPrompt: true,
  needsProvider: true,
  honours: ["allowed_tools", "mcp_config"],
  resumes: {
    args: ["--continue", "-c", "--session", "-s"],
    missing: /Session not found/,
    byHand: (id) => ["--session", id],
  },
  billingVariables: PROVIDER_KEYS,
  login: "opencode auth login",

  invoke(request) {
    const isNarrowed = toolsFor(request) !== null;
    // Given two agents, opencode finds neither, and falls back to its default one with every tool.
    if (isNarrowed && hasFlag(request.extraArgs, ["--agent"]))
      throw new UserError("opencode cannot be limited to some tools beside --agent. Take that out of extra_args");
    return {
      args: [
        ...["run", "--format", "json"],
        ...option("--model", request.model),
        ...(request.autoAccept ? ["--auto"] : []),
        ...(isNarrowed ? ["--agent", OWN_AGENT] : []),
        ...option("--session", request.resume),
        // Otherwise it has a model write the title, and never tells what that call cost.
        ...(hasFlag(request.extraArgs, ["--title"]) ? [] : ["--title="]),
        // Without --dir, an inherited $PWD beats the real cwd.
        ...["--dir", request.cwd],
        ...request.extraArgs,
      ],
      env: { OPENCODE_PRINT_LOGS: "1", OPENCODE_LOG_LEVEL: "INFO", ...inlineConfig(request) },
    };
  },
  // opencode wraps an argv prompt in quotes and escapes those inside.
  promptArgs: () => null,
  read,
  readLog,
};
