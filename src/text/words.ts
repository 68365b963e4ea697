/** Numbers and blanks in the sentences that Harness writes. */

/** `1 run`, `2 runs`, `2 branches`. */
export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : /(s|x|ch|sh)$/.test(noun) ? "es" : "s"}`;
}

/** Dollars and cents, with more places only where a real cost would otherwise read as zero. */
export function formatUsd(usd: number): string {
  return `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;
}

/** Fills each `<<name>>` of one of Harness's own texts, in one pass. */
export function fillBlanks(text: string, values: Record<string, string>): string {
  return text.replace(/<<(\w+)>>/g, (whole, name) => values[name] ?? whole);
}

const NAMED = 10;

export const namePaths = (paths: string[]): string =>
  paths.slice(0, NAMED).join(", ") + (paths.length > NAMED ? ` and ${paths.length - NAMED} more` : "");
