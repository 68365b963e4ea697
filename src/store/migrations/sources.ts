export const SOURCES = `
CREATE TABLE deliveries (
  webhook     TEXT NOT NULL,
  number      INTEGER NOT NULL,
  id          TEXT NOT NULL,
  received_at INTEGER NOT NULL,
  runs        TEXT NOT NULL,
  PRIMARY KEY (webhook, number),
  UNIQUE (webhook, id)
) STRICT, WITHOUT ROWID;

CREATE TABLE watches (
  harness TEXT PRIMARY KEY,
  glob    TEXT NOT NULL
) STRICT;

-- Each file as it was when it was last accounted for.
CREATE TABLE watched_files (
  harness TEXT NOT NULL,
  path    TEXT NOT NULL,
  stamp   TEXT NOT NULL,
  PRIMARY KEY (harness, path)
) STRICT, WITHOUT ROWID;

CREATE INDEX runs_by_source ON runs (harness, json_extract(input, '$.event.source'))
  WHERE trigger IN ('after', 'watch', 'webhook');
CREATE INDEX runs_by_file ON runs (harness, json_extract(input, '$.event.path'), started_at)
  WHERE json_extract(input, '$.event.path') IS NOT NULL;
`;
