import { Queries, selecting } from "./database.ts";

/** An account's usage limit. The row outlasts `until`, to count strikes, and goes with the next success. */
export interface Hold {
  account: string;
  /** The harness that ran into it. */
  harness: string;
  adapter: string;
  message: string;
  struckAt: number;
  until: number;
  /** How many times in a row the limit has been met. */
  strikes: number;
  alertedAt: number;
}

const SELECT = `SELECT ${selecting("account, harness, adapter, message, struckAt, until, strikes, alertedAt")} FROM holds`;

export class Holds extends Queries {
  all(): Hold[] {
    return this.db.all(SELECT);
  }

  put(hold: Hold): void {
    this.db.insert("holds", hold, "REPLACE");
  }

  delete(account: string): void {
    this.db.run("DELETE FROM holds WHERE account = ?", account);
  }
}
