import type { AgentEvent, Json } from "../adapter.ts";
import { CUT_OFF, errorEvent } from "../faults.ts";
import { isTrue, list, number, text, textIn, toolDetail } from "../json.ts";
import { tokensApart } from "../tokens.ts";

export function read(line: Json): AgentEvent[] | undefined {
  switch (text(line.type)) {
    case "session":
      return [{ type: "session", id: text(line.id) }];
    case "turn_start":
      return [{ type: "turn" }];
    case "message_end":
      return readMessage(line.message ?? {});
    case "turn_end":
      return readTurnEnd(line.message ?? {});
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

function readMessage(message: Json): AgentEvent[] {
  if (text(message.role) === "toolResult")
    return [{ type: "result", text: textIn(message.content), failed: isTrue(message.isError) }];
  if (text(message.role) !== "assistant") return [];
  return list(message.content).flatMap((block): AgentEvent[] => {
    if (text(block.type) === "text") return [{ type: "text", text: text(block.text) }];
    if (text(block.type) !== "toolCall") return [];
    return [{ type: "tool", name: text(block.name), detail: toolDetail(block.arguments) }];
  });
}

/** pi exits 0 whatever happened; the last turn's `stopReason` is the verdict. */
function readTurnEnd(message: Json): AgentEvent[] {
  const reason = text(message.stopReason);
  const spent = usageIn(message);
  if (reason === "error" || reason === "aborted") return [...spent, errorEvent(text(message.errorMessage) || reason)];
  return reason === "length" ? [...spent, CUT_OFF] : spent;
}
