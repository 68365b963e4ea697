export const REVIEW = `
ALTER TABLE runs ADD COLUMN input TEXT;
ALTER TABLE runs ADD COLUMN reply_to INTEGER;
ALTER TABLE runs ADD COLUMN repository TEXT;
ALTER TABLE runs ADD COLUMN base TEXT;
ALTER TABLE runs ADD COLUMN tip TEXT;
ALTER TABLE runs ADD COLUMN target TEXT;
ALTER TABLE runs ADD COLUMN worktree_path TEXT;
ALTER TABLE runs ADD COLUMN review TEXT;
CREATE INDEX runs_waiting ON runs (harness) WHERE review = 'waiting';

-- Where the branch and its targets stood when they were last compared.
ALTER TABLE runs ADD COLUMN compared TEXT;
-- The branch is to be deleted once the run of this id, which may be the same run, waits no longer.
ALTER TABLE runs ADD COLUMN goes_with INTEGER;
CREATE INDEX runs_going ON runs (goes_with) WHERE goes_with IS NOT NULL;
-- Of an accepted branch: git's patch id of its work, which is the same for every run that made that change.
ALTER TABLE runs ADD COLUMN patch_id TEXT;
-- Format 1 did not record a branch's repository. These have yet to be looked for.
CREATE INDEX runs_unlocated ON runs (harness) WHERE branch IS NOT NULL AND repository IS NULL AND compared IS NULL;
`;
