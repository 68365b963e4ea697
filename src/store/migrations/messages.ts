/** `settled_by` is the run with whose end a message was heard or withdrawn. Until now, no two replies shared one. */
export const MESSAGES = `
ALTER TABLE messages ADD COLUMN settled_by INTEGER;
UPDATE messages SET settled_by = after + 1 WHERE state != 'new';
`;

export const OPENINGS = "CREATE TABLE openings (task INTEGER PRIMARY KEY, json TEXT NOT NULL)";
