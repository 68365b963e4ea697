/** Sums that outlast the records that they count. They begin with the history that there is. */
export const TOTALS = `
CREATE TABLE run_totals (
  harness  TEXT NOT NULL,
  outcome  TEXT NOT NULL,
  count    INTEGER NOT NULL,
  cost_usd REAL NOT NULL,
  PRIMARY KEY (harness, outcome)
) STRICT, WITHOUT ROWID;
INSERT INTO run_totals (harness, outcome, count, cost_usd)
  SELECT harness, outcome, sum(iif(outcome IN ('skipped', 'missed'), count, 1)), total(cost_usd)
  FROM runs WHERE ended_at NOT NULL GROUP BY harness, outcome;

-- The slots that started up to this late, and later than the row before allows.
CREATE TABLE slot_delays (
  up_to_ms INTEGER PRIMARY KEY,
  count    INTEGER NOT NULL,
  sum_ms   INTEGER NOT NULL
) STRICT;
`;
