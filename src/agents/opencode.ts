import type { Environment } from "../platform/executable.ts";
import { UserError } from "../text/errors.ts";
import { type Adapter, type AgentEvent, type Json, PROVIDER_KEYS, type Request } from "./adapter.ts";
import { option } from "./arguments.ts";
import { CUT_OFF, errorEvent } from "./faults.ts";
import { list, number, parseObject, sum, text, toolDetail } from "./json.ts";

/** Read-only mode is an agent of our own: the user's permissions for the default agent would beat top-level ones. */
const READER = "harness-reader";
const READING = {
  "*": "deny",
  read: "allow",
  grep: "allow",
  glob: "allow",
  list: "allow",
  external_directory: "allow",
};

export const opencode: Adapter = {
  executable: "opencode",
  turns: "counted",
  spend: "cost",
  systemPrompt: true,
  needsProvider: true,
  billingVariables: PROVIDER_KEYS,
  login: "opencode auth login",

  invoke: (request) => ({
    args: [
      ...["run", "--format", "json"],
      ...option("--model", request.model),
      ...(request.autoAccept ? ["--auto"] : []),
      ...(request.readOnly ? ["--agent", READER] : []),
      // Without --dir, an inherited $PWD beats the real cwd.
      ...["--dir", request.cwd],
      ...request.extraArgs,
    ],
    env: inlineConfig(request),
  }),
  // opencode wraps an argv prompt in quotes and escapes those inside.
  promptArgs: () => null,

  read(line) {
    const events = readPart(line);
    return events && [{ type: "session", id: text(line.sessionID) }, ...events];
  },
};

function inlineConfig({ systemPrompt, readOnly, env }: Request): Environment {
  if (!systemPrompt && !readOnly) return {};
  const theirs = parseObject(plainJson(env.OPENCODE_CONFIG_CONTENT || "{}"));
  if (!theirs) throw new UserError("OPENCODE_CONFIG_CONTENT is not a JSON object, so nothing can be added to it");
  const config = {
    ...theirs,
    ...(systemPrompt && { instructions: [systemPrompt.path, ...list(theirs.instructions)] }),
    ...(readOnly && { agent: { ...theirs.agent, [READER]: { mode: "primary", permission: READING } } }),
  };
  return { OPENCODE_CONFIG_CONTENT: JSON.stringify(config) };
}

/** opencode allows comments and trailing commas. Each pattern matches strings too, in order to keep them whole. */
function plainJson(source: string): string {
  return source
    .replace(/("(?:[^"\\]|\\.)*")|\/\/.*|\/\*[\s\S]*?\*\//g, "$1")
    .replace(/("(?:[^"\\]|\\.)*")|,(?=\s*[\]}])/g, "$1");
}

function readPart({ type, part = {}, error }: Json): AgentEvent[] | undefined {
  switch (text(type)) {
    case "step_start":
      return [{ type: "turn" }];
    case "text":
      return [{ type: "text", text: text(part?.text) }];
    case "tool_use": {
      const call = { name: text(part?.tool), detail: toolDetail(part?.state?.input) };
      const rejected = /rejected permission/.test(text(part?.state?.error));
      return [
        { type: "tool", ...call },
        ...(rejected ? [{ type: "denied", what: `${call.name} ${call.detail}` } as const] : []),
      ];
    }
    case "step_finish":
      return readStepEnd(part ?? {});
    case "error":
      return [errorEvent(text(error?.data?.message) || text(error?.name), number(error?.data?.statusCode))];
    default:
      return undefined;
  }
}

/** There is no final event; a step that ends for any reason but a tool call is the last. */
function readStepEnd({ tokens, cost, reason }: Json): AgentEvent[] {
  const usage: AgentEvent = {
    type: "usage",
    tokens: {
      input: sum(tokens?.input, tokens?.cache?.read, tokens?.cache?.write),
      output: sum(tokens?.output, tokens?.reasoning),
    },
    costUsd: number(cost),
  };
  if (text(reason) === "stop") return [usage, { type: "end" }];
  if (text(reason) === "length") return [usage, CUT_OFF, { type: "end" }];
  return [usage];
}
