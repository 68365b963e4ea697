import { Queries } from "./database.ts";

/** The project files that serve has, each with the text that the user last approved. */
export class Projects extends Queries {
  paths(): string[] {
    return [...this.texts().keys()];
  }

  /** By path, those that are up, and `here` if serve was started in it. A text is null if it could not be read. */
  texts(here?: string): Map<string, string | null> {
    const sql = "SELECT path, text FROM projects WHERE is_up OR path = ? ORDER BY rowid";
    const rows = this.db.all<{ path: string; text: string | null }>(sql, here ?? null);
    return new Map(rows.map(({ path, text }) => [path, text]));
  }

  add(path: string, text: string | null): void {
    this.db.run("INSERT INTO projects VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET text = ?2, is_up = 1", path, text);
  }

  /** The path of the project that the last serve was started in, unless that is up. */
  local(): string | undefined {
    return this.db.value<string>("SELECT path FROM projects WHERE NOT is_up");
  }

  /** For when serve starts. A project that is up keeps its text, or a restart would approve any edit. */
  setLocal(path: string | undefined, text: string | null): void {
    if (this.local()) this.db.run("DELETE FROM projects WHERE NOT is_up");
    if (path) this.db.insert("projects", { path, text, isUp: 0 }, "INSERT OR IGNORE");
  }

  /** Approves an edit, provided that it was made to the approved text. */
  edit(path: string, from: string, to: string): void {
    this.db.run("UPDATE projects SET text = ? WHERE path = ? AND text = ?", to, path, from);
  }

  remove(path: string): void {
    this.db.run("DELETE FROM projects WHERE path = ?", path);
  }
}
