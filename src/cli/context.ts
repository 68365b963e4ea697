import type { Locations } from "../config/locations.ts";
import { isTerminal } from "../platform/terminal.ts";

/** What every verb is given. */
export interface Context {
  locations: Locations;
  json: boolean;
}

export const EXIT = { ok: 0, failure: 1, usage: 2, skipped: 75, timedOut: 124, cancelled: 130 } as const;

/** Whether there is a person at a terminal that a full-screen interface can be drawn on. */
export const hasScreen = (): boolean => isTerminal(1) && isTerminal(0) && process.env.TERM !== "dumb";
