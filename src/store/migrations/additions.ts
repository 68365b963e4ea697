/** What came together with tasks: further tables, and further columns of old ones. */
import type { DatabaseSync } from "node:sqlite";
import { MIB, readText } from "../../platform/files.ts";
import { sha256 } from "../../platform/native.ts";
import { ifPossible } from "../../text/errors.ts";

const TABLES = `
CREATE TABLE backlogs (harness TEXT PRIMARY KEY, repository TEXT NOT NULL UNIQUE) STRICT;
CREATE TABLE openings (task INTEGER PRIMARY KEY, json TEXT NOT NULL);

CREATE TABLE quotas (
  account TEXT NOT NULL,
  agent TEXT NOT NULL,
  name TEXT NOT NULL CHECK (name IN ('five_hours', 'week')),
  used_percent REAL NOT NULL,
  resets_at INTEGER NOT NULL,
  read_at INTEGER NOT NULL,
  PRIMARY KEY (account, name)
);

-- The events that a webhook turned away, counted by the hour. \`at\` is when the last of them came.
CREATE TABLE refusals (
  webhook TEXT NOT NULL,
  status  INTEGER NOT NULL,
  reason  TEXT NOT NULL,
  event   TEXT NOT NULL,
  at      INTEGER NOT NULL,
  count   INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX refusals_by_hour ON refusals (webhook, reason, event, at / 3600000);
CREATE INDEX refusals_by_time ON refusals (at);

-- What has been acted on. A mark goes when its task does; that of a label has no task, and stays.
CREATE TABLE forge_marks (
  mark TEXT PRIMARY KEY,
  task INTEGER
) STRICT;
CREATE INDEX forge_marks_by_task ON forge_marks (task);

CREATE TABLE forge_polls (
  checkout      TEXT PRIMARY KEY,
  repository    TEXT,
  user          TEXT,
  untaken       INTEGER NOT NULL,
  polled_at     INTEGER,
  problem       TEXT,
  failing_since INTEGER,
  alerted_at    INTEGER,
  down_until    INTEGER
) STRICT;
`;

const COLUMNS = `
ALTER TABLE watches ADD COLUMN folder TEXT NOT NULL DEFAULT '';
ALTER TABLE watches ADD COLUMN began_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE watches ADD COLUMN left_at INTEGER;
ALTER TABLE watched_files ADD COLUMN sha256 TEXT;
ALTER TABLE watched_files ADD COLUMN gone_at INTEGER;
CREATE INDEX watched_files_gone ON watched_files (gone_at) WHERE gone_at NOT NULL;

ALTER TABLE deliveries ADD COLUMN body_sha256 TEXT;
CREATE UNIQUE INDEX deliveries_by_body ON deliveries (webhook, body_sha256) WHERE body_sha256 NOT NULL;

-- The version of its file that is served. Null when that could not be read.
ALTER TABLE projects ADD COLUMN text TEXT;
-- 0 for the project that the last serve was started in, unless that is also up.
ALTER TABLE projects ADD COLUMN is_up INTEGER NOT NULL DEFAULT 1;
`;

/** An alert of format 1 stood for every route, and lacked some details. It gets them, and a row for each route. */
const ALERT_ROUTES = `
UPDATE outbox SET payload = json_insert(payload,
  '$.run_id', NULL, '$.reason', NULL, '$.answer', NULL, '$.branch', NULL, '$.cost_usd', NULL, '$.workdir', NULL);
INSERT INTO outbox (owner, payload, route) SELECT owner, payload, 'url' FROM outbox WHERE route IS NULL ORDER BY id;
UPDATE outbox SET route = 'command' WHERE route IS NULL;
`;

export function addTablesAndColumns(handle: DatabaseSync): void {
  handle.exec(TABLES + COLUMNS + ALERT_ROUTES);

  // Notes what each watched file last fired with, so that a run which only touches it does not fire it again.
  const given = handle.prepare(`SELECT bytes, harness, input ->> '$.event.path' AS path
    FROM tasks JOIN payloads ON payloads.id = payload_id WHERE path NOT NULL ORDER BY tasks.id`);
  const note = handle.prepare("UPDATE watched_files SET sha256 = ? WHERE harness = ? AND path = ?");
  for (const { bytes, harness, path } of given.iterate())
    note.run(sha256(bytes as Uint8Array), String(harness), String(path));

  // A project was served as its file stood, so that is the version which goes on.
  const keep = handle.prepare("UPDATE projects SET text = ? WHERE path = ?");
  for (const { path } of handle.prepare("SELECT path FROM projects").all())
    keep.run(ifPossible(() => readText(String(path), 16 * MIB)) ?? null, String(path));
}
