import type { Database } from "./database.ts";

export interface UnsentAlert {
  id: number;
  /** The process that is delivering it. */
  owner: string;
  payload: string;
}

/** When each kind of alert last went out, and the alerts that have yet to. */
export class Alerts {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  lastSent(harness: string, topic: string): number | undefined {
    const sql = "SELECT sent_at AS time FROM cooldowns WHERE harness = ? AND topic = ?";
    return this.#db.get<{ time: number }>(sql, harness, topic)?.time;
  }

  markSent(harness: string, topic: string, time: number): void {
    this.#db.insert("cooldowns", { harness, topic, sentAt: time }, "REPLACE");
  }

  endCooldowns(harness: string): void {
    this.#db.run("DELETE FROM cooldowns WHERE harness = ?", harness);
  }

  post(owner: string, payload: string): number {
    return this.#db.insert("outbox", { owner, payload });
  }

  outbox(): UnsentAlert[] {
    return this.#db.all("SELECT * FROM outbox ORDER BY id");
  }

  handOver(id: number, owner: string): void {
    this.#db.run("UPDATE outbox SET owner = ? WHERE id = ?", owner, id);
  }

  remove(id: number): void {
    this.#db.run("DELETE FROM outbox WHERE id = ?", id);
  }
}
