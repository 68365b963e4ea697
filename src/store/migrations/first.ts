// Times are epoch milliseconds.
export const FIRST = `
CREATE TABLE runs (
  id            INTEGER PRIMARY KEY AUTOINCREMENT,
  harness       TEXT NOT NULL,
  trigger       TEXT NOT NULL,
  outcome       TEXT NOT NULL,
  reason        TEXT,
  message       TEXT,
  attempt       INTEGER NOT NULL DEFAULT 1,
  retry_of      INTEGER,
  count         INTEGER NOT NULL DEFAULT 1,
  due_at        INTEGER,
  not_before    INTEGER,
  started_at    INTEGER,
  ended_at      INTEGER,
  changed_at    INTEGER NOT NULL,
  exit_code     INTEGER,
  answer        TEXT,
  cost_usd      REAL,
  input_tokens  INTEGER,
  output_tokens INTEGER,
  session_id    TEXT,
  prompt_sha256 TEXT,
  branch        TEXT,
  diffstat      TEXT,
  ticks         INTEGER,
  owner         TEXT,
  stop_request  TEXT,
  has_folder    INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX runs_by_harness ON runs (harness);
CREATE INDEX runs_by_outcome ON runs (outcome);
CREATE INDEX runs_by_time ON runs (changed_at);
CREATE INDEX runs_active ON runs (harness) WHERE ended_at IS NULL;
CREATE INDEX runs_with_folder ON runs (harness) WHERE has_folder = 1;

CREATE TABLE slots (
  harness   TEXT PRIMARY KEY,
  signature TEXT NOT NULL,
  anchor    INTEGER NOT NULL,
  decided   INTEGER NOT NULL,
  armed     INTEGER NOT NULL
) STRICT;

CREATE TABLE standings (
  harness   TEXT PRIMARY KEY,
  failures  INTEGER NOT NULL,
  paused    TEXT,
  paused_at INTEGER,
  owed      INTEGER NOT NULL,
  ailing    INTEGER NOT NULL
) STRICT;
CREATE INDEX standings_owed ON standings (harness) WHERE owed = 1;

CREATE TABLE holds (
  account    TEXT PRIMARY KEY,
  harness    TEXT NOT NULL,
  adapter    TEXT NOT NULL,
  message    TEXT NOT NULL,
  struck_at  INTEGER NOT NULL,
  until      INTEGER NOT NULL,
  strikes    INTEGER NOT NULL,
  alerted_at INTEGER NOT NULL
) STRICT;

CREATE TABLE spend (
  day     TEXT NOT NULL,
  harness TEXT NOT NULL,
  usd     REAL NOT NULL,
  PRIMARY KEY (day, harness)
) STRICT;

CREATE TABLE cooldowns (
  harness TEXT NOT NULL,
  topic   TEXT NOT NULL,
  sent_at INTEGER NOT NULL,
  PRIMARY KEY (harness, topic)
) STRICT;

CREATE TABLE outbox (
  id      INTEGER PRIMARY KEY AUTOINCREMENT,
  owner   TEXT NOT NULL,
  payload TEXT NOT NULL
) STRICT;

CREATE TABLE projects (
  path TEXT PRIMARY KEY
) STRICT;

CREATE TABLE residents (
  harness       TEXT PRIMARY KEY,
  wish          TEXT,
  wished_under  INTEGER,
  state         TEXT NOT NULL,
  changed_at    INTEGER,
  message       TEXT,
  failures      INTEGER NOT NULL,
  needs_restart INTEGER NOT NULL,
  tree          TEXT,
  owner         TEXT
) STRICT;

CREATE TABLE chosen_profile (
  id   INTEGER PRIMARY KEY CHECK (id = 1),
  name TEXT NOT NULL
) STRICT;
`;
