import type { AgentEvent, Json } from "../adapter.ts";
import { errorEvent } from "../faults.ts";
import { isTrue, list, number, text, textIn, toolDetail } from "../json.ts";
import { tokensApart } from "../tokens.ts";

export interface Memo {
  /** Whether the turn's usage has been counted. It comes with the message, and again once the tools have run. */
  counted?: boolean;
}

export function read(line: Json, memo: Memo): AgentEvent[] | undefined {
  switch (text(line.type)) {
    case "session":
      return [{ type: "session", id: text(line.id) }];
    case "turn_start":
      return [{ type: "turn" }];
    case "message_end":
      return readMessage(line.message ?? {}, memo);
    case "turn_end": {
      const usage = memo.counted ? [] : usageIn(line.message ?? {});
      memo.counted = false;
      return [...usage, ...readTurnEnd(line.message ?? {})];
    }
    // Every failed attempt has an `agent_end` of its own; this one was not the last.
    case "auto_retry_start":
      return [{ type: "turn" }, { type: "notice", text: `retrying: ${text(line.errorMessage)}` }];
    // A full context also ends in `agent_end`, and pi goes on once it has made room.
    case "compaction_start":
      return [{ type: "pending", kind: "compaction", what: "a summary of its context" }];
    case "compaction_end":
      return [{ type: "pending", kind: "compaction", what: null }, ...usageIn(line.result ?? {})];
    case "agent_end":
      return [{ type: "end" }];
    default:
      return undefined;
  }
}

function usageIn({ usage, model }: Json): AgentEvent[] {
  if (!usage) return [];
  const tokens = tokensApart(usage.input, usage.output, usage.cacheRead, usage.cacheWrite);
  return [{ type: "usage", tokens, model: text(model), costUsd: number(usage.cost?.total) }];
}

function readMessage(message: Json, memo: Memo): AgentEvent[] {
  if (text(message.role) === "toolResult")
    return [{ type: "result", text: textIn(message.content), failed: isTrue(message.isError) }];
  if (text(message.role) !== "assistant") return [];
  const content = list(message.content).flatMap((block): AgentEvent[] => {
    if (text(block.type) === "text") return [{ type: "text", text: text(block.text) }];
    if (text(block.type) !== "toolCall") return [];
    return [{ type: "tool", name: text(block.name), detail: toolDetail(block.arguments) }];
  });
  memo.counted = message.usage !== undefined;
  return [...content, ...usageIn(message)];
}

/** pi exits 0 whatever happened; the last turn's `stopReason` is the verdict. */
function readTurnEnd({ stopReason, errorMessage }: Json): AgentEvent[] {
  const reason = text(stopReason);
  if (reason === "error" || reason === "aborted") return [errorEvent(text(errorMessage) || reason)];
  return [{ type: "stop", reason: reason === "toolUse" ? "tool_use" : reason }];
}
