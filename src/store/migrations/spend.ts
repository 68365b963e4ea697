export const SPEND = `
ALTER TABLE runs ADD COLUMN agent TEXT;
ALTER TABLE runs ADD COLUMN model TEXT;
ALTER TABLE runs ADD COLUMN cost_estimated INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN cost_incomplete INTEGER NOT NULL DEFAULT 0;

CREATE TABLE sessions (
  id         TEXT PRIMARY KEY,
  totals     TEXT NOT NULL,
  changed_at INTEGER NOT NULL
) STRICT;

CREATE TABLE starts (
  harness TEXT PRIMARY KEY,
  day     TEXT NOT NULL,
  count   INTEGER NOT NULL
) STRICT;

CREATE TABLE run_costs (
  run   INTEGER NOT NULL,
  agent TEXT NOT NULL,
  model TEXT,
  usd   REAL
) STRICT;
CREATE INDEX run_costs_by_run ON run_costs (run);

ALTER TABLE standings ADD COLUMN owed_input TEXT;
`;
