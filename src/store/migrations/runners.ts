/** `runner` is the pool that a run took a place in. `location` and `pending` say where it is, and why it is not at work. */
export const RUNNERS = `
ALTER TABLE runs ADD COLUMN runner TEXT;
ALTER TABLE runs ADD COLUMN location TEXT;
ALTER TABLE runs ADD COLUMN pending TEXT;
`;
