import type { HarnessEdit } from "../../config/edit/harness.ts";
import type { Locations } from "../../config/locations.ts";
import { isTerminal } from "../../platform/terminal.ts";
import { UsageError } from "../../text/errors.ts";

/** The full-screen interface. It calls the verbs' functions, so the verbs are handed it and do not import it. */
export interface Screens {
  openDashboard(locations: Locations): Promise<void>;
  /** Resolves with the harness's name if it was saved. */
  openForm(edit: HarnessEdit): Promise<string | undefined>;
}

/** What every verb is given. */
export interface Context {
  locations: Locations;
  json: boolean;
  loadScreens(): Promise<Screens>;
}

export const EXIT = { ok: 0, failure: 1, usage: 2, skipped: 75, timedOut: 124, cancelled: 130 } as const;

/** Whether there is a person at a terminal that a full-screen interface can be drawn on. */
export const hasScreen = (): boolean => isTerminal(1) && isTerminal(0) && process.env.TERM !== "dumb";

export interface AllOption {
  all?: boolean;
}

/** For verbs that take `NAME` or `--all`, and not both. Undefined is all. */
export function targetOf(name: string | undefined, { all = false }: AllOption): string | undefined {
  if (all === (name !== undefined)) throw new UsageError("give a harness's name, or --all");
  return name;
}
