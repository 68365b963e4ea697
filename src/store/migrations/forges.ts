export const FORGES = `
ALTER TABLE runs ADD COLUMN pull_request TEXT;
ALTER TABLE changes ADD COLUMN pull_request TEXT;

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
  alerted_at    INTEGER
) STRICT;
`;
