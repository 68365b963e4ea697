import type { Tokens } from "./adapter.ts";
import { sum } from "./json.ts";

export const NO_TOKENS: Tokens = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

/** From a CLI's figures, where its `input` includes what went through the cache. */
export function tokens(input: unknown, output: unknown, cacheRead?: unknown, cacheWrite?: unknown): Tokens {
  return { input: sum(input), output: sum(output), cacheRead: sum(cacheRead), cacheWrite: sum(cacheWrite) };
}

/** From a CLI's figures, where what went through the cache is counted apart from its `input`. */
export function tokensApart(input: unknown, output: unknown, cacheRead: unknown, cacheWrite: unknown): Tokens {
  return tokens(sum(input, cacheRead, cacheWrite), output, cacheRead, cacheWrite);
}

function combine(a: Tokens, b: Tokens, sign: 1 | -1): Tokens {
  const of = (kind: keyof Tokens): number => Math.max(0, (a[kind] ?? 0) + sign * (b[kind] ?? 0));
  return { input: of("input"), output: of("output"), cacheRead: of("cacheRead"), cacheWrite: of("cacheWrite") };
}

export const plus = (a: Tokens | null | undefined, b: Tokens): Tokens => combine(a ?? NO_TOKENS, b, 1);

/** Never below zero. */
export const minus = (a: Tokens, b: Tokens | undefined): Tokens => combine(a, b ?? NO_TOKENS, -1);

export const isNone = ({ input, output }: Tokens): boolean => input + output === 0;
