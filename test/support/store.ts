/** All that the black-box tests know of the store's tables. What a user can do or see, a test does through a verb. */
import { Database } from "bun:sqlite";

const UNIT_MS = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** The columns that hold epoch milliseconds. */
const TIMES = {
  runs: ["due_at", "started_at", "ended_at", "changed_at"],
  slots: ["anchor", "decided"],
  standings: ["paused_at"],
  holds: ["struck_at", "until", "alerted_at"],
  quotas: ["resets_at", "read_at"],
  cooldowns: ["sent_at"],
  freshness: ["since"],
  heartbeat: ["beat_at"],
  residents: ["changed_at"],
  sessions: ["changed_at"],
  deliveries: ["received_at"],
  watches: ["left_at"],
  refusals: ["at"],
  forge_polls: ["polled_at", "failing_since", "alerted_at", "down_until"],
};
/** The tables that have a `day`. */
const DAYS = ["spend", "starts"];
/** Epoch milliseconds inside JSON: table, column, path. */
const JSON_TIMES = [
  ["tasks", "input", "$.event.receivedAt"],
  ["outbox", "failed", "$.at"],
  ["outbox", "failed", "$.retryAt"],
  ["outbox", "failed", "$.quietUntil"],
];

/**
 * Moves every time in the store back by a duration such as "90m", as though that long had passed. "-3h" leaves it as a
 * clock that was ahead would have. Days move by whole days only. A live run that is moved to before the machine's boot has
 * been through a reboot.
 */
export function passTime(box, duration) {
  const ms = Number(duration.slice(0, -1)) * UNIT_MS[duration.at(-1)];
  const moves = [
    ...Object.entries(TIMES).map(
      ([table, columns]) => `UPDATE ${table} SET ${columns.map((column) => `${column} = ${column} - (${ms})`)}`,
    ),
    `UPDATE tasks SET not_before = not_before - (${ms}) WHERE not_before > 0`,
    ...DAYS.map((table) => `UPDATE ${table} SET day = date(day, '${-Math.trunc(ms / UNIT_MS.d)} days')`),
    ...JSON_TIMES.map(
      ([table, column, path]) =>
        `UPDATE ${table} SET ${column} = json_replace(${column}, '${path}', (${column} ->> '${path}') - (${ms}))`,
    ),
    `UPDATE outbox SET payload = json_replace(payload, '$.time',
       strftime('%Y-%m-%dT%H:%M:%fZ', payload ->> '$.time', '${-ms / 1000} seconds'))`,
  ];
  alterStore(box, `BEGIN IMMEDIATE; ${moves.join("; ")}; COMMIT`);
}

/**
 * What `harness runs` lists, oldest first, with times as numbers, and with the `event` and the `notBefore` that it does not
 * show. Much cheaper than the verb, and works while serve is in trouble.
 */
export const storedRuns = (box) =>
  queryStore(
    box,
    `SELECT runs.id, task, runs.harness, trigger, outcome, reason, message, attempt, count, due_at, started_at, ended_at,
            exit_code, answer, branch, ticks, prompt_sha256, iif(run = runs.id, nullif(not_before, 0), NULL) AS notBefore,
            input -> '$.event' AS event FROM runs JOIN tasks ON tasks.id = task ORDER BY runs.id`,
  ).map((run) => ({ ...run, event: JSON.parse(run.event) }));

/** Where each schedule stands: the time that it counts from, and the time up to which its slots are accounted for. */
export const schedulePositions = (box) =>
  queryStore(box, "SELECT harness, signature AS schedule, anchor AS countsFrom, decided AS accountedTo FROM slots");

/** Has the store refuse to note a new "run", "heartbeat" or "delivery", as a full disk would. Returns the undoing. */
export function refuseToStore(box, what) {
  const table = { run: "runs", heartbeat: "heartbeat", delivery: "deliveries", refusal: "refusals" }[what];
  alterStore(
    box,
    `CREATE TRIGGER full_${table} BEFORE INSERT ON ${table} BEGIN SELECT raise(ABORT, 'disk is full'); END`,
  );
  return () => alterStore(box, `DROP TRIGGER full_${table}`);
}

/** Ends every run as lost, as a process would that wrongly took their watchers for dead. */
export const declareRunsLost = (box) =>
  alterStore(
    box,
    `UPDATE runs SET outcome = 'interrupted', reason = 'lost', ended_at = started_at, end_order = id;
     UPDATE tasks SET state = 'closed', closed_as = 'failed', owner = NULL`,
  );

/** Queues more `after` events than there is time to fire. */
export const queueEvents = (box, harness, count) =>
  alterStore(
    box,
    `${numbersUpTo(count)} INSERT INTO runs (task, harness, trigger, outcome, changed_at)
     SELECT 0, '${harness}', 'after', 'queued', ${Date.now()} FROM n;
     INSERT INTO tasks (id, run, place, harness, input, when_blocked, state, why, not_before)
     SELECT id, id, id, harness, '{"params":{}}', 'wait', 'queued', 'new', 0 FROM runs WHERE task = 0;
     UPDATE runs SET task = id WHERE task = 0`,
  );

/** A run every 30 s up to now, of `job-0` to `job-19`, one in eleven a failure. A million reach back 347 days. */
export const fillHistory = (box, count) =>
  alterStore(
    box,
    `${numbersUpTo(count)}, t(i, at) AS (SELECT i, ${Date.now()} - (${count} - i) * 30000 FROM n)
     INSERT INTO runs (task, end_order, harness, trigger, outcome, reason, due_at, started_at, ended_at, changed_at, answer, cost_usd)
     SELECT 0, i, 'job-' || (i % 20), 'schedule', iif(i % 11, 'success', 'failed'), iif(i % 11, NULL, 'exit'),
            at - 9000, at - 9000, at, at, 'Nothing needs attention today.', 0.04 FROM t;
     INSERT INTO tasks (id, run, harness, when_blocked, state, closed_as)
     SELECT id, id, harness, 'skip', 'closed', iif(reason IS NULL, 'done', 'failed') FROM runs WHERE task = 0;
     UPDATE runs SET task = id WHERE task = 0`,
  );

const numbersUpTo = (count) => `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count})`;

// The rest know no table.

export const storeFormat = (box, file) => queryStore(box, "PRAGMA user_version", file)[0].user_version;

/** "ok", or what is damaged. */
export const storeIntegrity = (box) => queryStore(box, "PRAGMA integrity_check").flatMap(Object.values).join("\n");

/** Takes the write lock of a SQLite file, and returns the function that gives it back. */
export function holdLock(box, file = "harness.db", { againstReaders = false } = {}) {
  const db = new Database(`${box.state}/${file}`);
  if (againstReaders) db.run("PRAGMA locking_mode = EXCLUSIVE");
  db.run("PRAGMA busy_timeout = 10000; BEGIN EXCLUSIVE");
  box.onDispose(() => db.close());
  return () => db.close();
}

/** Outside this file, only for tests whose subject is the store's file: its formats, and damage to it. */
export function alterStore(box, sql) {
  using db = new Database(`${box.state}/harness.db`);
  db.run(`PRAGMA busy_timeout = 10000; ${sql}`);
}

/** As `alterStore`, for reading. */
export function queryStore(box, sql, file = "harness.db") {
  using db = new Database(`${box.state}/${file}`, { readwrite: true });
  db.run("PRAGMA busy_timeout = 10000");
  return db.query(sql).all();
}
