import type { Run } from "../model/run.ts";
import type { Database } from "./database.ts";
import { SELECT } from "./runs.ts";

const IN_BACKLOG = "ended_at IS NULL AND owner IS NULL";
const IN_LINE = `INDEXED BY runs_backlog WHERE ${IN_BACKLOG} AND harness = ? AND place IS NOT NULL`;
const LATER = `INDEXED BY runs_later WHERE ${IN_BACKLOG} AND place IS NULL`;

/** As much of a record as tells when its turn is. */
export type Turn = Pick<Run, "id" | "harness" | "place" | "notBefore">;

/**
 * The queued records that belong to no process: events, and their retries and releases, which any serve starts in the
 * order of their `place`. A run that is set for later has no place until its time has come.
 */
export class Backlog {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** The first records of the harness's line. */
  lineOf(harness: string, limit = -1): Run[] {
    return this.#db.all(`${SELECT} ${IN_LINE} ORDER BY place, not_before LIMIT ?`, harness, limit);
  }

  /** As `lineOf`, and cheap enough for each look at the queue. */
  turnsOf(harness: string, limit: number): Turn[] {
    const sql = `SELECT id, harness, place, not_before AS notBefore FROM runs ${IN_LINE} ORDER BY place, not_before LIMIT ?`;
    return this.#db.all(sql, harness, Math.max(0, limit));
  }

  countOf(harness: string): number {
    return this.#db.get<{ count: number }>(`SELECT count(*) AS count FROM runs ${IN_LINE}`, harness)?.count ?? 0;
  }

  /** The harnesses that have a backlog. Each is found by one step in the index, however long its line. */
  harnesses(after = ""): string[] {
    const sql = `SELECT min(harness) AS name FROM runs INDEXED BY runs_backlog WHERE ${IN_BACKLOG} AND harness > ?`;
    const name = this.#db.get<{ name: string | null }>(sql, after)?.name;
    return name ? [name, ...this.harnesses(name)] : [];
  }

  /** The runs that are set for later, soonest first. */
  later(limit = -1): Run[] {
    return this.#db.all(`${SELECT} ${LATER} ORDER BY not_before LIMIT ?`, limit);
  }

  /** A place behind every record that there is. A run that was set for later took a place but no new id, so places count too. */
  nextPlace(): number {
    const greatest = (sql: string, ...values: string[]): number =>
      this.#db.get<{ last: number | null }>(sql, ...values)?.last ?? 0;
    const last = Math.max(
      greatest("SELECT max(id) AS last FROM runs"),
      greatest("SELECT max(place) AS last FROM runs INDEXED BY runs_owned WHERE owner IS NOT NULL"),
      ...this.harnesses().map((name) => greatest(`SELECT max(place) AS last FROM runs ${IN_LINE}`, name)),
    );
    return last + 1;
  }

  /** Lets the harness's releases have their turn now, though they were set for the end of a hold. Returns whether it had any. */
  freeReleasesOf(harness: string): boolean {
    const timed = `SELECT id FROM runs ${IN_LINE} AND trigger = 'release' AND not_before IS NOT NULL`;
    const sql = `UPDATE runs SET not_before = NULL, message = NULL WHERE id IN (${timed}) RETURNING id`;
    return this.#db.all(sql, harness).length > 0;
  }

  /** The records of the harness's line that have the same work to do as this run. */
  copiesOf({ harness, input }: Run): Run[] {
    return this.#db.all(`${SELECT} ${IN_LINE} AND input IS ?`, harness, input);
  }

  /** The replies that wait for a usage limit to lift. */
  repliesOf(harness: string): Run[] {
    return this.#db.all(`${SELECT} ${IN_LINE} AND reply_to IS NOT NULL`, harness);
  }
}

/** What came with each event. It is kept for as long as a record that has it is active or has its folder. */
export class Payloads {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  add(bytes: Uint8Array): number {
    // SQLite's drivers may bind an empty array as null.
    return this.#db.run("INSERT INTO payloads (bytes) VALUES (coalesce(?, x''))", bytes);
  }

  get(id: number): Uint8Array | undefined {
    return this.#db.get<{ bytes: Uint8Array }>("SELECT bytes FROM payloads WHERE id = ?", id)?.bytes;
  }

  deleteIfUnused(id: number | null): void {
    const users = "SELECT * FROM runs WHERE payload_id = ?1 AND (ended_at IS NULL OR has_folder = 1)";
    if (id !== null) this.#db.run(`DELETE FROM payloads WHERE id = ?1 AND NOT EXISTS (${users})`, id);
  }
}
