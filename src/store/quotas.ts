import type { AgentKind } from "../agents/kinds.ts";
import type { QuotaWindow } from "../model/quota.ts";
import { Queries, selecting } from "./database.ts";

export interface Reading extends QuotaWindow {
  account: string;
  agent: AgentKind;
}

const SELECT = `SELECT ${selecting("account, agent, name, usedPercent, resetsAt, readAt")} FROM quotas`;

/** The latest reading of each window of each account. */
export class Quotas extends Queries {
  /** Newest first. One from a later time than `now` was read by a clock that was wrong. */
  inForce(now: number): Reading[] {
    return this.db.all(`${SELECT} WHERE resets_at > ? AND read_at <= ? ORDER BY read_at DESC`, now, now);
  }

  put(reading: Reading): void {
    this.db.insert("quotas", reading, "REPLACE");
  }

  delete(account: string): void {
    this.db.run("DELETE FROM quotas WHERE account = ?", account);
  }

  deleteExpired(now: number): void {
    this.db.run("DELETE FROM quotas WHERE resets_at <= ?", now);
  }
}
