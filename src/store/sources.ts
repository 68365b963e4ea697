import type { Run } from "../model/run.ts";
import type { Database } from "./database.ts";
import { SELECT } from "./runs.ts";

/** How many delivery ids are remembered for each webhook. */
export const REMEMBERED_DELIVERIES = 50_000;

/** What the sources of events remember, so that nothing fires twice. */
export class Sources {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** The runs that a delivery made. Undefined for one that has not come before. */
  runsOfDelivery(webhook: string, id: string): number[] | undefined {
    const row = this.#db.get<{ runs: string }>("SELECT runs FROM deliveries WHERE webhook = ? AND id = ?", webhook, id);
    return row && JSON.parse(row.runs);
  }

  addDelivery(webhook: string, id: string, receivedAt: number, runs: number[]): void {
    const sql = "SELECT max(number) AS number FROM deliveries WHERE webhook = ?";
    const number = (this.#db.get<{ number: number | null }>(sql, webhook)?.number ?? 0) + 1;
    this.#db.insert("deliveries", { webhook, number, id, receivedAt, runs: JSON.stringify(runs) });
    this.#db.run("DELETE FROM deliveries WHERE webhook = ? AND number <= ?", webhook, number - REMEMBERED_DELIVERIES);
  }

  /** Forgets what came before `time` for any webhook but these. */
  forgetDeliveries(except: string[], time: number): void {
    const sql = "DELETE FROM deliveries WHERE webhook NOT IN (SELECT value FROM json_each(?)) AND received_at < ?";
    this.#db.run(sql, JSON.stringify(except), time);
  }

  /** The glob that each harness was last watching. */
  watches(): Map<string, string> {
    const rows = this.#db.all<{ harness: string; glob: string }>("SELECT harness, glob FROM watches");
    return new Map(rows.map((row) => [row.harness, row.glob]));
  }

  putWatch(harness: string, glob: string): void {
    this.#db.insert("watches", { harness, glob }, "REPLACE");
  }

  forgetWatch(harness: string): void {
    this.#db.run("DELETE FROM watches WHERE harness = ?", harness);
    this.#db.run("DELETE FROM watched_files WHERE harness = ?", harness);
  }

  /** By path, the stamp of each file that the harness owes no run for. */
  stampsOf(harness: string): Map<string, string> {
    const sql = "SELECT path, stamp FROM watched_files WHERE harness = ?";
    return new Map(this.#db.all<{ path: string; stamp: string }>(sql, harness).map((row) => [row.path, row.stamp]));
  }

  /** An undefined stamp forgets the file. */
  putStamp(harness: string, path: string, stamp: string | undefined): void {
    if (stamp !== undefined) this.#db.insert("watched_files", { harness, path, stamp }, "REPLACE");
    else this.#db.run("DELETE FROM watched_files WHERE harness = ? AND path = ?", harness, path);
  }

  /** The last of the harness's runs for this file to have started by `time`. */
  runOfFile(harness: string, path: string, time: number): Run | undefined {
    const tasks = "SELECT id FROM tasks INDEXED BY tasks_by_file WHERE harness = ? AND input ->> '$.event.path' = ?";
    const sql = `${SELECT} WHERE task IN (${tasks}) AND started_at <= ? ORDER BY started_at DESC LIMIT 1`;
    return this.#db.get(sql, harness, path, time);
  }

  /** The record of the last event that the source gave the harness. */
  lastRunOf(harness: string, source: string): Run | undefined {
    const isFired = "EXISTS (SELECT * FROM runs WHERE id = tasks.id AND trigger IN ('after', 'watch', 'webhook'))";
    const sql = `${SELECT} WHERE id = (SELECT id FROM tasks INDEXED BY tasks_by_source
      WHERE input NOT NULL AND harness = ? AND input ->> '$.event.source' = ? AND ${isFired} ORDER BY id DESC LIMIT 1)`;
    return this.#db.get(sql, harness, source);
  }
}
