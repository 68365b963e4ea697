/** From format 10: gives every run a task, and moves what outlives a run into `tasks`, `changes` and `messages`. */
import type { DatabaseSync } from "node:sqlite";
import { locateBranches } from "./locate-branches.ts";

const counting = (row: "new" | "old", sign: "+" | "-"): string => `
  INSERT INTO waiting_counts (harness) VALUES (${row}.harness) ON CONFLICT DO NOTHING;
  UPDATE waiting_counts SET
    queued = queued ${sign} (${row}.state = 'queued' AND ${row}.when_blocked = 'wait' AND ${row}.why != 'later'),
    later = later ${sign} (${row}.state = 'queued' AND ${row}.why = 'later'),
    failed = failed ${sign} (${row}.waiting_for IS 'failure')
  WHERE harness = ${row}.harness;`;

// A CHECK that comes out as null passes, so these compare with IS.
const TABLES = `
CREATE TABLE tasks (
  id            INTEGER PRIMARY KEY,
  harness       TEXT NOT NULL,
  input         TEXT,
  key           TEXT,
  payload_id    INTEGER,
  when_blocked  TEXT NOT NULL CHECK (when_blocked IN ('skip', 'wait')),
  state         TEXT NOT NULL CHECK (state IN ('queued', 'running', 'waiting', 'closed')),
  why           TEXT CHECK (why IN ('new', 'later', 'retry', 'limit', 'fault', 'message')),
  not_before    INTEGER,
  waiting_for   TEXT CHECK (waiting_for IN ('review', 'answer', 'failure')),
  closed_as     TEXT CHECK (closed_as IN ('done', 'accepted', 'rejected', 'failed', 'skipped', 'cancelled')),
  run           INTEGER NOT NULL,
  worked_run    INTEGER,
  owner         TEXT,
  place         INTEGER,
  stop_request  TEXT,
  interruptions INTEGER NOT NULL DEFAULT 0,
  faults        INTEGER NOT NULL DEFAULT 0,
  first_key     TEXT,
  lane          TEXT AS (coalesce(input ->> '$.added.keys', '')),
  CONSTRAINT waiting_has_a_reason CHECK ((state = 'waiting') = (waiting_for NOT NULL)),
  CONSTRAINT closed_has_a_result CHECK ((state = 'closed') = (closed_as NOT NULL)),
  -- A task whose harness has left the config waits as a failure, and remembers how it was queued.
  CONSTRAINT queued_has_a_reason CHECK (waiting_for IS 'failure' OR (state = 'queued') = (why NOT NULL)),
  CONSTRAINT queued_has_a_time CHECK ((why NOT NULL) = (not_before NOT NULL)),
  CONSTRAINT queued_has_a_turn CHECK (why IS NULL OR (owner NOT NULL) + (place NOT NULL) + (why = 'later') = 1),
  CONSTRAINT running_has_an_owner CHECK (state = 'queued' OR (state = 'running') = (owner NOT NULL)),
  CONSTRAINT only_running_is_stopped CHECK (stop_request IS NULL OR state = 'running')
) STRICT;

-- Kept by triggers, so that max_queued is checked in the same time however long the line is.
CREATE TABLE waiting_counts (
  harness TEXT PRIMARY KEY,
  queued  INTEGER NOT NULL DEFAULT 0,
  later   INTEGER NOT NULL DEFAULT 0,
  failed  INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;
CREATE TRIGGER count_new_task AFTER INSERT ON tasks BEGIN ${counting("new", "+")} END;
CREATE TRIGGER count_deleted_task AFTER DELETE ON tasks BEGIN ${counting("old", "-")} END;
CREATE TRIGGER count_moved_task AFTER UPDATE OF harness, state, why, when_blocked, waiting_for ON tasks
BEGIN ${counting("old", "-")} ${counting("new", "+")} END;

CREATE TABLE changes (
  id            INTEGER PRIMARY KEY,
  task          INTEGER NOT NULL,
  run           INTEGER NOT NULL UNIQUE,
  repository    TEXT NOT NULL,
  branch        TEXT NOT NULL,
  target        TEXT,
  base          TEXT,
  tip           TEXT,
  published_tip TEXT,
  pull_request  TEXT,
  review        TEXT NOT NULL CHECK (review IN ('waiting', 'accepted', 'rejected', 'superseded')),
  compared      TEXT,
  -- JSON lists of paths: those that it changes, and those in which it conflicts with its target as last compared.
  files         TEXT,
  conflicts     TEXT,
  -- Git's patch id of accepted work, which is the same for every branch that made that change.
  patch_id      TEXT,
  -- The branch is to be deleted once this change, which may be the same one, waits no longer.
  goes_with     INTEGER,
  UNIQUE (branch, repository),
  CONSTRAINT waiting_is_kept CHECK (review != 'waiting' OR goes_with IS NULL)
) STRICT;

CREATE TABLE messages (
  id     INTEGER PRIMARY KEY,
  task   INTEGER NOT NULL,
  -- It is meant for a run with a higher number than this.
  after  INTEGER NOT NULL,
  author TEXT NOT NULL CHECK (author IN ('user', 'agent', 'forge', 'ci', 'check')),
  text   TEXT NOT NULL,
  state  TEXT NOT NULL CHECK (state IN ('new', 'heard', 'withdrawn')),
  -- The run with whose end it was heard or withdrawn.
  settled_by INTEGER
) STRICT;

ALTER TABLE runs RENAME TO old;
CREATE TABLE runs (
  id              INTEGER PRIMARY KEY AUTOINCREMENT,
  task            INTEGER NOT NULL,
  harness         TEXT NOT NULL,
  trigger         TEXT NOT NULL,
  attempt         INTEGER NOT NULL DEFAULT 1,
  retry_of        INTEGER,
  reply_to        INTEGER,
  parent          INTEGER,
  count           INTEGER NOT NULL DEFAULT 1,
  params          TEXT,
  due_at          INTEGER,
  started_at      INTEGER,
  ended_at        INTEGER,
  changed_at      INTEGER NOT NULL,
  -- Counts a harness's runs as they end. Numbers do not give that order, and the clock may be wrong.
  end_order       INTEGER,
  has_folder      INTEGER NOT NULL DEFAULT 0,
  outcome         TEXT NOT NULL,
  reason          TEXT,
  message         TEXT,
  exit_code       INTEGER,
  answer          TEXT,
  ticks           INTEGER,
  blocked         TEXT,
  agent           TEXT,
  model           TEXT,
  session_id      TEXT,
  prompt_sha256   TEXT,
  cost_usd        REAL,
  cost_estimated  INTEGER NOT NULL DEFAULT 0,
  cost_incomplete INTEGER NOT NULL DEFAULT 0,
  cost_parts      TEXT,
  input_tokens    INTEGER,
  output_tokens   INTEGER,
  repository      TEXT,
  branch          TEXT,
  target          TEXT,
  base            TEXT,
  tip             TEXT,
  diffstat        TEXT,
  pull_request    TEXT,
  -- JSON, in the shapes of model/flags.ts.
  flags           TEXT,
  proof           TEXT,
  owes_publishing INTEGER NOT NULL DEFAULT 0,
  rejection       TEXT,
  worktree_path   TEXT,
  runner          TEXT,
  location        TEXT,
  pending         TEXT
) STRICT;
`;

const KEPT_COLUMNS = `harness, trigger, attempt, retry_of, reply_to, parent, count, params, due_at, started_at, ended_at,
  changed_at, has_folder, outcome, reason, message, exit_code, answer, ticks, blocked, agent, model, session_id,
  prompt_sha256, cost_usd, cost_estimated, cost_incomplete, cost_parts, input_tokens, output_tokens, repository, branch,
  target, base, tip, diffstat, worktree_path, runner, location, pending`;

const CONVERSION = `
-- A release that was only owed becomes a queued run.
INSERT INTO old (harness, trigger, outcome, changed_at, place)
  SELECT harness, 'release', 'queued', unixepoch() * 1000, 0 FROM standings WHERE owed = 1;
DROP INDEX standings_owed;
ALTER TABLE standings DROP COLUMN owed;

-- A retry or a reply belongs to the task of the run before it.
CREATE TEMP TABLE later_runs (id INTEGER PRIMARY KEY, task INTEGER NOT NULL);
WITH RECURSIVE chain (id, task) AS (
  SELECT id, id FROM old WHERE coalesce(retry_of, reply_to) NOT NULL
  UNION ALL
  SELECT chain.id, earlier.id FROM chain JOIN old ON old.id = chain.task
    JOIN old AS earlier ON earlier.id = coalesce(old.retry_of, old.reply_to) AND earlier.id < old.id
)
INSERT INTO later_runs SELECT id, min(task) FROM chain GROUP BY id;
-- Only a task's last run may be active, so an earlier active one becomes a task of its own.
DELETE FROM later_runs WHERE id IN (SELECT id FROM old WHERE ended_at IS NULL)
  AND id NOT IN (SELECT max(id) FROM later_runs GROUP BY task);

INSERT INTO sqlite_sequence (name, seq) SELECT 'runs', seq FROM sqlite_sequence WHERE name = 'old';
INSERT INTO runs (id, task, end_order, ${KEPT_COLUMNS})
  SELECT id, coalesce(task, id), iif(ended_at NOT NULL, row_number() OVER (ORDER BY min(ended_at, unixepoch() * 1000 + 1000), id), NULL),
         ${KEPT_COLUMNS}
  FROM old LEFT JOIN later_runs USING (id) ORDER BY id;
CREATE INDEX runs_by_task ON runs (task);

INSERT INTO changes (id, task, run, repository, branch, target, base, tip, published_tip, review, compared, patch_id, goes_with)
  SELECT id, (SELECT task FROM runs WHERE id = old.id), id, repository, branch, target, base, tip,
         iif(outcome = 'success', tip, input ->> '$.reply.branch.publishedTip'), review, compared, patch_id,
         iif(review = 'waiting', NULL, goes_with)
  FROM old WHERE id IN (
    SELECT max(id) FROM old WHERE review NOT NULL AND branch NOT NULL AND repository NOT NULL GROUP BY repository, branch);
CREATE INDEX changes_by_task ON changes (task);

INSERT INTO tasks (id, harness, input, payload_id, when_blocked, state, why, not_before, waiting_for, closed_as, run,
                   worked_run, owner, place, stop_request)
  SELECT task, harness, nullif(json_remove(input, '$.reply'), '{}'), payload_id,
         iif(coalesce(input, place) NOT NULL, 'wait', 'skip'), state,
         CASE WHEN state != 'queued' THEN NULL WHEN coalesce(owner, place) IS NULL THEN 'later'
              WHEN trigger = 'retry' THEN 'retry' WHEN trigger = 'release' THEN 'limit'
              WHEN trigger = 'reply' THEN 'message' ELSE 'new' END,
         iif(state = 'queued', coalesce(not_before, 0), NULL),
         iif(state = 'waiting', 'review', NULL),
         CASE WHEN state != 'closed' THEN NULL WHEN review IN ('accepted', 'rejected') THEN review
              WHEN outcome = 'success' THEN 'done' WHEN outcome IN ('skipped', 'missed') THEN 'skipped'
              WHEN outcome = 'cancelled' THEN 'cancelled' ELSE 'failed' END,
         id, coalesce(iif(ended_at IS NULL, input ->> '$.reply.to', NULL), worked_run),
         iif(state = 'running', coalesce(owner, ''), iif(state = 'queued', owner, NULL)),
         iif(state = 'running' OR (state = 'queued' AND owner IS NULL), place, NULL),
         iif(state = 'running', stop_request, NULL)
  FROM (
    SELECT old.*, task, worked_run,
           CASE WHEN ended_at IS NULL THEN outcome
                WHEN EXISTS (SELECT * FROM changes WHERE task = last.task AND review = 'waiting') THEN 'waiting'
                ELSE 'closed' END AS state
    FROM (SELECT task, max(id) AS id,
                 max(iif(ended_at NOT NULL AND outcome != 'skipped' AND coalesce(prompt_sha256, branch) NOT NULL, id, NULL)) AS worked_run
          FROM runs GROUP BY task) AS last JOIN old USING (id));

-- Each retry and release of a reply had its own copy of the message.
INSERT INTO messages (task, after, author, text, state)
  SELECT runs.task, id - 1, 'user', input ->> '$.reply.message', iif(old.started_at IS NULL, 'withdrawn', 'heard')
  FROM old JOIN runs USING (id) WHERE input ->> '$.reply.message' NOT NULL AND (old.trigger = 'reply' OR runs.task = id) ORDER BY id;
UPDATE messages SET state = 'new' WHERE id IN (
  SELECT max(messages.id) FROM messages JOIN runs USING (task) WHERE ended_at IS NULL AND reply_to NOT NULL GROUP BY task);
UPDATE messages SET settled_by = after + 1 WHERE state != 'new';

DROP TABLE later_runs;
DROP TABLE old;
`;

const INDEXES = `
CREATE INDEX runs_by_harness ON runs (harness);
CREATE INDEX runs_by_outcome ON runs (outcome);
CREATE INDEX runs_by_time ON runs (changed_at);
CREATE INDEX runs_ended ON runs (harness, end_order) WHERE end_order NOT NULL;
CREATE INDEX runs_with_folder ON runs (harness) WHERE has_folder = 1;
CREATE TRIGGER success_is_fresh AFTER UPDATE OF outcome ON runs WHEN new.outcome = 'success' BEGIN
  REPLACE INTO freshness (harness, since, succeeded, alerted)
    VALUES (new.harness, coalesce(new.ended_at, new.changed_at), 1, 0);
END;

-- A line may be long, and a look at the queue must not cost more for that.
CREATE INDEX tasks_open ON tasks (state, harness, why, when_blocked, waiting_for) WHERE state != 'closed';
CREATE UNIQUE INDEX tasks_by_key ON tasks (key) WHERE key NOT NULL AND state != 'closed';
CREATE INDEX tasks_by_first_key ON tasks (first_key) WHERE first_key NOT NULL AND state != 'closed';
CREATE INDEX tasks_owned ON tasks (run) WHERE owner NOT NULL;
CREATE INDEX tasks_in_line ON tasks (harness, place) WHERE state = 'queued' AND owner IS NULL;
CREATE INDEX tasks_in_lane ON tasks (harness, lane, place) WHERE state = 'queued' AND owner IS NULL;
CREATE INDEX tasks_by_place ON tasks (place) WHERE place NOT NULL;
CREATE INDEX tasks_later ON tasks (not_before) WHERE state = 'queued' AND why = 'later';
CREATE INDEX tasks_by_payload ON tasks (payload_id) WHERE payload_id NOT NULL;
CREATE INDEX tasks_by_source ON tasks (harness, input ->> '$.event.source') WHERE input NOT NULL;
CREATE INDEX changes_waiting ON changes (run) WHERE review = 'waiting';
CREATE INDEX changes_going ON changes (goes_with) WHERE goes_with NOT NULL;
CREATE INDEX messages_by_task ON messages (task);
`;

export function introduceTasks(handle: DatabaseSync, folder: string | null): void {
  if (folder !== null) locateBranches(handle, folder);
  handle.exec(TABLES + CONVERSION + INDEXES);
}

/** The processes that a store of an older format says are at work. */
export function ownersBeforeTasks(handle: DatabaseSync): string[] {
  if (handle.prepare("SELECT * FROM sqlite_schema WHERE name = 'tasks'").get()) return [];
  return handle
    .prepare("SELECT DISTINCT owner FROM runs WHERE ended_at IS NULL AND owner NOT NULL")
    .all()
    .map((row) => String(row.owner));
}
