import type { AgentEvent, Fault, Tokens } from "../../agents/adapter.ts";
import { isNone, NO_TOKENS, plus } from "../../agents/tokens.ts";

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
  /** Which figure covers the whole session, and so earlier runs too when the session was continued. */
  sessionWide: { usd: boolean; tokens: boolean };
  /** Whether more was spent than these figures hold. */
  hasUncounted: boolean;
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

export function addUsage(tally: Tally, { tokens, model, costUsd }: Extract<AgentEvent, { type: "usage" }>): void {
  const name = model || tally.model;
  const byModel = new Map(Object.entries(tally.tokensByModel ?? {}));
  // Tokens are split by model only while every one of them can be.
  const isSplit = name && (tally.tokensByModel || !tally.tokens) && byModel.size < MOST_MODELS;
  tally.tokensByModel = isSplit ? Object.fromEntries(byModel.set(name, plus(byModel.get(name), tokens))) : null;
  tally.model = name;
  tally.tokens = plus(tally.tokens, tokens);
  tally.turnUsed ||= tokens.output > 0;
  if (costUsd !== undefined) tally.reportedUsd = (tally.reportedUsd ?? 0) + costUsd;
  if (!costUsd && !isNone(tokens)) tally.tokensSinceReported = plus(tally.tokensSinceReported, tokens);
}

export function setTotal(
  tally: Tally,
  { byModel, costUsd, sessionWide }: Extract<AgentEvent, { type: "total" }>,
): void {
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
  tally.sessionWide.usd = sessionWide === "usd";
}
