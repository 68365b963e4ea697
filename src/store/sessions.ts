import type { Tokens } from "../agents/adapter.ts";
import { Queries } from "./database.ts";

/** What a CLI last reported for a whole session. */
export interface SessionTotals {
  usd: number | null;
  tokens: Tokens | null;
}

/** By session, what has been charged already, so that a run which continues one pays only for the new part. */
export class Sessions extends Queries {
  get(id: string): SessionTotals | undefined {
    const row = this.db.get<{ totals: string }>("SELECT totals FROM sessions WHERE id = ?", id);
    return row && JSON.parse(row.totals);
  }

  put(id: string, totals: SessionTotals, now: number): void {
    this.db.insert("sessions", { id, totals: JSON.stringify(totals), changedAt: now }, "REPLACE");
  }

  forgetBefore(time: number): void {
    this.db.run("DELETE FROM sessions WHERE changed_at < ?", time);
  }
}
