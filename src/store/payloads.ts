import { Queries } from "./database.ts";

/** What came with each event. It is kept for as long as a task that has it is open, or has a run with a folder. */
export class Payloads extends Queries {
  add(bytes: Uint8Array): number {
    // SQLite's drivers may bind an empty array as null.
    return this.db.run("INSERT INTO payloads (bytes) VALUES (coalesce(?, x''))", bytes);
  }

  get(id: number): Uint8Array | undefined {
    return this.db.value<Uint8Array>("SELECT bytes FROM payloads WHERE id = ?", id);
  }

  deleteIfUnused(id: number | null): void {
    const users = `SELECT * FROM tasks WHERE payload_id = ?1
      AND (state != 'closed' OR EXISTS (SELECT * FROM runs WHERE task = tasks.id AND has_folder = 1))`;
    if (id !== null) this.db.run(`DELETE FROM payloads WHERE id = ?1 AND NOT EXISTS (${users})`, id);
  }
}
