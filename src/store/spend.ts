import type { Database } from "./database.ts";

/** Known cost by local day (`2026-03-08`) and harness, booked as it is learnt. */
export class Spend {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  add(day: string, harness: string, usd: number): void {
    this.#db.run(
      "INSERT INTO spend (day, harness, usd) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET usd = usd + excluded.usd",
      day,
      harness,
      usd,
    );
  }

  /** Null when no cost is known for that day. */
  of(day: string, harness: string): number | null {
    return (
      this.#db.get<{ usd: number }>("SELECT usd FROM spend WHERE day = ? AND harness = ?", day, harness)?.usd ?? null
    );
  }

  total(day: string): number | null {
    return this.#db.get<{ usd: number | null }>("SELECT sum(usd) AS usd FROM spend WHERE day = ?", day)?.usd ?? null;
  }

  /** From the first day to the last, of one harness or of all. */
  between(first: string, last: string, harness?: string): number | null {
    const sql = "SELECT sum(usd) AS usd FROM spend WHERE day BETWEEN ? AND ? AND harness = coalesce(?, harness)";
    return this.#db.get<{ usd: number | null }>(sql, first, last, harness ?? null)?.usd ?? null;
  }

  forgetBefore(day: string): void {
    this.#db.run("DELETE FROM spend WHERE day < ?", day);
  }
}
