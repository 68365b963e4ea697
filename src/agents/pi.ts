import { join } from "node:path";
import { statOf } from "../platform/files.ts";
import { home } from "../platform/paths.ts";
import { type Adapter, type AgentEvent, type Json, PROVIDER_KEYS, type Request } from "./adapter.ts";
import { option } from "./arguments.ts";
import { CUT_OFF, errorEvent } from "./faults.ts";
import { list, number, sum, text, toolDetail } from "./json.ts";

export const pi: Adapter = {
  executable: "pi",
  turns: "counted",
  spend: "cost",
  systemPrompt: true,
  withoutAutoAccept: "pi runs every tool without asking all the same",
  billingVariables: PROVIDER_KEYS,
  login: "pi (then /login)",

  invoke: (request) => ({
    args: [
      ...["-p", "--mode", "json"],
      ...option("--model", request.model),
      ...(request.readOnly ? ["--tools", "read,grep,find,ls"] : []),
      ...systemPromptArgs(request),
      ...request.extraArgs,
    ],
  }),
  // pi has no `--`, takes a leading `@` for a file, and lets a flag it does not know swallow the next argument.
  promptArgs: (prompt, { extraArgs }) => (/^[-@]/.test(prompt) || extraArgs.at(-1)?.startsWith("-") ? null : [prompt]),

  read(line) {
    switch (text(line.type)) {
      case "session":
        return [{ type: "session", id: text(line.id) }];
      case "turn_start":
        return [{ type: "turn" }];
      case "message_end":
        return text(line.message?.role) === "assistant" ? readContent(line.message ?? {}) : [];
      case "turn_end":
        return readTurnEnd(line.message ?? {});
      // Every failed attempt has an `agent_end` of its own; this one was not the last.
      case "auto_retry_start":
        return [{ type: "turn" }, { type: "notice", text: `retrying: ${text(line.errorMessage)}` }];
      case "agent_end":
        return [{ type: "end" }];
      default:
        return undefined;
    }
  },
};

/** The flag may be repeated, but it displaces the APPEND_SYSTEM.md that pi would have found, so that is passed too. */
function systemPromptArgs({ systemPrompt, extraArgs, cwd, env }: Request): string[] {
  if (!systemPrompt) return [];
  const flag = "--append-system-prompt";
  const folders = [join(cwd, ".pi"), env.PI_CODING_AGENT_DIR || join(env.HOME || home(), ".pi/agent")];
  const theirs = extraArgs.includes(flag)
    ? undefined
    : folders.map((folder) => join(folder, "APPEND_SYSTEM.md")).find(statOf);
  return [flag, systemPrompt.text, ...option(flag, theirs)];
}

function readContent(message: Json): AgentEvent[] {
  return list(message.content).flatMap((block): AgentEvent[] => {
    if (text(block.type) === "text") return [{ type: "text", text: text(block.text) }];
    if (text(block.type) !== "toolCall") return [];
    return [{ type: "tool", name: text(block.name), detail: toolDetail(block.arguments) }];
  });
}

/** pi exits 0 whatever happened; the last turn's `stopReason` is the verdict. */
function readTurnEnd({ usage, stopReason, errorMessage }: Json): AgentEvent[] {
  const spent: AgentEvent = {
    type: "usage",
    tokens: { input: sum(usage?.input, usage?.cacheRead, usage?.cacheWrite), output: sum(usage?.output) },
    costUsd: number(usage?.cost?.total),
  };
  const reason = text(stopReason);
  if (reason === "error" || reason === "aborted") return [spent, errorEvent(text(errorMessage) || reason)];
  return reason === "length" ? [spent, CUT_OFF] : [spent];
}
