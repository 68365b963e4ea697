export const QUOTAS = `
CREATE TABLE quotas (
  account TEXT NOT NULL,
  agent TEXT NOT NULL,
  name TEXT NOT NULL CHECK (name IN ('five_hours', 'week')),
  used_percent REAL NOT NULL,
  resets_at INTEGER NOT NULL,
  read_at INTEGER NOT NULL,
  PRIMARY KEY (account, name)
);
`;
