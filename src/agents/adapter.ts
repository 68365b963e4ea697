import type { Environment } from "../platform/executable.ts";

/** What an agent's own error channel can say went wrong. */
export type Fault = "agent_error" | "needs_login" | "usage_limit" | "truncated" | "max_turns" | "budget" | "no_answer";

/** Input counts cached tokens too, and output counts thinking. */
export interface Tokens {
  input: number;
  output: number;
  /** The parts of `input` that were read from the cache, and written to it. */
  cacheRead?: number;
  cacheWrite?: number;
}

/** What every vendor's stream is turned into. */
export type AgentEvent =
  | { type: "session"; id: string }
  /** The model is asked again. That undoes an earlier `error` or `end`: the CLI has carried on. */
  | { type: "turn" }
  /** A `partial` text continues the one before. */
  | { type: "text"; text: string; partial?: boolean }
  | { type: "tool"; name: string; detail: string }
  | { type: "denied"; what: string }
  /** `tokens` and `costUsd` add to the totals so far; `totalCostUsd` replaces the cost. */
  | { type: "usage"; tokens: Tokens; costUsd?: number; totalCostUsd?: number }
  /** Worth showing, but no verdict: a warning, a retry. */
  | { type: "notice"; text: string }
  | { type: "error"; fault: Fault; message: string; resetsAt?: number }
  /** The final event. Without an `answer`, the last text is the answer. */
  | { type: "end"; answer?: string };

/** What is asked of an agent, the prompt aside. */
export interface Request {
  cwd: string;
  env: Environment;
  model: string | null;
  autoAccept: boolean;
  /** 0 is no cap. */
  maxTurns: number;
  maxCostUsd: number | null;
  extraArgs: string[];
  /** To append to the CLI's own system prompt. `path` is a file that will hold the same text. */
  systemPrompt: { text: string; path: string } | null;
  /** Asks for the CLI's read-only mode, in which it may read anywhere. */
  readOnly: boolean;
  /** For a CLI's own settings. Undefined when the text is not TOML. */
  parseToml(text: string): Json | undefined;
}

export interface Adapter {
  executable: string;
  /** Who enforces `max_turns`: the CLI's flag, Harness by counting, or nobody. */
  turns: "flag" | "counted" | "none";
  /** What the stream tells of spend: dollars as it goes, tokens as it goes and dollars at the end, only tokens, or nothing. */
  spend: "cost" | "cost at the end" | "tokens" | "none";
  /** Whether it has a channel for appending to the system prompt. Those that do also honour `readOnly`. */
  systemPrompt: boolean;
  /** What happens without `auto_accept`, where that would surprise. */
  withoutAutoAccept?: string;
  /** Whether `model` must be `provider/model`. */
  needsProvider?: boolean;
  /** Whether the CLI refuses `auto_accept` as root. */
  refusesRoot?: boolean;
  /** Whether it can continue a session by its id. */
  resumes?: boolean;
  /** Variables that decide which account pays. */
  billingVariables: string[];
  /** What to do about `needs_login`. */
  login: string;

  /** The arguments of a headless run that reads its prompt from stdin, and any variables it needs. */
  invoke(request: Request): { args: string[]; env?: Environment };
  /** What to append to pass the prompt in argv instead; null when the CLI would not take it intact from there. */
  promptArgs(prompt: string, request: Pick<Request, "extraArgs">): string[] | null;

  /** The events in one line of JSON output; undefined when the line is not of this CLI's stream. */
  read?(line: Json): AgentEvent[] | undefined;
  /** What a non-zero exit status itself says. */
  exitFault?(code: number): Fault | undefined;
}

/** Parsed JSON of unknown shape. Any path into it can be followed with `?.`; `json.ts` gets values out. */
export interface Json {
  readonly [key: string]: Json | undefined;
}

/** The keys that a CLI which serves many providers picks up from its environment. */
export const PROVIDER_KEYS = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"];
