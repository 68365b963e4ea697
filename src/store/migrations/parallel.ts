/** `parallel` marks a run that others of its harness could overtake, so that its id does not tell when it ended. */
export const PARALLEL = `
ALTER TABLE runs ADD COLUMN parallel INTEGER NOT NULL DEFAULT 0;
DROP INDEX runs_ended_events;
CREATE INDEX runs_ended_unordered ON runs (harness, ended_at)
  WHERE ended_at IS NOT NULL AND (place IS NOT NULL OR parallel = 1);
`;
