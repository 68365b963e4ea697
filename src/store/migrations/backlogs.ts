const counting = (row: "new" | "old", sign: "+" | "-"): string => `
  INSERT INTO waiting_counts (harness) VALUES (${row}.harness) ON CONFLICT DO NOTHING;
  UPDATE waiting_counts SET
    queued = queued ${sign} (${row}.state = 'queued' AND ${row}.when_blocked = 'wait' AND ${row}.why != 'later'),
    later = later ${sign} (${row}.state = 'queued' AND ${row}.why = 'later'),
    failed = failed ${sign} (${row}.waiting_for IS 'failure')
  WHERE harness = ${row}.harness;`;

export const BACKLOGS = `
CREATE TABLE backlogs (harness TEXT PRIMARY KEY, repository TEXT NOT NULL UNIQUE) STRICT;

-- Kept by triggers, so that max_queued is checked in the same time however long the line is.
CREATE TABLE waiting_counts (
  harness TEXT PRIMARY KEY,
  queued  INTEGER NOT NULL DEFAULT 0,
  later   INTEGER NOT NULL DEFAULT 0,
  failed  INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;
INSERT INTO waiting_counts
  SELECT harness, sum(state = 'queued' AND when_blocked = 'wait' AND why != 'later'),
    sum(state = 'queued' AND why = 'later'), sum(waiting_for IS 'failure')
  FROM tasks WHERE state != 'closed' GROUP BY harness;
CREATE TRIGGER count_new_task AFTER INSERT ON tasks BEGIN ${counting("new", "+")} END;
CREATE TRIGGER count_deleted_task AFTER DELETE ON tasks BEGIN ${counting("old", "-")} END;
CREATE TRIGGER count_moved_task AFTER UPDATE OF harness, state, why, when_blocked, waiting_for ON tasks
BEGIN ${counting("old", "-")} ${counting("new", "+")} END;
`;
