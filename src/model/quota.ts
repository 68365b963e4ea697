import { HOUR, WEEK } from "../text/duration.ts";

/** The periods in which a subscription counts its use, and how long each is. */
export const WINDOW_LENGTHS = { five_hours: 5 * HOUR, week: WEEK };

/** How much of one period a subscription had used, as its CLI said at `readAt`. */
export interface QuotaWindow {
  name: keyof typeof WINDOW_LENGTHS;
  usedPercent: number;
  resetsAt: number;
  readAt: number;
}
