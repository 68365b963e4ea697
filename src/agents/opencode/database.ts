import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { statOf } from "../../platform/files.ts";

export const DATABASE = "opencode.db";

/** Copies opencode's database from one folder to another, less its accounts and every session but one. */
export function copySession(id: string, from: string, to: string): void {
  if (!statOf(join(from, DATABASE))) return;
  using real = new DatabaseSync(join(from, DATABASE), { readOnly: true });
  real.prepare("VACUUM INTO ?").run(join(to, DATABASE));
  using copy = new DatabaseSync(join(to, DATABASE), { enableForeignKeyConstraints: false });
  for (const { name } of copy.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").all()) {
    const columns = copy.prepare("SELECT name FROM pragma_table_info(?)").all(String(name));
    const key =
      name === "session" ? "id" : columns.find((each) => /^(session|aggregate)_id$/.test(`${each.name}`))?.name;
    if (key) copy.prepare(`DELETE FROM "${name}" WHERE ${key} IS NOT ?`).run(id);
    else if (/account|credential/.test(String(name))) copy.exec(`DELETE FROM "${name}"`);
  }
  // A deleted row stays in the file until then.
  copy.exec("VACUUM");
}
