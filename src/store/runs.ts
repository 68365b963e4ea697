import { LOCAL_POOL } from "../config/runner.ts";
import type { Outcome, Run } from "../model/run.ts";
import { columnOf, type Database, selecting } from "./database.ts";

const FIELDS = selecting(`id, harness, trigger, outcome, reason, message, attempt, retryOf, count, dueAt, notBefore,
  startedAt, endedAt, changedAt, exitCode, answer, costUsd, inputTokens, outputTokens, sessionId, promptSha256, branch,
  diffstat, ticks, blocked, owner, stopRequest, hasFolder, agent, model, costEstimated, costIncomplete, input, replyTo,
  repository, base, tip, target, worktreePath, review, payloadId, place, parent, params, runner, location, pending`);
export const SELECT = `SELECT ${FIELDS} FROM runs`;

export interface RunFilter {
  harness?: string;
  outcome?: Outcome;
  since?: number;
  /** Leaves out the events that wait, and the runs that are set for later. */
  withoutBacklog?: boolean;
  limit: number;
}

/** Records of one harness with one outcome and reason. */
export interface RunGroup extends Pick<Run, "harness" | "outcome" | "reason"> {
  records: number;
  count: number;
  latestId: number;
  costUsd: number | null;
  /** Records of an agent that ran at a cost nobody knows. */
  unpriced: number;
}

/** The record of a run that left a branch in a known repository. */
export type BranchRun = Run & { branch: string; repository: string };

export const hasBranch = (run: Run): run is BranchRun => run.branch !== null && run.repository !== null;

/** What only the review needs of a record. The migration says what they mean. */
interface ReviewNotes {
  compared: string | null;
  goesWith: number | null;
  patchId: string | null;
}

/** Of a record whose branch waits for review, or is kept until one that does is decided. */
const AWAITS_REVIEW = `(review IS 'waiting' OR
  EXISTS (SELECT * FROM runs AS newer WHERE newer.id = runs.goes_with AND newer.review = 'waiting'))`;

export class Runs {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  insert(fields: Pick<Run, "harness" | "trigger" | "outcome" | "changedAt"> & Partial<Run>): Run {
    return this.get(this.#db.insert("runs", fields)) as Run;
  }

  update(id: number, patch: Partial<Run & ReviewNotes & { parallel: 0 | 1 }>): Run {
    const assignments = Object.keys(patch).map((name) => `${columnOf(name)} = ?`);
    this.#db.run(`UPDATE runs SET ${assignments} WHERE id = ?`, ...Object.values(patch), id);
    return this.get(id) as Run;
  }

  delete(id: number): void {
    this.#db.run("DELETE FROM runs WHERE id = ?", id);
  }

  get(id: number): Run | undefined {
    return this.#db.get(`${SELECT} WHERE id = ?`, id);
  }

  /** The record as it is now. One that ended as a skip may have been merged into a later skip since. */
  current(run: Pick<Run, "id" | "harness">): Run | undefined {
    return this.get(run.id) ?? this.list({ harness: run.harness, outcome: "skipped", limit: 1 })[0];
  }

  /** Newest first. */
  list({ harness, outcome, since, withoutBacklog, limit }: RunFilter): Run[] {
    // The bound on id ends the scan where the window does, however long the history before it.
    const window =
      "id >= (SELECT min(id) FROM runs INDEXED BY runs_by_time WHERE changed_at >= ?3) AND +changed_at >= ?3";
    const conditions = [
      harness && "harness = ?1",
      outcome && "outcome = ?2",
      since !== undefined && window,
      withoutBacklog && "coalesce(ended_at, owner) IS NOT NULL",
    ].filter(Boolean);
    const sql = `${SELECT} WHERE ${conditions.join(" AND ") || "true"} ORDER BY id DESC LIMIT ?4`;
    return this.#db.all(sql, harness ?? null, outcome ?? null, since ?? null, limit);
  }

  /** The harness's queued and running records, less its backlog, oldest first. */
  activeOf(harness: string): Run[] {
    return this.#db.all(`${SELECT} INDEXED BY runs_owned WHERE harness = ? AND owner IS NOT NULL ORDER BY id`, harness);
  }

  /** Every queued and running record, less the backlog, oldest first. */
  active(): Run[] {
    return this.#db.all(`${SELECT} INDEXED BY runs_owned WHERE owner IS NOT NULL ORDER BY id`);
  }

  /** The runs whose branches wait for review, oldest first. */
  waiting(): (BranchRun & Pick<ReviewNotes, "compared">)[] {
    return this.#db.all(`SELECT ${FIELDS}, compared FROM runs INDEXED BY runs_waiting
      WHERE review = 'waiting' AND repository IS NOT NULL ORDER BY id`);
  }

  /** The ended runs of format 1 whose branches nobody has looked for yet. */
  unlocated(): (Run & { branch: string })[] {
    return this.#db.all(`${SELECT} INDEXED BY runs_unlocated
      WHERE branch IS NOT NULL AND repository IS NULL AND compared IS NULL AND ended_at IS NOT NULL`);
  }

  /** The runs whose branches are due to be deleted. */
  withBranchToDelete(): BranchRun[] {
    return this.#db.all(`${SELECT} INDEXED BY runs_going WHERE goes_with IS NOT NULL AND NOT ${AWAITS_REVIEW}`);
  }

  /** Has the branches that were to go with one run go with another. */
  passOnBranches(fromId: number, toId: number): void {
    this.#db.run("UPDATE runs SET goes_with = ? WHERE goes_with = ?", toId, fromId);
  }

  running(): Run[] {
    return this.#db.all(`${SELECT} WHERE outcome = 'running'`);
  }

  /** The next queued record, in order of arrival, whose time has come, and which waits for none of `fullPools`. */
  nextQueued(afterId: number, now: number, fullPools: string[]): Run | undefined {
    const sql = `${SELECT} INDEXED BY runs_queued
      WHERE owner IS NOT NULL AND outcome = 'queued' AND id > ? AND coalesce(not_before, 0) <= ?
        AND coalesce(runner, ?) NOT IN (SELECT value FROM json_each(?)) ORDER BY id LIMIT 1`;
    return this.#db.get(sql, afterId, now, LOCAL_POOL, JSON.stringify(fullPools));
  }

  /** The queued records that another run asked for, and whose time has come. */
  queuedWithParent(now: number): Run[] {
    const isDue = "outcome = 'queued' AND parent IS NOT NULL AND coalesce(not_before, 0) <= ?";
    return this.#db.all(`${SELECT} INDEXED BY runs_nested WHERE ${isDue}`, now);
  }

  /** When the owner's first queued record may start; 0 is as soon as there is room. */
  nextStart(owner: string): number | undefined {
    const sql =
      "SELECT min(coalesce(not_before, 0)) AS time FROM runs INDEXED BY runs_queued WHERE outcome = 'queued' AND owner = ?";
    return this.#db.get<{ time: number | null }>(sql, owner)?.time ?? undefined;
  }

  /** Every process that owns an active record. */
  owners(): string[] {
    const sql = "SELECT DISTINCT owner FROM runs INDEXED BY runs_owned WHERE owner IS NOT NULL";
    return this.#db.all<{ owner: string }>(sql).map((row) => row.owner);
  }

  /** The harness's record just before this one. */
  before(run: Run): Run | undefined {
    return this.#db.get(`${SELECT} WHERE harness = ? AND id < ? ORDER BY id DESC LIMIT 1`, run.harness, run.id);
  }

  retryOf(run: Run): Run | undefined {
    return this.#db.get(`${SELECT} WHERE harness = ? AND id > ?2 AND retry_of = ?2`, run.harness, run.id);
  }

  /** The record of each harness that ended last, other than a skip that merely follows from its not being free to run. */
  lastOfEach(harnesses: string[]): Run[] {
    return this.#lastEnded(harnesses, "coalesce(reason, '') NOT IN ('overlap', 'paused', 'held', 'outside_hours')");
  }

  /** The harness's last run that started and was not skipped. */
  lastRealOf(harness: string): Run | undefined {
    return this.#lastEnded([harness], "started_at IS NOT NULL AND outcome != 'skipped'")[0];
  }

  /** Ids are in order of time even when the clock is not. But an event, or a parallel run, may end long after later ones. */
  #lastEnded(harnesses: string[], condition: string): Run[] {
    const ended = `harness = name.value AND ended_at IS NOT NULL AND ${condition}`;
    const newest = `SELECT id FROM runs INDEXED BY runs_ended WHERE ${ended} ORDER BY id DESC LIMIT 1`;
    const lastUnordered = `SELECT id FROM runs INDEXED BY runs_ended_unordered
      WHERE ${ended} AND (place IS NOT NULL OR parallel = 1) ORDER BY ended_at DESC, id DESC LIMIT 1`;
    const last = `SELECT id FROM runs WHERE id IN ((${newest}), (${lastUnordered})) ORDER BY ended_at DESC, id DESC LIMIT 1`;
    return this.#db.all(
      `${SELECT} WHERE id IN (SELECT (${last}) FROM json_each(?) AS name)`,
      JSON.stringify(harnesses),
    );
  }

  /** The records that still have a folder, newest first. */
  withFolder(harness: string, limit = -1): Run[] {
    const sql = `${SELECT} INDEXED BY runs_with_folder WHERE harness = ? AND has_folder = 1 ORDER BY id DESC LIMIT ?`;
    return this.#db.all(sql, harness, limit);
  }

  /** The group that changed last comes first. Beside `max`, SQLite takes `id` from the row that has the maximum. */
  groupsBetween(since: number, until: number): RunGroup[] {
    return this.#db.all(
      `SELECT harness, outcome, reason, count(*) AS records, sum(count) AS count,
              max(changed_at) AS changedAt, id AS latestId,
              sum(cost_usd) AS costUsd, sum((cost_usd IS NULL OR cost_incomplete) AND prompt_sha256 IS NOT NULL AND ended_at IS NOT NULL) AS unpriced
       FROM runs INDEXED BY runs_by_time WHERE changed_at BETWEEN ? AND ?
       GROUP BY harness, outcome, reason ORDER BY changedAt DESC, latestId DESC`,
      since,
      until,
    );
  }

  /** When a record last changed before `time`. */
  lastChangeBefore(time: number): number | undefined {
    const sql = "SELECT max(changed_at) AS time FROM runs WHERE changed_at < ?";
    return this.#db.get<{ time: number | null }>(sql, time)?.time ?? undefined;
  }

  /** A batch of the ended records that have not changed since `time`, and that the review no longer needs. */
  olderThan(time: number): Pick<Run, "id" | "hasFolder" | "payloadId">[] {
    const sql = `SELECT id, has_folder AS hasFolder, payload_id AS payloadId FROM runs
      WHERE changed_at < ? AND ended_at IS NOT NULL AND NOT ${AWAITS_REVIEW} LIMIT 2000`;
    return this.#db.all(sql, time);
  }
}
