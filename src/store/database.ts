import { existsSync, linkSync, rmSync, writeFileSync } from "node:fs";
import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import { PRIVATE_FILE } from "../platform/files.ts";
import { codeOf, messageOf, UserError } from "../text/errors.ts";
import { SCHEMA, SCHEMA_VERSION } from "./schema.ts";

type Parameter = string | number | boolean | null;

/** SQLite with cached statements and nestable transactions. */
export class Database {
  readonly #handle: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();

  private constructor(handle: DatabaseSync) {
    this.#handle = handle;
  }

  static open(path: string): Database {
    if (!existsSync(path)) create(path);
    const handle = new DatabaseSync(path);
    handle.exec("PRAGMA busy_timeout = 10000");
    const version = versionOf(handle);
    if (version !== SCHEMA_VERSION) {
      handle.close();
      throw new UserError(
        version > SCHEMA_VERSION
          ? `it is of format ${version}, from a newer Harness; this one reads format ${SCHEMA_VERSION}. Upgrade Harness`
          : "it is not a Harness store. Move it away to start a new history",
      );
    }
    handle.exec("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 4194304");
    return new Database(handle);
  }

  static inMemory(): Database {
    const handle = new DatabaseSync(":memory:");
    handle.exec(SCHEMA);
    return new Database(handle);
  }

  get<Row>(sql: string, ...parameters: Parameter[]): Row | undefined {
    return this.#prepared(sql).get(...parameters.map(bindable)) as Row | undefined;
  }

  all<Row>(sql: string, ...parameters: Parameter[]): Row[] {
    return this.#prepared(sql).all(...parameters.map(bindable)) as Row[];
  }

  /** Returns the id of the row inserted, if one was. */
  run(sql: string, ...parameters: Parameter[]): number {
    return Number(this.#prepared(sql).run(...parameters.map(bindable)).lastInsertRowid);
  }

  /** Takes the write lock first, so what `work` reads stays true, for every process, until it returns. */
  transaction<T>(work: () => T): T {
    if (this.#handle.isTransaction) return work();
    this.#handle.exec("BEGIN IMMEDIATE");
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

  #prepared(sql: string): StatementSync {
    const statement = this.#statements.get(sql) ?? this.#handle.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }
}

/** 0 for a file that is not a database at all. */
function versionOf(handle: DatabaseSync): number {
  try {
    return Number(handle.prepare("PRAGMA user_version").get()?.user_version);
  } catch (error) {
    if (/not a database/.test(messageOf(error))) return 0;
    throw error;
  }
}

/** Booleans cannot be bound, and Deno would cut a string at its first NUL. */
function bindable(value: Parameter): SQLInputValue {
  return typeof value === "boolean" ? Number(value) : typeof value === "string" ? value.replaceAll("\0", "") : value;
}

/** Builds the file aside and links it into place, so that of many first users none sees it half made. */
function create(path: string): void {
  const draft = `${path}.${process.pid}.tmp`;
  try {
    writeFileSync(draft, "", { mode: PRIVATE_FILE });
    const handle = new DatabaseSync(draft);
    handle.exec(`BEGIN; ${SCHEMA} PRAGMA user_version = ${SCHEMA_VERSION}; COMMIT; PRAGMA journal_mode = WAL`);
    handle.close();
    linkSync(draft, path);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  } finally {
    rmSync(draft, { force: true });
  }
}

export const columnOf = (field: string): string => field.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);

/** A select list that gives each column its field's name. */
export const selecting = (fields: string): string =>
  fields.replace(/\w+/g, (field) => `${columnOf(field)} AS ${field}`);
