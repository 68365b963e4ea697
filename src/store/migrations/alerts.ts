export const ALERTS = `
ALTER TABLE outbox ADD COLUMN route TEXT;
ALTER TABLE outbox ADD COLUMN harness TEXT;
ALTER TABLE outbox ADD COLUMN topic TEXT;
ALTER TABLE outbox ADD COLUMN failed TEXT;
ALTER TABLE outbox ADD COLUMN given_up INTEGER NOT NULL DEFAULT 0;
CREATE INDEX outbox_waiting ON outbox (owner) WHERE given_up = 0;

CREATE TABLE freshness (
  harness   TEXT PRIMARY KEY,
  since     INTEGER NOT NULL,
  succeeded INTEGER NOT NULL,
  alerted   INTEGER NOT NULL
) STRICT;
INSERT INTO freshness (harness, since, succeeded, alerted)
  SELECT harness, max(ended_at), 1, 0 FROM runs WHERE outcome = 'success' AND ended_at NOT NULL GROUP BY harness;
CREATE TRIGGER success_is_fresh AFTER UPDATE OF outcome ON runs WHEN new.outcome = 'success' BEGIN
  REPLACE INTO freshness (harness, since, succeeded, alerted)
    VALUES (new.harness, coalesce(new.ended_at, new.changed_at), 1, 0);
END;

CREATE TABLE heartbeat (
  id      INTEGER PRIMARY KEY CHECK (id = 1),
  beat_at INTEGER NOT NULL
) STRICT;
`;
