import { Queries, selecting } from "./database.ts";

/** How a harness has been doing. */
export interface Standing {
  /** Failed firings in a row. */
  failures: number;
  /** Only a pause for failures ends without `resume`. */
  paused: "manual" | "failures" | "own_files" | null;
  /** When it was paused, or last let a firing through. */
  pausedAt: number | null;
  /** Whether the harness's last alert was of a failure, so that its next success raises `recovered`. */
  failing: 0 | 1;
}

const FRESH: Standing = { failures: 0, paused: null, pausedAt: null, failing: 0 };
const SELECT = `SELECT ${selecting("failures, paused, pausedAt")}, ailing AS failing FROM standings WHERE harness = ?`;

export class Standings extends Queries {
  get(harness: string): Standing {
    return this.db.get(SELECT, harness) ?? FRESH;
  }

  update(harness: string, patch: Partial<Standing>): void {
    const before = this.get(harness);
    if (Object.entries(patch).every(([field, value]) => before[field as keyof Standing] === value)) return;
    const { failing, ...rest } = { ...before, ...patch };
    this.db.insert("standings", { harness, ...rest, ailing: failing }, "REPLACE");
  }

  names(): string[] {
    return this.db.column("SELECT harness FROM standings");
  }

  forget(harness: string): void {
    this.db.run("DELETE FROM standings WHERE harness = ?", harness);
  }
}
