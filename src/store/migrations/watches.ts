import type { DatabaseSync } from "node:sqlite";
import { sha256 } from "../../platform/native.ts";

const COLUMNS = `
ALTER TABLE watches ADD COLUMN folder TEXT NOT NULL DEFAULT '';
ALTER TABLE watches ADD COLUMN began_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE watches ADD COLUMN left_at INTEGER;
ALTER TABLE watched_files ADD COLUMN sha256 TEXT;
ALTER TABLE watched_files ADD COLUMN gone_at INTEGER;
CREATE INDEX watched_files_gone ON watched_files (gone_at) WHERE gone_at NOT NULL;
`;

/** Notes what each watched file last fired with, so that a run which only touches it does not fire it again. */
export function extendWatches(handle: DatabaseSync): void {
  handle.exec(COLUMNS);
  const given = handle.prepare(`SELECT bytes, harness, input ->> '$.event.path' AS path
    FROM tasks JOIN payloads ON payloads.id = payload_id WHERE path NOT NULL ORDER BY tasks.id`);
  const note = handle.prepare("UPDATE watched_files SET sha256 = ? WHERE harness = ? AND path = ?");
  for (const { bytes, harness, path } of given.iterate())
    note.run(sha256(bytes as Uint8Array), String(harness), String(path));
}
