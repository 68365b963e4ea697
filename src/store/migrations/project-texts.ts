import type { DatabaseSync } from "node:sqlite";
import { MIB, readText } from "../../platform/files.ts";

const COLUMNS = `
-- The version of its file that is served. Null when that could not be read.
ALTER TABLE projects ADD COLUMN text TEXT;
-- 0 for the project that the last serve was started in, unless that is also up.
ALTER TABLE projects ADD COLUMN is_up INTEGER NOT NULL DEFAULT 1;
`;

/** A project was served as its file stood, so that is the version which goes on. */
export function keepProjectTexts(handle: DatabaseSync): void {
  handle.exec(COLUMNS);
  const keep = handle.prepare("UPDATE projects SET text = ? WHERE path = ?");
  for (const { path } of handle.prepare("SELECT path FROM projects").all())
    keep.run(textOf(String(path)), String(path));
}

function textOf(path: string): string | null {
  try {
    return readText(path, 16 * MIB);
  } catch {
    return null;
  }
}
