import { formatDuration } from "../text/duration.ts";
import type { Schedule } from "./schedule.ts";

/** `@every`: a slot each `period` after the anchor. */
export function intervalSchedule(period: number): Schedule {
  const passed = (time: number, anchor: number): number => Math.max(0, Math.floor((time - anchor) / period));
  const next = (after: number, anchor: number): number => anchor + (passed(after, anchor) + 1) * period;
  return {
    next,
    between(after, until, anchor) {
      const count = passed(until, anchor) - passed(after, anchor);
      const first = next(after, anchor);
      return count > 0 ? { count, first, last: first + (count - 1) * period } : null;
    },
    words: () => `every ${period % 1000 ? `${period / 1000}s` : formatDuration(period, 4)}`,
  };
}
