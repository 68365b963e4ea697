export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const WEEK = 7 * DAY;

const UNITS = { w: WEEK, d: DAY, h: HOUR, m: MINUTE, s: SECOND, ms: 1 } as const;
/** The lookbehind keeps a long run of digits from being tried again at each digit. */
const PART = /(?<!\d)(\d+(?:\.\d+)?)(ms|w|d|h|m|s)/g;
const LONGEST = 100 * 366 * DAY;

/** Milliseconds in `90s`, `1h30m`, `2d`, `1w` or a whole number of seconds; undefined for anything else. */
export function parseDuration(text: string): number | undefined {
  const compact = text
    .trim()
    .replace(/^\d+$/, "$&s")
    .replace(/(?<=[a-z]) +/g, "");
  if (compact === "" || compact.replace(PART, "") !== "") return undefined;
  let total = 0;
  for (const [, amount, unit] of compact.matchAll(PART)) total += Number(amount) * UNITS[unit as keyof typeof UNITS];
  return total <= LONGEST ? Math.round(total) : undefined;
}

/** `1h30m`: the largest units up to days, at most `parts` of them, rounded down. */
export function formatDuration(ms: number, parts = 2): string {
  if (ms < SECOND) return `${Math.max(0, Math.round(ms))}ms`;
  const units = Object.entries(UNITS).filter(([, size]) => size <= Math.min(ms, DAY) && size >= SECOND);
  let rest = ms;
  let text = "";
  for (const [unit, size] of units.slice(0, parts)) {
    if (rest >= size) text += `${Math.floor(rest / size)}${unit}`;
    rest %= size;
  }
  return text;
}

/** `first`, doubled `times` times, and never over `ceiling`. */
export function doubled(first: number, times: number, ceiling: number): number {
  return Math.min(first * 2 ** Math.min(times, 64), ceiling);
}
