import type { AgentEvent, ErrorEvent, Json } from "../adapter.ts";
import { errorEvent, retrySometime } from "../faults.ts";
import { number, parseObject, sum, text, toolDetail } from "../json.ts";
import { tokensApart } from "../tokens.ts";

export function read(line: Json): AgentEvent[] | undefined {
  const events = readPart(line);
  return events && [{ type: "session", id: text(line.sessionID) }, ...events];
}

/** With no login for a provider, it finds none of that provider's models, and suggests the one that was asked for. */
const KNOWN_MODEL = /Model not found: [^/]+\/(\S+)\. Did you mean: (\S+, )*\1(,|\?)/;

/** Its events say nothing of a request that it will retry, however long it sleeps first. Its log tells of each attempt. */
export function readLog(line: string, now: number): AgentEvent[] | undefined {
  const [, level, rest = ""] = /^timestamp=\S+ level=(\w+) run=\S+ (.*)/.exec(line) ?? [];
  // Calls for a title and a subagent's calls may fail while the main agent works on.
  const isOfMainAgent = / small=false agent=\S+ mode=(?!subagent)/.test(rest);
  if (isOfMainAgent && rest.startsWith("message=stream ")) return [{ type: "wake" }];
  if (isOfMainAgent && rest.startsWith('message="stream error" ')) {
    const message = errorIn(rest).replace(/^AI_\w+: /, "");
    return [retrySometime(errorEvent(message || "a request to the model failed"), now)];
  }
  const [, name] = /^message="server unavailable" key=(\S+)/.exec(rest) ?? [];
  if (name) return [{ type: "dead server", name }];
  const cause = rest.startsWith("message=failed ref=") && errorIn(rest);
  if (cause) return [errorEvent(cause, undefined, KNOWN_MODEL.test(cause) ? "needs_login" : undefined)];
  return level && level !== "ERROR" ? [] : undefined;
}

function errorIn(fields: string): string {
  const quoted = / error(?:\.error\S*?)?=("(?:[^"\\]|\\.)*")/.exec(fields)?.[1];
  return text(parseObject(`{"message":${quoted}}`)?.message);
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
  // This one only points at the log, whose line says more.
  if (data?.ref) return errorEvent("");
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
  if (text(reason) === "tool-calls") return [usage];
  // It has the model go on after a stream that broke off.
  if (text(reason) === "unknown") return [usage, { type: "continued" }];
  return [usage, { type: "stop", reason: text(reason) }, { type: "end" }];
}
