import type { AgentEvent, ErrorEvent, Json } from "../adapter.ts";
import { CUT_OFF, errorEvent, retrySometime } from "../faults.ts";
import { number, parseObject, sum, text, toolDetail } from "../json.ts";
import { tokensApart } from "../tokens.ts";

export function read(line: Json): AgentEvent[] | undefined {
  const events = readPart(line);
  return events && [{ type: "session", id: text(line.sessionID) }, ...events];
}

/** Its events say nothing of a request that it will retry, however long it sleeps first. Its log tells of each attempt. */
export function readLog(line: string, now: number): AgentEvent[] | undefined {
  const [, level, rest = ""] = /^timestamp=\S+ level=(\w+) run=\S+ (.*)/.exec(line) ?? [];
  // Calls for a title and a subagent's calls may fail while the main agent works on.
  const isOfMainAgent = / small=false agent=\S+ mode=(?!subagent)/.test(rest);
  if (isOfMainAgent && rest.startsWith("message=stream ")) return [{ type: "wake" }];
  if (isOfMainAgent && rest.startsWith('message="stream error" ')) {
    const quoted = / error\.error\S*?=("(?:[^"\\]|\\.)*")/.exec(rest)?.[1];
    const message = text(parseObject(`{"message":${quoted}}`)?.message).replace(/^AI_\w+: /, "");
    return [retrySometime(errorEvent(message || "a request to the model failed"), now)];
  }
  return level && level !== "ERROR" ? [] : undefined;
}

function readPart({ type, part, error }: Json): AgentEvent[] | undefined {
  switch (text(type)) {
    case "step_start":
      return [{ type: "turn" }];
    case "text":
      return [{ type: "text", text: text(part?.text) }];
    case "tool_use":
      return readToolUse(text(part?.tool), part?.state ?? {});
    case "step_finish":
      return readStepEnd(part ?? {});
    case "error":
      return [errorOf(error ?? {})];
    default:
      return undefined;
  }
}

function readToolUse(name: string, { input, output, error }: Json): AgentEvent[] {
  const detail = toolDetail(input);
  return [
    { type: "tool", name, detail },
    // A subagent has a session of its own, whose steps are not in this stream.
    ...(name === "task" && !error ? [{ type: "uncounted" } as const] : []),
    /rejected permission/.test(text(error))
      ? { type: "denied", what: `${name} ${detail}` }
      : { type: "result", text: text(error) || text(output), failed: text(error) !== "" },
  ];
}

function errorOf({ name, data }: Json): ErrorEvent {
  const known = text(name) === "ProviderAuthError" ? "needs_login" : undefined;
  return errorEvent(text(data?.message) || text(name), number(data?.statusCode), known);
}

/** There is no final event; a step that ends for any reason but a tool call is the last. */
function readStepEnd({ tokens, cost, reason }: Json): AgentEvent[] {
  const usage: AgentEvent = {
    type: "usage",
    tokens: tokensApart(
      tokens?.input,
      sum(tokens?.output, tokens?.reasoning),
      tokens?.cache?.read,
      tokens?.cache?.write,
    ),
    costUsd: number(cost),
  };
  if (text(reason) === "stop") return [usage, { type: "end" }];
  if (text(reason) === "length") return [usage, CUT_OFF, { type: "end" }];
  return [usage];
}
