export const EVENTS = `
ALTER TABLE runs ADD COLUMN payload_id INTEGER;
ALTER TABLE runs ADD COLUMN place INTEGER;
ALTER TABLE runs ADD COLUMN parent INTEGER;
ALTER TABLE runs ADD COLUMN params TEXT;

-- An active record with no owner is in the backlog, which may be long. Looking at the other active ones must not cost more for it.
CREATE INDEX runs_owned ON runs (harness) WHERE owner IS NOT NULL;
CREATE INDEX runs_queued ON runs (outcome) WHERE outcome = 'queued' AND owner IS NOT NULL;
CREATE INDEX runs_nested ON runs (outcome) WHERE outcome = 'queued' AND parent IS NOT NULL;
CREATE INDEX runs_backlog ON runs (harness, place) WHERE ended_at IS NULL AND owner IS NULL;
CREATE INDEX runs_later ON runs (not_before) WHERE ended_at IS NULL AND owner IS NULL AND place IS NULL;
CREATE INDEX runs_ended ON runs (harness) WHERE ended_at IS NOT NULL;
CREATE INDEX runs_ended_events ON runs (harness, ended_at) WHERE ended_at IS NOT NULL AND place IS NOT NULL;
CREATE INDEX runs_by_payload ON runs (payload_id) WHERE payload_id IS NOT NULL;
DROP INDEX runs_active;

CREATE TABLE payloads (
  id    INTEGER PRIMARY KEY AUTOINCREMENT,
  bytes BLOB NOT NULL
) STRICT;
`;
