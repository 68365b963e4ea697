import type { Run } from "../model/run.ts";
import { DAY } from "../text/duration.ts";
import { Queries, selecting } from "./database.ts";
import { SELECT } from "./runs.ts";

/** How many delivery ids are remembered for each webhook. */
export const REMEMBERED_DELIVERIES = 50_000;

export interface StoredWatch {
  harness: string;
  glob: string;
  /** What told its folder from any other at the last scan. */
  folder: string;
  beganAt: number;
  /** When it left the config. */
  leftAt: number | null;
}

/** A file as it was when it was last accounted for. */
interface WatchedFile {
  stamp: string;
  /** Of the contents that it last fired with. */
  sha256?: string | null;
  goneAt?: number | null;
}

/** The events that a webhook turned away for one reason. `events` has those that were noted by name, oldest first. */
type Refusals = { webhook: string; status: number; reason: string; count: number; events: string[] };

/** What the sources of events remember, so that nothing fires twice. */
export class Sources extends Queries {
  /** The runs that a delivery of this id, or of this body, made. Undefined for one that has not come before. */
  runsOfDelivery(webhook: string, id: string, bodySha256: string | null = null): number[] | undefined {
    const sql = `SELECT runs FROM deliveries WHERE webhook = ?1 AND id = ?2
      UNION ALL SELECT runs FROM deliveries INDEXED BY deliveries_by_body WHERE webhook = ?1 AND body_sha256 = ?3`;
    const row = this.db.get<{ runs: string }>(sql, webhook, id, bodySha256);
    return row && JSON.parse(row.runs);
  }

  addDelivery(webhook: string, id: string, receivedAt: number, runs: number[], bodySha256: string | null = null): void {
    const sql = "SELECT max(number) FROM deliveries WHERE webhook = ?";
    const number = (this.db.value(sql, webhook) ?? 0) + 1;
    this.db.insert("deliveries", { webhook, number, id, receivedAt, bodySha256, runs: JSON.stringify(runs) });
    this.db.run("DELETE FROM deliveries WHERE webhook = ? AND number <= ?", webhook, number - REMEMBERED_DELIVERIES);
  }

  /** Forgets what came before `time` for any webhook but these. */
  forgetDeliveries(except: string[], time: number): void {
    const sql = "DELETE FROM deliveries WHERE webhook NOT IN (SELECT value FROM json_each(?)) AND received_at < ?";
    this.db.run(sql, JSON.stringify(except), time);
  }

  /** Notes an event that was turned away, and forgets those of more than a month before. */
  addRefusal(webhook: string, status: number, reason: string, event: string, at: number): void {
    const sql = "INSERT INTO refusals VALUES (?, ?, ?, ?, ?, 1) ON CONFLICT DO UPDATE SET at = ?5, count = count + 1";
    this.db.run(sql, webhook, status, reason, event, at);
    this.db.run("DELETE FROM refusals WHERE at < ?", at - 32 * DAY);
  }

  refusalsSince(time: number): Refusals[] {
    const sql = `SELECT webhook, status, reason, sum(count) AS count,
      json_group_array(event) FILTER (WHERE event != '') AS events
      FROM (SELECT * FROM refusals WHERE at >= ? ORDER BY at) GROUP BY 1, 2, 3`;
    const rows = this.db.all<Omit<Refusals, "events"> & { events: string }>(sql, time);
    return rows.map((row) => ({ ...row, events: JSON.parse(row.events) }));
  }

  /** By harness. */
  watches(): Map<string, StoredWatch> {
    const rows = this.db.all<StoredWatch>(`SELECT ${selecting("harness, glob, folder, beganAt, leftAt")} FROM watches`);
    return new Map(rows.map((row) => [row.harness, row]));
  }

  putWatch(watch: StoredWatch): void {
    this.db.insert("watches", watch, "REPLACE");
  }

  renameWatch(from: string, to: string): void {
    for (const table of ["watches", "watched_files"])
      this.db.run(`UPDATE OR REPLACE ${table} SET harness = ? WHERE harness = ?`, to, from);
  }

  /** Forgets the watches that left the config before `time`, and the files that went before it. */
  forgetWatched(time: number): void {
    this.db.run("DELETE FROM watched_files WHERE harness IN (SELECT harness FROM watches WHERE left_at < ?)", time);
    this.db.run("DELETE FROM watches WHERE left_at < ?", time);
    this.db.run("DELETE FROM watched_files WHERE gone_at < ?", time);
  }

  /** By path, the stamp of each file that is there and that the harness owes no run for. */
  stampsOf(harness: string): Map<string, string> {
    const sql = "SELECT path, stamp FROM watched_files WHERE harness = ? AND gone_at IS NULL";
    return new Map(this.db.all<{ path: string; stamp: string }>(sql, harness).map((row) => [row.path, row.stamp]));
  }

  file(harness: string, path: string): WatchedFile | undefined {
    const sql = "SELECT stamp, sha256, gone_at AS goneAt FROM watched_files WHERE harness = ? AND path = ?";
    return this.db.get(sql, harness, path);
  }

  putFile(harness: string, path: string, file: WatchedFile): void {
    this.db.insert("watched_files", { harness, path, ...file }, "REPLACE");
  }

  /** The harness's runs that were under way at some moment between the two times. */
  runsDuring(harness: string, from: number, to: number): Run[] {
    const sql = `${SELECT} WHERE +harness = ?1 AND started_at <= ?3 AND coalesce(ended_at, ?2) >= ?2 AND id IN (
      SELECT id FROM runs WHERE changed_at >= ?2 UNION SELECT id FROM runs WHERE outcome = 'running')`;
    return this.db.all(sql, harness, from, to);
  }

  /** The record of the last event that the source gave the harness. */
  lastRunOf(harness: string, source: string): Run | undefined {
    const isFired = "EXISTS (SELECT * FROM runs WHERE id = tasks.id AND trigger IN ('after', 'watch', 'webhook'))";
    const sql = `${SELECT} WHERE id = (SELECT id FROM tasks INDEXED BY tasks_by_source
      WHERE input NOT NULL AND harness = ? AND input ->> '$.event.source' = ? AND ${isFired} ORDER BY id DESC LIMIT 1)`;
    return this.db.get(sql, harness, source);
  }
}
