import type { AgentEvent, Fault, Tokens } from "../../agents/adapter.ts";
import { isNone, NO_TOKENS, plus } from "../../agents/tokens.ts";
import type { QuotaWindow } from "../../model/quota.ts";
import type { Pricer } from "./prices.ts";

const MOST_MODELS = 16;

/** What an agent said went wrong. All but the message is read from its words before they are masked. */
export interface Complaint {
  fault: Fault;
  message: string;
  resetsAt?: number;
  /** With a usage limit on one model alone: a lower-case part of its name, such as `opus`, or `MODEL_IN_USE`. */
  model?: string;
}

/** All that a process's output has shown so far: bounded, masked, and plain enough to keep as JSON. */
export interface Tally {
  /** Whether any line was an event that the adapter knows. */
  structured: boolean;
  sessionId: string | null;
  /** The agent's last whole message. */
  answer: string;
  /** A message that is still arriving in parts. */
  draft: string;
  /** The start of an answer whose rest is still to come. */
  firstPart?: string;
  /** Whether the model has said nothing since its last tool call. */
  isSilent?: boolean;
  /** Why the model's latest answer ended, where the CLI tells. */
  stopReason?: string;
  /** The servers of `mcp_config`, and one of them that has not started. */
  servers?: string[];
  deadServer?: string;
  turns: number;
  /** Whether the model has done anything since the last turn began. */
  turnUsed: boolean;
  usedTools: boolean;
  /** The model that the stream says is answering. */
  model: string | null;
  /** The best figure so far: a running sum, until the CLI gives its own total. */
  tokens: Tokens | null;
  /** The same tokens by model, where the stream tells models apart. */
  tokensByModel: Record<string, Tokens> | null;
  /** Dollars that the CLI itself has reported, and how many of `tokens` have been used since that figure. */
  reportedUsd: number | null;
  tokensSinceReported: Tokens | null;
  /** What the calls since then have cost above the ordinary rates. */
  premiumUsd?: number;
  /** Whether the figures come from the CLI's log of its calls. */
  hasCalls?: boolean;
  /** Which figure covers the whole session, and so earlier runs too when the session was continued. */
  sessionWide: { usd: boolean; tokens: boolean };
  /** Whether more was spent than these figures hold. */
  hasUncounted: boolean;
  /** The latest reading of each window, until the store has it. */
  quota?: QuotaWindow[];
  /** The process's own `TZ`, in which it states times of day. */
  timezone: string | null;
  denied: string[];
  error: Complaint | null;
  /** What the last lines of stderr would mean, should the agent exit non-zero with no other word. */
  lastComplaint: Omit<Complaint, "message"> | null;
  /** The error that it is sleeping off, and how long it may. */
  sleep: { error: Complaint; patienceMs: number } | null;
  /** Work that it will wait for before it exits, by kind. */
  pending: Record<string, string>;
  /** What was pending when it last ended its turn, until it begins another. */
  awaited: string | null;
  /** Whether the final event has come. */
  ended: boolean;
  /** The two ends of the stdout that was not events, and the end of stderr. */
  stdout: string;
  stderr: string;
  /** What the adapter remembers between lines. */
  memo: object;
}

export const emptyTally = (): Tally => ({
  structured: false,
  sessionId: null,
  answer: "",
  draft: "",
  turns: 0,
  turnUsed: true,
  usedTools: false,
  model: null,
  tokens: null,
  tokensByModel: null,
  reportedUsd: null,
  tokensSinceReported: null,
  sessionWide: { usd: false, tokens: false },
  hasUncounted: false,
  timezone: null,
  denied: [],
  error: null,
  lastComplaint: null,
  sleep: null,
  pending: {},
  awaited: null,
  ended: false,
  stdout: "",
  stderr: "",
  memo: {},
});

export const answerOf = (tally: Tally): string => (tally.structured ? tally.answer : tally.stdout).trim();

type Event<Type> = Extract<AgentEvent, { type: Type }>;

export function addSpend(tally: Tally, event: Event<"usage" | "call" | "total">, price?: Pricer): void {
  if (event.type === "call") {
    const { tokens, tokensByModel, tokensSinceReported, sessionWide } = emptyTally();
    if (!tally.hasCalls) Object.assign(tally, { tokens, tokensByModel, tokensSinceReported, sessionWide });
    tally.hasCalls = true;
    addUsage(tally, { ...event, type: "usage", size: { context: event.tokens.input } }, price);
  } else if (tally.hasCalls) return;
  else if (event.type === "usage") addUsage(tally, event, price);
  else setTotal(tally, event);
}

function addUsage(tally: Tally, { tokens, model, costUsd, size }: Event<"usage">, price?: Pricer): void {
  const name = model || tally.model;
  const premiumUsd = size && (price?.(tokens, name, size) ?? 0) - (price?.(tokens, name) ?? 0);
  if (premiumUsd) tally.premiumUsd = (tally.premiumUsd ?? 0) + premiumUsd;
  const byModel = new Map(Object.entries(tally.tokensByModel ?? {}));
  // Tokens are split by model only while every one of them can be.
  const isSplit = name && (tally.tokensByModel || !tally.tokens) && byModel.size < MOST_MODELS;
  tally.tokensByModel = isSplit ? Object.fromEntries(byModel.set(name, plus(byModel.get(name), tokens))) : null;
  tally.model = name;
  tally.tokens = plus(tally.tokens, tokens);
  if (costUsd !== undefined) tally.reportedUsd = (tally.reportedUsd ?? 0) + costUsd;
  if (!costUsd && !isNone(tokens)) tally.tokensSinceReported = plus(tally.tokensSinceReported, tokens);
}

function setTotal(tally: Tally, { byModel, costUsd, sessionWide }: Event<"total">): void {
  const used = byModel.filter(([, tokens]) => !isNone(tokens));
  // A CLI that fails may report zeros, whatever it has used.
  if (used.length > 0 || !tally.tokens) {
    const isSplit = used.length > 0 && used.length <= MOST_MODELS && used.every(([model]) => model !== "");
    tally.tokens = used.reduce((sum, [, tokens]) => plus(sum, tokens), NO_TOKENS);
    tally.tokensByModel = isSplit ? Object.fromEntries(used) : null;
    tally.model ??= used[0]?.[0] || null;
    tally.sessionWide.tokens = sessionWide === "tokens";
  }
  if (costUsd === undefined || (costUsd === 0 && tally.reportedUsd)) return;
  tally.reportedUsd = costUsd;
  tally.tokensSinceReported = null;
  tally.premiumUsd = 0;
  tally.sessionWide.usd = sessionWide === "usd";
}
