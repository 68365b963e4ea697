import { Cron, CronPattern } from "croner";
import { cached } from "../text/cache.ts";
import { HOUR, MINUTE, SECOND } from "../text/duration.ts";
import { cronInWords } from "./cron-words.ts";
import type { Schedule, Slots } from "./schedule.ts";
import { offsetAt } from "./zone.ts";

// Without "no-wildcard", `0,30 1 * * *` fires twice in the repeated hour of autumn. Sloppy ranges admit `5/15`.
const OPTIONS = { mode: "5-or-6-parts", fixedTimeRule: "no-wildcard", sloppyRanges: true } as const;

/** A `Cron` holds 86 kB, so only the latest few are kept. */
const recent = new Map<string, Cron>();
const KEPT = 32;

function calculator(pattern: string, timezone: string | undefined): Cron {
  const key = `${timezone} ${pattern}`;
  if (recent.size >= KEPT && !recent.has(key)) recent.clear();
  return cached(recent, key, () => new Cron(pattern, { ...OPTIONS, timezone }));
}

/** croner as a calculator: it never holds a timer. Its methods throw on a bad pattern. */
export function cronSchedule(pattern: string, timezone: string | undefined): Schedule {
  // Harnesses that share a schedule ask the same question in turn.
  let known: { after: number; next: number | null } | undefined;
  const next = (after: number): number | null => {
    if (!known || after < known.after || after >= (known.next ?? Infinity)) {
      known = { after, next: calculator(pattern, timezone).nextRun(new Date(after))?.getTime() ?? null };
    }
    return known.next;
  };
  let words: string | undefined;

  return {
    next,
    between(after, until) {
      const first = next(after);
      if (first === null || first > until) return null;
      const slots: Slots = { count: 0, first, last: first };
      const blocks = until - first > MINUTE ? blocksOf(pattern) : [];
      for (let slot: number | null = first; slot !== null && slot <= until; slot = next(slots.last)) {
        const start = slot;
        const block = blocks.find((block) => start + block.span <= until && isWhole(block, start, timezone));
        slots.count += block?.count ?? 1;
        slots.last = start + (block?.span ?? 0);
      }
      return slots;
    },
    words() {
      words ??=
        cronInWords(pattern) ??
        calculator(pattern, timezone)
          .describe()
          ?.replace(/^At (?=every)|\.$/g, "") ??
        pattern;
      return words;
    },
  };
}

/** The slots of one hour, or of one minute, in which the pattern fires. They can be counted in one step. */
interface Block {
  length: number;
  /** From the start of the hour or minute to its first slot. */
  lead: number;
  /** From its first slot to its last. */
  span: number;
  count: number;
}

function blocksOf(pattern: string): Block[] {
  const { second, minute } = new CronPattern(pattern, undefined, OPTIONS);
  const blockOf = (flags: number[], inner: Block): Block => ({
    length: inner.length * 60,
    lead: flags.indexOf(1) * inner.length + inner.lead,
    span: (flags.lastIndexOf(1) - flags.indexOf(1)) * inner.length + inner.span,
    count: flags.filter(Boolean).length * inner.count,
  });
  const perMinute = blockOf(second, { length: SECOND, lead: 0, span: 0, count: 1 });
  return [blockOf(minute, perMinute), perMinute].filter((block) => block.count > 1);
}

/** Whether the block begins at `start` and no change of offset comes near it. */
function isWhole(block: Block, start: number, timezone: string | undefined): boolean {
  if ((start + offsetAt(start, timezone)) % block.length !== block.lead) return false;
  const margin = block.length === HOUR ? 2 * HOUR : 0;
  const [from, to] = [start - margin - SECOND, start + block.span + margin];
  return offsetAt(from, timezone) === offsetAt(to, timezone);
}
