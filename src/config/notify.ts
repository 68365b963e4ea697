export const ALERT_EVENTS = [
  "failed",
  "missed",
  "paused",
  "held",
  "budget",
  "stale",
  "recovered",
  "config_error",
  "success",
] as const;
export type AlertEvent = (typeof ALERT_EVENTS)[number];

export const ALERT_FORMATS = ["json", "slack", "discord", "ntfy", "telegram"] as const;

/** Where alerts go. */
export interface Notify {
  command: string[] | null;
  /** Where the command runs. */
  cwd: string;
  url: string | null;
  events: AlertEvent[];
  cooldownMs: number;
  timeoutMs: number;
}
