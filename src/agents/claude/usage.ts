/** claude tells of tokens on each message, and of dollars only in a result. */
import type { AgentEvent, Json, Tokens } from "../adapter.ts";
import { entries, number, sum, text } from "../json.ts";
import { isNone, minus, plus, tokensApart } from "../tokens.ts";

export interface UsageMemo {
  /** What has been counted of the latest messages. There are several, since subagents' messages interleave. */
  messages?: { id: string; model: string; counted: Tokens }[];
  /** What a continued session had used before this process began; null when this claude does not tell. */
  earlier?: { usd: number; byModel: [string, Tokens][] } | null;
  /** The sum of the results' own `usage`. */
  inResults?: Tokens;
}

const MESSAGES_REMEMBERED = 32;

const ofApi = (usage: Json | undefined): Tokens =>
  tokensApart(
    usage?.input_tokens,
    usage?.output_tokens,
    usage?.cache_read_input_tokens,
    usage?.cache_creation_input_tokens,
  );

const ofModels = (table: Json | undefined): [string, Tokens][] =>
  entries(table).map(([model, used]) => [
    model,
    tokensApart(used?.inputTokens, used?.outputTokens, used?.cacheReadInputTokens, used?.cacheCreationInputTokens),
  ]);

const usdOf = (table: Json | undefined): number => sum(...entries(table).map(([, used]) => used?.costUSD));

function less(all: [string, Tokens][], part: [string, Tokens][]): [string, Tokens][] {
  return all.map(([model, used]) => [model, minus(used, new Map(part).get(model))]);
}

/** What is new in a message's usage, which is repeated on each of its blocks and whole only in its last delta. */
export function messageUsage(message: Json | undefined, memo: UsageMemo): AgentEvent[] {
  const { messages = [] } = memo;
  const id = text(message?.id);
  // An older claude's delta does not name its message.
  const known = id || text(message?.model) ? messages.find((each) => id && each.id === id) : messages.at(-1);
  const tokens = minus(ofApi(message?.usage), known?.counted);
  const model = known?.model ?? text(message?.model);
  if (known) known.counted = plus(known.counted, tokens);
  else memo.messages = [...messages, { id, model, counted: tokens }].slice(-MESSAGES_REMEMBERED);
  const hourCache = Math.min(sum(message?.usage?.cache_creation?.ephemeral_1h_input_tokens), tokens.cacheWrite ?? 0);
  const size = { context: (known?.counted ?? tokens).input, hourCache };
  return isNone(tokens) ? [] : [{ type: "usage", tokens, model, size }];
}

/** A result's dollars and `modelUsage` cover the whole session, subagents included. Its `usage` is the main agent's turn. */
export function resultUsage(result: Json, memo: UsageMemo): AgentEvent {
  const { modelUsage: session, model_usage_since_last_result: latest } = result;
  const totalUsd = number(result.total_cost_usd);
  if (memo.earlier === undefined) {
    memo.earlier = latest
      ? { usd: usdOf(session) - usdOf(latest), byModel: less(ofModels(session), ofModels(latest)) }
      : null;
  }
  if (!memo.earlier) {
    memo.inResults = plus(memo.inResults, ofApi(result.usage));
    return { type: "total", byModel: [["", memo.inResults]], costUsd: totalUsd, sessionWide: "usd" };
  }
  const costUsd = totalUsd && Math.max(0, totalUsd - memo.earlier.usd);
  return { type: "total", byModel: less(ofModels(session), memo.earlier.byModel), costUsd };
}
