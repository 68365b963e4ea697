import { Queries } from "./database.ts";

/** One agent's share of the cost of a run in which several agents or models worked. */
export interface CostPart {
  agent: string;
  model: string | null;
  usd: number | null;
  /** Whether the agent also used tokens that have no known price. */
  incomplete: boolean;
}

const KEYS = {
  harness: "harness",
  agent: "iif(part.value IS NULL, agent, part.value ->> 'agent')",
  model: "iif(part.value IS NULL, model, part.value ->> 'model')",
  day: "date(coalesce(ended_at, started_at) / 1000, 'unixepoch', 'localtime')",
};
export type SpendKey = keyof typeof KEYS;

export interface SpendRow {
  key: string | null;
  costUsd: number | null;
  runs: number;
  /** Runs of an agent whose cost is unknown, wholly or in part. */
  unpriced: number;
  accepted: number;
  rejected: number;
}

/** Known cost by local day (`2026-03-08`) and harness, booked as it is learnt. */
export class Spend extends Queries {
  add(day: string, harness: string, usd: number): void {
    const sql = "INSERT INTO spend (day, harness, usd) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET usd = usd + ?3";
    this.db.run(sql, day, harness, usd);
  }

  /** Takes `usd` off the days from `first` on, earliest first, so that a later day loses only what the earlier cannot cover. */
  takeBack(first: string, harness: string, usd: number): void {
    const sql = "SELECT day, usd FROM spend WHERE day >= ? AND harness = ? ORDER BY day";
    let left = usd;
    for (const booked of this.db.all<{ day: string; usd: number }>(sql, first, harness)) {
      const taken = Math.min(left, booked.usd);
      this.add(booked.day, harness, -taken);
      left -= taken;
    }
  }

  /** The cost of one day, of one harness or of all. Null when none is known. */
  of(day: string, harness?: string): number | null {
    return this.between(day, day, harness);
  }

  /** The same from the first day to the last. */
  between(first: string, last: string, harness?: string): number | null {
    const sql = "SELECT sum(usd) FROM spend WHERE day BETWEEN ? AND ? AND harness = coalesce(?, harness)";
    return this.db.value(sql, first, last, harness ?? null) ?? null;
  }

  setParts(run: number, parts: CostPart[]): void {
    this.db.run("UPDATE runs SET cost_parts = ? WHERE id = ?", JSON.stringify(parts), run);
  }

  /** The runs that have ended since then or are under way, dearest first or by day. */
  breakdown(since: number, by: SpendKey, harness?: string): SpendRow[] {
    const usd = "iif(part.value IS NULL, cost_usd, part.value ->> 'usd')";
    const isUnpriced = `(${usd} IS NULL OR iif(part.value IS NULL, cost_incomplete, part.value ->> 'incomplete'))`;
    return this.db.all(
      `SELECT ${KEYS[by]} AS "key", sum(${usd}) AS costUsd, count(DISTINCT runs.id) AS runs,
              count(DISTINCT iif(${isUnpriced} AND prompt_sha256 NOT NULL AND ended_at NOT NULL, runs.id, NULL)) AS unpriced,
              count(DISTINCT iif(review = 'accepted', coalesce(changes.repository || patch_id, runs.id), NULL)) AS accepted,
              count(DISTINCT iif(review = 'rejected', runs.id, NULL)) AS rejected
       FROM runs LEFT JOIN changes ON changes.run = runs.id LEFT JOIN json_each(cost_parts) AS part
       WHERE runs.id IN (SELECT id FROM runs WHERE changed_at >= ?1 UNION SELECT id FROM runs WHERE outcome = 'running')
         AND coalesce(ended_at, ?1) >= ?1 AND started_at NOT NULL AND outcome != 'skipped' AND harness = coalesce(?2, harness)
       GROUP BY 1 ORDER BY ${by === "day" ? "1" : "costUsd DESC, 1"}`,
      since,
      harness ?? null,
    );
  }

  /** How many runs the harness has started on that day. Only its latest day is kept. */
  startsOf(day: string, harness: string): number {
    const sql = "SELECT count FROM starts WHERE day = ? AND harness = ?";
    return this.db.value(sql, day, harness) ?? 0;
  }

  countStart(day: string, harness: string, change: 1 | -1): void {
    const count = this.startsOf(day, harness) + change;
    if (count >= 0) this.db.insert("starts", { harness, day, count }, "REPLACE");
  }

  forgetBefore(day: string): void {
    this.db.run("DELETE FROM spend WHERE day < ?", day);
  }
}
