import { existsSync } from "node:fs";
import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import { isLockError } from "../platform/lock.ts";
import { cached } from "../text/cache.ts";
import { LOCK_PATIENCE } from "./faults.ts";
import { applyMigrations, create, migrate, readFormat } from "./migrate.ts";

type Parameter = string | number | boolean | Uint8Array | null;

/** Long enough for another process's ordinary transaction. */
const BRIEF_WAIT_MS = 250;

export interface OpenOptions {
  /** For a process that has deadlines to keep: a write waits only briefly for the lock, and its caller tries again. */
  keepsTime?: boolean;
  /** Leaves a store of an older format as it is, for a reader that uses only what every format has. */
  asItIs?: boolean;
}

/** SQLite with cached statements and nestable transactions. */
export class Database {
  readonly #handle: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();
  readonly #keepsTime: boolean;
  #wasLocked = false;

  private constructor(handle: DatabaseSync, keepsTime = false) {
    this.#handle = handle;
    this.#keepsTime = keepsTime;
  }

  static open(path: string, { keepsTime = false, asItIs = false }: OpenOptions = {}): Database {
    if (!existsSync(path)) create(path);
    const handle = new DatabaseSync(path);
    try {
      handle.exec(`PRAGMA busy_timeout = ${keepsTime ? BRIEF_WAIT_MS : LOCK_PATIENCE}`);
      readFormat(handle);
      // On macOS a plain fsync leaves the data in the drive's cache. Elsewhere `fullfsync` does nothing.
      handle.exec("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 4194304");
      if (!asItIs) migrate(handle, path);
    } catch (error) {
      handle.close();
      throw error;
    }
    return new Database(handle, keepsTime);
  }

  static inMemory(): Database {
    const handle = new DatabaseSync(":memory:");
    applyMigrations(handle, 0);
    return new Database(handle);
  }

  get<Row>(sql: string, ...parameters: Parameter[]): Row | undefined {
    return this.#prepared(sql).get(...parameters.map(bindable)) as Row | undefined;
  }

  all<Row>(sql: string, ...parameters: Parameter[]): Row[] {
    return this.#prepared(sql).all(...parameters.map(bindable)) as Row[];
  }

  /** The first column of the first row. Undefined when there is no row, or the value is null. */
  value<T = number>(sql: string, ...parameters: Parameter[]): T | undefined {
    return Object.values(this.get<Record<string, T>>(sql, ...parameters) ?? {})[0] ?? undefined;
  }

  /** The values of a query that selects one column. */
  column<T = string>(sql: string, ...parameters: Parameter[]): T[] {
    return this.all<Record<string, T>>(sql, ...parameters).flatMap(Object.values);
  }

  /** Returns the id of the row inserted, if one was. */
  run(sql: string, ...parameters: Parameter[]): number {
    return this.transaction(() => Number(this.#prepared(sql).run(...parameters.map(bindable)).lastInsertRowid));
  }

  /** Adds a row, each field to the column of its name, and returns its id. `verb` may say what to do on a conflict. */
  insert(table: string, row: object, verb: "INSERT" | "REPLACE" | "INSERT OR IGNORE" = "INSERT"): number {
    const fields = Object.keys(row);
    const sql = `${verb} INTO ${table} (${fields.map(columnOf)}) VALUES (${fields.map(() => "?")})`;
    return this.run(sql, ...Object.values(row));
  }

  /** Sets each field's column, in the row with that id. */
  update(table: string, id: number, fields: object): void {
    const assignments = Object.keys(fields).map((field) => `${columnOf(field)} = ?`);
    this.run(`UPDATE ${table} SET ${assignments} WHERE id = ?`, ...Object.values(fields), id);
  }

  /** Takes the write lock first, so what `work` reads stays true, for every process, until it returns. */
  transaction<T>(work: () => T): T {
    if (this.#handle.isTransaction) return work();
    this.#begin();
    try {
      const result = work();
      this.#handle.exec("COMMIT");
      return result;
    } catch (error) {
      // A full disk has already rolled it back.
      if (this.#handle.isTransaction) this.#handle.exec("ROLLBACK");
      throw error;
    }
  }

  close(): void {
    this.#handle.close();
  }

  /** With `keepsTime`, one write that finds the store locked makes later ones fail at once, until one gets the lock. */
  #begin(): void {
    let isLocked = false;
    try {
      this.#handle.exec("BEGIN IMMEDIATE");
    } catch (error) {
      isLocked = isLockError(error);
      throw error;
    } finally {
      if (this.#keepsTime && isLocked !== this.#wasLocked)
        this.#handle.exec(`PRAGMA busy_timeout = ${isLocked ? 0 : BRIEF_WAIT_MS}`);
      this.#wasLocked = isLocked;
    }
  }

  #prepared(sql: string): StatementSync {
    return cached(this.#statements, sql, () => this.#handle.prepare(sql));
  }
}

/** A part of the store: the queries on one table, or on a few that belong together. */
export abstract class Queries {
  protected readonly db: Database;

  constructor(db: Database) {
    this.db = db;
  }
}

/** Booleans cannot be bound, and Deno would cut a string at its first NUL. */
function bindable(value: Parameter): SQLInputValue {
  return typeof value === "boolean" ? Number(value) : typeof value === "string" ? value.replaceAll("\0", "") : value;
}

const columnOf = (field: string): string => field.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);

/** A select list that gives each column its field's name. */
export const selecting = (fields: string): string =>
  fields.replace(/\w+/g, (field) => `${columnOf(field)} AS ${field}`);
