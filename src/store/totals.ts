import type { Run } from "../model/run.ts";
import { HOUR, MINUTE, SECOND } from "../text/duration.ts";
import { Queries } from "./database.ts";

/** The bounds by which late starts are counted. Stored counts go by them, so they cannot change. */
export const DELAY_BOUNDS_MS = [10, 100, SECOND, 10 * SECOND, MINUTE, 10 * MINUTE, HOUR];

export interface RunTotal extends Pick<Run, "harness" | "outcome"> {
  count: number;
  costUsd: number;
}

export interface SlotDelays {
  upToMs: number;
  count: number;
  sumMs: number;
}

/** Sums that only ever rise, whichever process did the work and whatever history is forgotten. */
export class Totals extends Queries {
  /** A record that did not run counts once for each slot that it stands for. */
  addEnded({ harness, outcome, count, costUsd }: Run): void {
    this.db.run(
      `INSERT INTO run_totals (harness, outcome, count, cost_usd) VALUES (?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET count = count + ?3, cost_usd = cost_usd + ?4`,
      harness,
      outcome,
      outcome === "skipped" || outcome === "missed" ? count : 1,
      Math.max(0, costUsd ?? 0),
    );
  }

  ended(): RunTotal[] {
    return this.db.all("SELECT harness, outcome, count, cost_usd AS costUsd FROM run_totals");
  }

  addSlotDelay(ms: number): void {
    this.db.run(
      `INSERT INTO slot_delays (up_to_ms, count, sum_ms) VALUES (?, 1, ?)
        ON CONFLICT DO UPDATE SET count = count + 1, sum_ms = sum_ms + ?2`,
      DELAY_BOUNDS_MS.find((bound) => ms <= bound) ?? Number.MAX_SAFE_INTEGER,
      Math.max(0, Math.round(ms)),
    );
  }

  slotDelays(): SlotDelays[] {
    return this.db.all("SELECT up_to_ms AS upToMs, count, sum_ms AS sumMs FROM slot_delays");
  }
}
