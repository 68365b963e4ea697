/** The sandbox's part in how a run came out. It must never be the silent cause. */
import type { Reason } from "../model/reasons.ts";
import { failure, type Verdict } from "../run/verdict.ts";

/** Refused like any other host, but with no note: no work depends on them. */
const TELEMETRY =
  /^(ab\.chatgpt\.com|play\.googleapis\.com|statsig\.anthropic\.com|http-intake\.logs\.[\w.]*datadoghq\.com|(.*\.)?sentry\.io|telemetry\.(go\.dev|nextjs\.org|vercel\.com|astro\.build)|mise-versions\.jdx\.dev|data\.charm\.land):/;
export const isTelemetry = (address: string): boolean => TELEMETRY.test(address);

export const blockedNote = (addresses: string[]): string =>
  `the sandbox refused ${addresses.join(", ")}, which sandbox.domains would allow`;

/** The reasons with which a step ends that could not do its work. */
const OF_A_STEP: (Reason | null)[] = [
  "exit",
  "agent_error",
  "no_answer",
  "check",
  "idle",
  "timeout",
  "stalled",
  "out_of_ticks",
];

/** By what the step printed. The first that matches holds. */
const LIKELY_KEYS: [RegExp, string][] = [
  [/read-only file system|EROFS/i, "sandbox.write"],
  [
    /ENOTFOUND|EAI_AGAIN|ECONNREFUSED|could not resolve|name resolution|network is unreachable|connection refused|failed to connect/i,
    "sandbox.domains",
  ],
  [/\.sock(et)?\b/i, "sandbox.unix_sockets"],
  // The tokens in git's config are replaced, unless `read` names the file.
  [/fatal: (Authentication failed|could not read (Username|Password)|unable to access .* 40[13])/, "sandbox.read"],
  [/\bE?401\b|unauthori[sz]ed|not set|unbound variable|environment variable/i, "sandbox.pass_env"],
  [/permission denied|EACCES|not permitted|EPERM/i, "sandbox.write"],
];

export interface Facts {
  blocked: string[];
  /** No `sandbox` key says that the user expects refusals, and no `check` would show that one did harm. */
  isUnwatched: boolean;
  /** Of the last confined step that failed. Undefined when none did. */
  output: string | undefined;
}

export function blame(verdict: Verdict, { blocked, isUnwatched, output }: Facts): { verdict: Verdict; note?: string } {
  const hasFailed = OF_A_STEP.includes(verdict.reason);
  if (
    blocked.length > 0 &&
    isUnwatched &&
    (verdict.outcome === "success" || (hasFailed && verdict.outcome === "failed"))
  ) {
    const keys = "With sandbox = true, or a check, a refusal is only noted; sandbox = false lifts the sandbox";
    return {
      verdict: failure("sandbox", [`${blockedNote(blocked)}. ${keys}`, verdict.message].filter(Boolean).join(". ")),
    };
  }
  if (blocked.length > 0) return { verdict, note: blockedNote(blocked) };
  if (!hasFailed || output === undefined) return { verdict };
  const [, key = "sandbox.read"] = LIKELY_KEYS.find(([pattern]) => pattern.test(output)) ?? [];
  return { verdict, note: `it was confined; if that is the cause, the likeliest key is ${key}` };
}
