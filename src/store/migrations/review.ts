export const REVIEW = `
ALTER TABLE runs ADD COLUMN input TEXT;
ALTER TABLE runs ADD COLUMN reply_to INTEGER;
ALTER TABLE runs ADD COLUMN repository TEXT;
ALTER TABLE runs ADD COLUMN base TEXT;
ALTER TABLE runs ADD COLUMN tip TEXT;
ALTER TABLE runs ADD COLUMN target TEXT;
ALTER TABLE runs ADD COLUMN worktree_path TEXT;
ALTER TABLE runs ADD COLUMN review TEXT;
UPDATE runs SET review = 'waiting' WHERE branch IS NOT NULL AND ended_at IS NOT NULL;
CREATE INDEX runs_waiting ON runs (harness) WHERE review = 'waiting';
`;
