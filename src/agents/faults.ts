import type { AgentEvent, Fault } from "./adapter.ts";

const WORDINGS: [Fault, RegExp][] = [
  [
    "usage_limit",
    /hit your (\w+ )?limit|(usage|rate|weekly|session|hour)[ _]limit|(exceeded|exhausted) your .{0,20}(quota|capacity)|quota exceeded|insufficient_quota|credit balance|out of extra usage|resource.{1,10}exhausted|too many requests|(^|status:? )429\b/i,
  ],
  [
    "needs_login",
    /unauthori[sz]ed|unauthenticated|authentication[ _](error|failed)|(invalid|incorrect|missing|no) (x-)?api[ _-]key|api key not valid|not logged in|please (run \/login|log ?in)|(log|sign) in again|token (has )?(expired|been revoked)|(^|status:? )401\b/i,
  ],
  ["truncated", /max_output_tokens|output token maximum/i],
];

/** Classifies what a CLI said on its error channel. Never give it an answer: a report may quote a limit notice. */
export function faultOf(message: string, httpStatus?: number): Fault {
  if (httpStatus === 401) return "needs_login";
  if (httpStatus === 402 || httpStatus === 429) return "usage_limit";
  return WORDINGS.find(([, wording]) => wording.test(message))?.[0] ?? "agent_error";
}

export function errorEvent(message: string, httpStatus?: number): AgentEvent {
  return { type: "error", fault: faultOf(message, httpStatus), message };
}

export const CUT_OFF: AgentEvent = {
  type: "error",
  fault: "truncated",
  message: "the answer was cut off at the model's output limit",
};
