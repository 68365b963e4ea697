/** `flags` and `proof` are JSON, in the shapes of `model/flags.ts`. */
export const FLAGS = `
ALTER TABLE runs ADD COLUMN flags TEXT;
ALTER TABLE runs ADD COLUMN proof TEXT;
ALTER TABLE runs ADD COLUMN owes_publishing INTEGER NOT NULL DEFAULT 0;
`;
