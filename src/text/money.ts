/** Dollars and cents, with more places only where a real cost would otherwise read as zero. */
export function formatUsd(usd: number): string {
  return `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;
}
