import type { Database } from "./database.ts";

/** The project files that `harness up` has registered. */
export class Projects {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  paths(): string[] {
    return this.#db.all<{ path: string }>("SELECT path FROM projects ORDER BY rowid").map((row) => row.path);
  }

  add(path: string): void {
    this.#db.insert("projects", { path }, "INSERT OR IGNORE");
  }

  remove(path: string): void {
    this.#db.run("DELETE FROM projects WHERE path = ?", path);
  }
}
