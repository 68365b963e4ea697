import type { Locations } from "../config/locations.ts";

/** What every verb is given. */
export interface Context {
  locations: Locations;
  json: boolean;
}

export const EXIT = { ok: 0, failure: 1, usage: 2, skipped: 75, timedOut: 124, cancelled: 130 } as const;
