import type { Database } from "./database.ts";

/** The repositories that tasks have been added in, each with the name that its harness is shown by. */
export class Backlogs {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  names(): string[] {
    return this.#db.all<{ harness: string }>("SELECT harness FROM backlogs ORDER BY harness").map((row) => row.harness);
  }

  has(harness: string): boolean {
    return this.#db.get("SELECT 1 FROM backlogs WHERE harness = ?", harness) !== undefined;
  }

  nameOf(repository: string): string | undefined {
    return this.#db.get<{ harness: string }>("SELECT harness FROM backlogs WHERE repository = ?", repository)?.harness;
  }

  add(harness: string, repository: string): void {
    this.#db.insert("backlogs", { harness, repository }, "INSERT OR IGNORE");
  }
}
