import type { QuotaWindow } from "../model/quota.ts";
import type { Environment } from "../platform/executable.ts";

/** What an agent's own error channel can say went wrong. An `outage` is the provider's, and ends a run as `agent_error`. */
export type Fault =
  "agent_error" | "outage" | "needs_login" | "usage_limit" | "truncated" | "max_turns" | "budget" | "no_answer";

/** Input counts cached tokens too, and output counts thinking. */
export interface Tokens {
  input: number;
  output: number;
  /** The parts of `input` that were read from the cache, and written to it. */
  cacheRead?: number;
  cacheWrite?: number;
}

/** What makes a call dearer: the length of its whole input, and how many of these tokens were cached for an hour. */
export interface CallSize {
  context: number;
  hourCache?: number;
}

export interface ErrorEvent {
  type: "error";
  fault: Fault;
  message: string;
  resetsAt?: number;
  /** With a usage limit on one model alone: a lower-case part of its name, or `MODEL_IN_USE`. */
  model?: string;
}

export const MODEL_IN_USE = "";

/** What every vendor's stream is turned into. */
export type AgentEvent =
  | { type: "session"; id: string }
  /** The model is asked again. That undoes an earlier `error`, `sleep` or `end`: the CLI has carried on. */
  | { type: "turn" }
  /** A `partial` text continues the one before. A whole one takes the place of the parts that led up to it. */
  | { type: "text"; text: string; partial?: boolean }
  /** The model has met its output limit, and its next text is the rest of the last. */
  | { type: "continued" }
  /** Why the main agent's latest answer ended, in the CLI's own word. */
  | { type: "stop"; reason: string }
  /** An MCP server has not started. */
  | { type: "dead server"; name: string }
  | { type: "tool"; name: string; detail: string }
  /** What a tool gave back. */
  | { type: "result"; text: string; failed: boolean }
  | { type: "denied"; what: string }
  /** Adds to what has been used so far. */
  | { type: "usage"; tokens: Tokens; model?: string; costUsd?: number; size?: CallSize }
  /** One call to the model, from the CLI's log. The log has every call, so it displaces all `usage` and `total`. */
  | { type: "call"; tokens: Tokens; model: string }
  /** The CLI's own account, which replaces all `usage` so far. `sessionWide` names a figure that covers earlier runs. */
  | { type: "total"; byModel: [model: string, Tokens][]; costUsd?: number; sessionWide?: "usd" | "tokens" }
  /** Something has been spent that the stream will never tell of. */
  | { type: "uncounted" }
  /** What a subscription has used of one window. `readAt` is left out when that was just now. */
  | ({ type: "quota"; readAt?: number } & Omit<QuotaWindow, "readAt">)
  /** Worth showing, but no verdict: a warning, a retry. */
  | { type: "notice"; text: string }
  | ErrorEvent
  /** The CLI sleeps before it tries again. If it is silent for `patienceMs`, the run ends with that error. */
  | { type: "sleep"; error: ErrorEvent; patienceMs: number }
  | { type: "wake" }
  /** Work that the CLI will wait for before it exits, or null when there is no more of that kind. */
  | { type: "pending"; kind: string; what: string | null }
  /** The final event, unless work is pending. Without an `answer`, the last text is the answer. */
  | { type: "end"; answer?: string };

/** What is asked of an agent, the prompt aside. */
export interface Request {
  executable: string;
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
  /** The only tools that it gets, which then need no approval. Null leaves it to the CLI. */
  allowedTools: string[] | null;
  /** The path of a file of the only MCP servers that it gets. */
  mcpConfig: string | null;
  /** Whether it runs in Harness's sandbox, within which no other can start. */
  sandboxed?: boolean;
  /** The id of a session to continue. */
  resume?: string;
  /** A private folder, for any file that the CLI must be given. */
  folder: string;
  /** An empty folder that the CLI can write wherever it runs. The files in its `logs` folder go to `readSide`. */
  sideFolder: string;
  /** For a CLI's own settings. Undefined when the text is not TOML. */
  parseToml(text: string): Json | undefined;
}

/** How to start a CLI. `env` goes on top of the request's own, and `files` are texts by path, to be written first. */
export interface Launch {
  args: string[];
  env?: Environment;
  files?: Record<string, string>;
}

/** `Memo` is what a reader remembers between lines. It starts empty and is stored as JSON, so it holds no agent's text. */
export interface Adapter<Memo extends object = object> {
  executable: string;
  /** Who enforces `max_turns`: the CLI's flag, Harness by counting, or nobody. */
  turns: "flag" | "counted" | "none";
  /** What it tells of spend: dollars as it goes, tokens as it goes and dollars at the end, or only tokens. */
  spend: "cost" | "cost at the end" | "tokens";
  /** Whose models it uses unless told otherwise, as the table of prices names them. */
  vendor?: string;
  /** Whether it has a channel for appending to the system prompt. Those that do also honour `readOnly`. */
  systemPrompt: boolean;
  /** What happens without `auto_accept`, where that would surprise. */
  withoutAutoAccept?: string;
  /** Whether `model` must be `provider/model`. */
  needsProvider?: boolean;
  /** Whether the CLI refuses `auto_accept` as root. */
  refusesRoot?: boolean;
  /** The keys that narrow access, of which it can honour these. */
  honours: ("allowed_tools" | "mcp_config")[];
  /** Present when it can continue a session: the arguments by which a user may ask for that, and how it says it has none. */
  resumes?: {
    args: string[];
    missing: RegExp;
    /** The arguments that open the session for a person at a terminal. */
    byHand(id: string): string[];
  };
  /** Variables that decide which account pays. */
  billingVariables: string[];
  /** What to do about `needs_login`. */
  login: string;

  /** A headless run that reads its prompt from stdin. */
  invoke(request: Request): Launch;
  /** What to append to pass the prompt in argv instead; null when the CLI would not take it intact from there. */
  promptArgs(prompt: string, request: Pick<Request, "extraArgs">): string[] | null;

  /** The events in one line of JSON output; undefined when the line is not of this CLI's stream. */
  read?(line: Json, memo: Memo): AgentEvent[] | undefined;
  /** The events in one line of stderr; undefined when it is not of the log that `invoke` turned on. */
  readLog?(line: string, now: number): AgentEvent[] | undefined;
  /** For a CLI whose side file is that of its session: the folder of all sessions, and one's file below such a folder. */
  sessionFile?: { folder(env: Environment): string; find(folder: string, id: string): string | undefined };
  /** The events in one record of its side files. These may come before or after the stream's own of the same moment. */
  readSide?(record: Json, memo: Memo): AgentEvent[];
  /** What a non-zero exit status itself says. */
  exitFault?(code: number): Fault | undefined;
}

/** Parsed JSON of unknown shape. Any path into it can be followed with `?.`; `json.ts` gets values out. */
export interface Json {
  readonly [key: string]: Json | undefined;
}

/** The keys that a CLI which serves many providers picks up from its environment. */
export const PROVIDER_KEYS = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"];
