import type { Outcome, Run } from "../model/run.ts";
import { AWAITS_REVIEW } from "./changes.ts";
import { Queries, selecting } from "./database.ts";

const FIELDS =
  selecting(`id, task, harness, trigger, outcome, reason, message, attempt, retryOf, replyTo, parent, count,
  params, dueAt, startedAt, endedAt, changedAt, hasFolder, exitCode, answer, ticks, blocked, agent, model, sessionId,
  promptSha256, costUsd, costEstimated, costIncomplete, inputTokens, outputTokens, repository, branch, target, base,
  diffstat, pullRequest, rejection, flags, proof, owesPublishing, worktreePath, runner, location, pending`);

/** What a run shows of its task and of its change. A branch that was added to by hand is decided at another tip. */
const BORROWED = `(SELECT input FROM tasks WHERE id = runs.task) AS input,
  (SELECT owner FROM tasks WHERE id = runs.task AND run = runs.id) AS owner,
  coalesce((SELECT tip FROM changes WHERE run = runs.id), tip) AS tip,
  (SELECT iif(run = runs.id, review, 'superseded') FROM changes
    WHERE branch = runs.branch AND repository = runs.repository AND run >= runs.id) AS review`;

export const SELECT = `SELECT ${FIELDS}, ${BORROWED} FROM runs`;

const OWNED = "id IN (SELECT run FROM tasks INDEXED BY tasks_owned WHERE owner NOT NULL)";

/** Of a run that an open task may still need, or whose branch is still to be decided. */
const IS_NEEDED = `(EXISTS (SELECT * FROM tasks WHERE id = runs.task AND state != 'closed' AND runs.id IN (run, worked_run))
  OR EXISTS (SELECT * FROM changes WHERE run = runs.id AND ${AWAITS_REVIEW}))`;

type Columns = Omit<Run, "input" | "owner" | "review">;

/** What tells one run of a task from another, when it is queued. */
export type NewRun = Pick<Run, "trigger"> &
  Partial<Pick<Run, "message" | "attempt" | "retryOf" | "replyTo" | "parent" | "count" | "dueAt" | "runner">>;

export interface RunFilter {
  harness?: string;
  outcome?: Outcome;
  since?: number;
  /** Leaves out the events that wait, and the runs that are set for later. */
  withoutLines?: boolean;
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

export class Runs extends Queries {
  /** The number that the next run will have. */
  nextId(): number {
    return (this.db.value("SELECT seq FROM sqlite_sequence WHERE name = 'runs'") ?? 0) + 1;
  }

  /** Returns its number. */
  queue(run: NewRun & Pick<Run, "task" | "harness" | "changedAt">): number {
    return this.db.insert("runs", { ...run, outcome: "queued" });
  }

  update(id: number, patch: Partial<Columns>): Run {
    this.db.update("runs", id, patch);
    return this.get(id) as Run;
  }

  end({ id, harness }: Run, ending: Partial<Columns> & Pick<Run, "outcome" | "endedAt" | "changedAt">): Run {
    const sql = "SELECT max(end_order) FROM runs INDEXED BY runs_ended WHERE harness = ? AND end_order NOT NULL";
    const endOrder = (this.db.value(sql, harness) ?? 0) + 1;
    this.db.update("runs", id, { ...ending, endOrder });
    return this.get(id) as Run;
  }

  delete(id: number): void {
    this.db.run("DELETE FROM runs WHERE id = ?", id);
    this.db.run("DELETE FROM changes WHERE run = ?", id);
  }

  get(id: number): Run | undefined {
    return this.db.get(`${SELECT} WHERE id = ?`, id);
  }

  /** The run as it is stored now or, if `absorbSkip` has merged it away, the harness's latest skip. */
  current(run: Pick<Run, "id" | "harness">): Run | undefined {
    return this.get(run.id) ?? this.list({ harness: run.harness, outcome: "skipped", limit: 1 })[0];
  }

  /** Newest first. */
  list({ harness, outcome, since, withoutLines, limit }: RunFilter): Run[] {
    // The bound on id ends the scan where the window does, however long the history before it.
    const window =
      "id >= (SELECT min(id) FROM runs INDEXED BY runs_by_time WHERE changed_at >= ?3) AND +changed_at >= ?3";
    const conditions = [
      harness && "harness = ?1",
      outcome && "outcome = ?2",
      since !== undefined && window,
      withoutLines && `(ended_at NOT NULL OR ${OWNED})`,
    ].filter(Boolean);
    const sql = `${SELECT} WHERE ${conditions.join(" AND ") || "true"} ORDER BY id DESC LIMIT ?4`;
    return this.db.all(sql, harness ?? null, outcome ?? null, since ?? null, limit);
  }

  /** Oldest first. */
  ofTask(task: number): Run[] {
    return this.db.all(`${SELECT} WHERE task = ? ORDER BY id`, task);
  }

  /** The queued and running runs that a process owns, of one harness or of all, oldest first. */
  active(harness?: string): Run[] {
    return this.db.all(`${SELECT} WHERE ${OWNED} AND +harness = coalesce(?, harness) ORDER BY id`, harness ?? null);
  }

  /** The runs whose branches wait for review, oldest first. */
  waiting(): Run[] {
    return this.db.all(`${SELECT} WHERE id IN (SELECT run FROM changes WHERE review = 'waiting') ORDER BY id`);
  }

  running(): Run[] {
    return this.db.all(`${SELECT} WHERE outcome = 'running'`);
  }

  /** The harness's run just before this one, other than a release that waits. */
  before(run: Run): Run | undefined {
    const sql = `${SELECT} WHERE harness = ? AND id < ? AND NOT (trigger = 'release' AND started_at IS NULL)`;
    return this.db.get(`${sql} ORDER BY id DESC LIMIT 1`, run.harness, run.id);
  }

  retryOf(run: Run): Run | undefined {
    return this.db.get(`${SELECT} WHERE task = ? AND retry_of = ? ORDER BY id`, run.task, run.id);
  }

  /** The record of each harness that ended last, other than a skip that merely follows from its not being free to run. */
  lastOfEach(harnesses: string[]): Run[] {
    return this.#lastEnded(harnesses, "coalesce(reason, '') NOT IN ('overlap', 'paused', 'held', 'outside_hours')");
  }

  /** The harness's last run that started and was not skipped. */
  lastRealOf(harness: string): Run | undefined {
    return this.#lastEnded([harness], "started_at IS NOT NULL AND outcome != 'skipped'")[0];
  }

  #lastEnded(harnesses: string[], condition: string): Run[] {
    const last = `SELECT id FROM runs INDEXED BY runs_ended
      WHERE harness = name.value AND end_order NOT NULL AND ${condition} ORDER BY end_order DESC LIMIT 1`;
    return this.db.all(`${SELECT} WHERE id IN (SELECT (${last}) FROM json_each(?) AS name)`, JSON.stringify(harnesses));
  }

  /** The records that still have a folder, newest first. */
  withFolder(harness: string, limit = -1): Run[] {
    const sql = `${SELECT} INDEXED BY runs_with_folder WHERE harness = ? AND has_folder = 1 ORDER BY id DESC LIMIT ?`;
    return this.db.all(sql, harness, limit);
  }

  /** The harness's ended runs that have a folder, the last to end first. */
  endedWithFolder(harness: string): { id: number; task: number; isSkip: 0 | 1; isNeeded: 0 | 1 }[] {
    const sql = `SELECT id, task, outcome = 'skipped' AS isSkip, ${IS_NEEDED} AS isNeeded FROM runs INDEXED BY runs_with_folder
      WHERE harness = ? AND has_folder = 1 AND ended_at NOT NULL ORDER BY end_order DESC`;
    return this.db.all(sql, harness);
  }

  /** The group that changed last comes first. Beside `max`, SQLite takes `id` from the row that has the maximum. */
  groupsBetween(since: number, until: number): RunGroup[] {
    return this.db.all(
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
    const sql = "SELECT max(changed_at) FROM runs WHERE changed_at < ?";
    return this.db.value(sql, time);
  }

  /** A batch of the ended runs that have not changed since `time`, and that nothing needs. A task's last run goes last. */
  olderThan(time: number): (Pick<Run, "id" | "task" | "hasFolder"> & { payloadId: number | null })[] {
    const isLastOfSeveral = `id = (SELECT run FROM tasks WHERE id = runs.task)
      AND EXISTS (SELECT * FROM runs AS other WHERE task = runs.task AND id != runs.id)`;
    const addsToOpenTasksCost = "cost_usd NOT NULL AND (SELECT state FROM tasks WHERE id = runs.task) != 'closed'";
    const sql = `SELECT id, task, has_folder AS hasFolder, (SELECT payload_id FROM tasks WHERE id = runs.task) AS payloadId
      FROM runs WHERE changed_at < ? AND ended_at NOT NULL AND NOT ${IS_NEEDED} AND NOT (${isLastOfSeveral})
        AND NOT (${addsToOpenTasksCost}) LIMIT 2000`;
    return this.db.all(sql, time);
  }
}
