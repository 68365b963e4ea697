import type { ScheduleSpec } from "../schedule/schedule.ts";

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
export type AlertFormat = (typeof ALERT_FORMATS)[number];

export const ROUTES = ["command", "url"] as const;
export type Route = (typeof ROUTES)[number];

export const routesOf = (notify: Notify): Route[] => ROUTES.filter((route) => notify[route] !== null);

/** Where alerts go. */
export interface Notify {
  command: string[] | null;
  /** Where the command runs. */
  cwd: string;
  /** Both URLs have their variables filled in. */
  url: string | null;
  heartbeatUrl: string | null;
  format: AlertFormat;
  envFiles: string[];
  /** The values in those files. */
  secrets: string[];
  /** Whether a URL is written out in the config, which must then be kept private. */
  hasUrlInConfig: boolean;
  events: AlertEvent[];
  /** When to send the digest. */
  digest: ScheduleSpec | null;
  cooldownMs: number;
  timeoutMs: number;
}
