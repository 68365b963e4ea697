import type { QuotaWindow } from "../model/quota.ts";
import type { AgentEvent } from "./adapter.ts";
import { number } from "./json.ts";

/** A last call may take a window a little past its end. Much more than that is a figure on some other scale. */
const MOST_PERCENT = 150;

/** No CLI documents these figures, so one that is absent or odd gives no event. `resetsAt` is in seconds. */
export function quotaEvents(
  name: QuotaWindow["name"] | undefined,
  percent: number | undefined,
  resetsAt: unknown,
  readAt?: number,
): AgentEvent[] {
  const seconds = number(resetsAt);
  if (!name || !seconds || percent === undefined || percent > MOST_PERCENT) return [];
  const usedPercent = Math.min(Number(percent.toFixed(2)), 100);
  return [{ type: "quota", name, usedPercent, resetsAt: Math.round(seconds * 1000), readAt }];
}
