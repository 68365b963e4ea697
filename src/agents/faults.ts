/** What went wrong, from the words of the CLIs and of the APIs behind them. */
import { MINUTE, SECOND } from "../text/duration.ts";
import { type AgentEvent, type ErrorEvent, type Fault, MODEL_IN_USE } from "./adapter.ts";
import { statedReset } from "./reset-time.ts";

const STATUSES = new Map<number | undefined, Fault>([
  [401, "needs_login"],
  [402, "usage_limit"],
  [429, "usage_limit"],
]);

/** `429: {…}`, `could not refresh: 401`, `unexpected status 401`, `(HTTP 503)`, `"code":429`, but not `: 512 tokens`. */
const STATED_STATUS =
  /(?:^|: |\b(?:status|status_?code|code|http|error)[\\"':=( ]+)(40[12]|429|5\d\d)\b(?![.,:]\d| ?(?:tokens|bytes|char|lines|items|[<>/]))/i;

/** The APIs' own codes, which a CLI may quote anywhere in its message. */
const CODES: [Fault, RegExp][] = [
  [
    "usage_limit",
    /(rate|usage)_limit(ed|_error|_exceeded|_reached)|insufficient_quota|quota_exceeded|RESOURCE_EXHAUSTED/,
  ],
  ["usage_limit", /billing_(error|hard_limit_reached|not_active)|usage_not_included|ThrottlingException/],
  ["needs_login", /invalid_(api_key|grant|token)|authentication_error|API_KEY_INVALID|UNAUTHENTICATED/],
  ["needs_login", /token_(expired|invalidated|revoked|reused)|ExpiredTokenException/],
];

/** For a CLI that gives no status: the names of the statuses, the APIs' types of error, and what codex says for a 500. */
const OUTAGE =
  /internal[ _]server[ _]error|bad gateway|service unavailable|gateway time-?out|overloaded|"(api|server)_error"|experiencing high demand|model is at capacity/i;

const isOutage = (status = 0): boolean => status >= 500 && status < 600;

const WORDINGS: [Fault, RegExp][] = [
  ["usage_limit", /(hit|reached) (your|today's) (?!context)([\w'-]+ ){0,3}(limit|allowance)|allowance reached/i],
  ["usage_limit", /(usage|rate|weekly|session|hour)[ _-]?limit|spend(ing)? (limit|cap)|credit cap|too many requests/i],
  ["usage_limit", /(exceeded|exhausted) your .{0,20}(quota|capacity)|quota[ _](has been )?(exceeded|exhausted)/i],
  ["usage_limit", /resource.{1,10}exhausted|insufficient[ _](quota|credits?|balance|funds)|payment required/i],
  ["usage_limit", /(daily|monthly|plan|key) limit|(limit|credits?|balance|allowance) (is |has been )?exhausted/i],
  ["usage_limit", /credit balance|available balance|out of (\w+ ){0,3}(usage|credits|budget)/i],
  ["usage_limit", /(requires|needs|doesn't include) (extra usage|usage credits)|usage allocation has been disabled/i],
  ["needs_login", /unauthori[sz]ed|unauthenticated|authentication[ _](error|failed)|not logged in/i],
  ["needs_login", /(invalid|incorrect|missing|no) (x-)?api[ _-]key|api key (is )?(not valid|missing|(has )?expired)/i],
  ["needs_login", /api key was reported as leaked|invalid_grant|token (has )?(expired|(been )?revoked)/i],
  ["needs_login", /please (run \/login|log ?in)|(log|sign) in again|use \/login|'\/login'|could not be refreshed/i],
  ["needs_login", /no (auth type is selected|authentication information|providers configured)|login expired/i],
  ["needs_login", /credentials (have )?expired|organization has been disabled|account is on hold/i],
  ["needs_login", /to use codex with your chatgpt plan|oauth free tier (has been|was) discontinued/i],
  ["truncated", /max_output_tokens|output token maximum/i],
  ["no_answer", /empty response|no response was returned/i],
];

const ONE_MODEL = /\b(for|on) (this )?model\b|per[ _]model|, model: |switch (to another model|models)/i;

/** Classifies what a CLI said on its error channel. Never give it an answer: a report may quote a limit notice. */
export function faultOf(message: string, httpStatus?: number): Fault {
  const status = httpStatus ?? Number(STATED_STATUS.exec(message)?.[1]);
  if (isOutage(status)) return "outage";
  const among = (table: [Fault, RegExp][]) => table.find(([, pattern]) => pattern.test(message))?.[0];
  const fault = among(CODES) ?? STATUSES.get(status) ?? among(WORDINGS);
  return fault ?? (!status && OUTAGE.test(message) ? "outage" : "agent_error");
}

/** `known` is the fault, where the CLI has a code for it. Only a 5xx outweighs that. */
export function errorEvent(message: string, httpStatus?: number, known?: Fault): ErrorEvent {
  const fault = (isOutage(httpStatus) ? undefined : known) ?? faultOf(message, httpStatus);
  const model = fault === "usage_limit" && ONE_MODEL.test(message) ? MODEL_IN_USE : undefined;
  return { type: "error", fault, message, model };
}

/** What is wrong when a model's last answer ended for this reason. One that ends in a tool call is judged by what follows. */
export function faultOfStop(reason = "stop"): { fault: "truncated" | "agent_error"; message: string } | undefined {
  if (/^(stop|end_turn|stop_sequence|completed|tool[_-](use|calls?))$/i.test(reason)) return undefined;
  return /^(length|max_(output_)?tokens)$/i.test(reason)
    ? { fault: "truncated", message: "the answer was cut off at the model's output limit" }
    : { fault: "agent_error", message: `the model did not finish its answer: ${reason}` };
}

/** A CLI is left to sleep this long before a retry, which covers a limit by the minute. */
const LONGEST_SLEEP = 90 * SECOND;
/** How long it is left to sleep on a limit when nothing says how long that will take. */
const UNEXPLAINED_SLEEP = 20 * SECOND;
const BY_THE_MINUTE = /per[ _-]?min|\b[IO]?[RT]PM\b/i;

/** The CLI will try again after `delayMs`. `at` is when it said so, for a line that may be read out of order. */
export function retryAfter(delayMs: number, error: ErrorEvent, at?: number): AgentEvent {
  if (delayMs <= LONGEST_SLEEP) return { type: "notice", text: `retrying: ${error.message}` };
  const message = `${error.message}; it was to retry in ${Math.round(delayMs / SECOND)}s`;
  return { type: "sleep", error: { ...error, message, resetsAt: at && at + delayMs }, patienceMs: SECOND };
}

/** The CLI will try again, and does not say when. It must say that it has woken. */
export function retrySometime(error: ErrorEvent, now: number): AgentEvent {
  if (error.fault !== "usage_limit") return { type: "sleep", error, patienceMs: LONGEST_SLEEP };
  const waitMs = (statedReset(error.message, now) ?? now + (BY_THE_MINUTE.test(error.message) ? MINUTE : 0)) - now;
  return {
    type: "sleep",
    error,
    patienceMs: waitMs > LONGEST_SLEEP ? SECOND : Math.max(0, waitMs) + UNEXPLAINED_SLEEP,
  };
}
