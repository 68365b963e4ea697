import { LOCAL_POOL } from "../config/runner.ts";
import type { StopRequest } from "../model/reasons.ts";
import type { AtRest, Queued, Task, TaskState } from "../model/task.ts";
import { type Database, Queries, selecting } from "./database.ts";
import type { Runs } from "./runs.ts";

const SELECT = `SELECT ${selecting(`id, harness, input, key, payloadId, whenBlocked, state, why, notBefore, waitingFor, closedAs,
  run, workedRun, owner, place, stopRequest, interruptions, faults, firstKey, lane`)} FROM tasks`;

const OPEN = "INDEXED BY tasks_open WHERE state != 'closed'";
const OWNED = "INDEXED BY tasks_owned WHERE owner NOT NULL";
const UNOWNED = "INDEXED BY tasks_in_line WHERE state = 'queued' AND owner IS NULL";
const LATER = "INDEXED BY tasks_later WHERE state = 'queued' AND why = 'later' AND not_before <= ?";
/** A task whose worktree the user has open keeps its place, and lets the others pass. */
const HAS_TURN = "place NOT NULL AND id NOT IN (SELECT task FROM openings)";
const IN_LINE = `${UNOWNED} AND harness = ? AND ${HAS_TURN}`;
const BY_LANE = "INDEXED BY tasks_in_lane WHERE state = 'queued' AND owner IS NULL AND harness = ?";

type Row = Omit<Task, "input" | "state" | "run"> &
  ReturnType<typeof columnsFor> & { input: string | null; run: number };

/** Which run of a task is the current one, whose it is, and whether it is to stop. */
export type Control = Pick<Row, "run" | "owner" | "stopRequest">;

/** As much of a queued task as tells when its turn is. */
export interface Turn extends Pick<Task, "id" | "harness" | "lane" | "place"> {
  notBefore: number;
}

/** How a task waits in the queue: with an owner, at a place in its harness's line, or with neither until its time. */
export type Queueing = Pick<Task, "whenBlocked" | "owner" | "place"> & { state: Queued };

function columnsFor(state: TaskState) {
  return {
    state: state.is,
    why: state.is === "queued" ? state.why : null,
    notBefore: state.is === "queued" ? state.notBefore : null,
    waitingFor: state.is === "waiting" ? state.for : null,
    closedAs: state.is === "closed" ? state.as : null,
  };
}

/** The store's constraints see to it that each state has its columns. */
function stateIn({ state: is, why, notBefore, waitingFor, closedAs }: Row): TaskState {
  const details = { queued: { why, notBefore }, running: {}, waiting: { for: waitingFor }, closed: { as: closedAs } };
  return { is, ...details[is] } as TaskState;
}

const asJson = (input: Task["input"]): string | null => (Object.keys(input).length > 0 ? JSON.stringify(input) : null);

/** The tasks, and each move that one can make. */
export class Tasks extends Queries {
  readonly #runs: Runs;

  constructor(db: Database, runs: Runs) {
    super(db);
    this.#runs = runs;
  }

  add(task: Pick<Task, "id" | "harness" | "input" | "key" | "payloadId">, { state, ...queueing }: Queueing): void {
    const derived = { input: asJson(task.input), firstKey: task.key, run: task.id };
    this.db.insert("tasks", { ...task, ...derived, ...queueing, ...columnsFor(state) });
  }

  /** Puts the task back in the queue, where `run` waits to start. */
  requeue(id: number, run: number, { state, ...queueing }: Queueing): void {
    this.#set(id, { run, ...queueing, ...columnsFor(state), stopRequest: null });
  }

  start(id: number, owner: string): void {
    this.#set(id, { ...columnsFor({ is: "running" }), owner });
  }

  /** Leaves the task waiting for a person, or closes it. Its counts of interruptions and faults start afresh. */
  rest(id: number, state: AtRest): void {
    this.#set(id, { ...columnsFor(state), owner: null, place: null, stopRequest: null, interruptions: 0, faults: 0 });
  }

  handOver(id: number, owner: string, whenBlocked: Task["whenBlocked"]): void {
    this.#set(id, { owner, whenBlocked });
  }

  setKey(id: number, key: string | null): void {
    this.#set(id, { key });
  }

  askToStop(id: number, stopRequest: StopRequest): void {
    this.#set(id, { stopRequest });
  }

  noteProgress(id: number, progress: Partial<Pick<Task, "workedRun" | "interruptions" | "faults">>): void {
    this.#set(id, progress);
  }

  /** Ends the wait of the harness's tasks, or of one lane's, that were put off for this reason. Returns whether there were any. */
  wake(harness: string, why: "limit" | "fault", lane?: string): boolean {
    const snoozed = `SELECT id FROM tasks ${OPEN} AND state = 'queued' AND harness = ? AND why = ? AND not_before > 0`;
    const sql = `UPDATE tasks SET not_before = 0 WHERE id IN (${snoozed}) AND lane = coalesce(?, lane) RETURNING run`;
    const woken = this.db.column<number>(sql, harness, why, lane ?? null);
    for (const run of woken) this.#runs.update(run, { message: null });
    return woken.length > 0;
  }

  /** Sets a queued task that has no owner aside as a failure, in such a way that `unpark` can undo it. */
  park(id: number): void {
    this.#set(id, { state: "waiting", waitingFor: "failure" });
  }

  unpark(id: number): void {
    this.#set(id, { state: "queued", waitingFor: null });
  }

  /** Forgets a task, with its messages, once it has no run left. */
  deleteIfEmpty(id: number): void {
    if (this.db.get("SELECT 1 FROM runs WHERE task = ?", id)) return;
    this.db.run("DELETE FROM tasks WHERE id = ?", id);
    this.db.run("DELETE FROM messages WHERE task = ?", id);
    this.db.run("DELETE FROM forge_marks WHERE task = ?", id);
  }

  get(id: number): Task | undefined {
    return this.#list("WHERE id = ?", id)[0];
  }

  openWithKey(key: string): Task | undefined {
    return this.#list("WHERE key = ? AND state != 'closed'", key)[0];
  }

  /** The latest open task that was made with the key, whether or not it has it still. */
  openWithFirstKey(key: string): Task | undefined {
    return this.#list("WHERE first_key = ? AND state != 'closed' ORDER BY id DESC LIMIT 1", key)[0];
  }

  /** The tasks that a process is to start or is watching, of one harness or of all, in order of arrival. */
  owned(harness?: string): Task[] {
    return this.#list(`${OWNED} AND harness = coalesce(?, harness) ORDER BY run`, harness ?? null);
  }

  /** The open tasks in one state, of one harness or of all, oldest first. */
  inState(state: "queued" | "running" | "waiting", harness?: string): Task[] {
    return this.#list(`${OPEN} AND state = ? AND harness = coalesce(?, harness) ORDER BY id`, state, harness ?? null);
  }

  /** As little as the watcher of a live run needs, since it asks many times a second. */
  control(id: number): Control | undefined {
    return this.db.get("SELECT run, owner, stop_request AS stopRequest FROM tasks WHERE id = ?", id);
  }

  /** Those that wait for review, and have no branch that does. */
  answersOnly(): Task[] {
    const branches = "SELECT * FROM changes INDEXED BY changes_by_task WHERE task = tasks.id AND review = 'waiting'";
    return this.#list(`${OPEN} AND waiting_for = 'review' AND NOT EXISTS (${branches})`);
  }

  /** The queued tasks in their order, those that are set for later last: all of them, or the first of each harness. */
  inOrder(harness: string | undefined, mostOfEach = Number.MAX_SAFE_INTEGER): Task[] {
    const order = "ORDER BY why = 'later', iif(why = 'later', not_before, coalesce(place, run)), id";
    const ranked = `SELECT id, row_number() OVER (PARTITION BY harness ${order}) AS rank
      FROM tasks ${OPEN} AND state = 'queued' AND harness = coalesce(?, harness)`;
    return this.#list(`WHERE id IN (SELECT id FROM (${ranked}) WHERE rank <= ?) ${order}`, harness ?? null, mostOfEach);
  }

  countQueued(harness?: string): { harness: string; count: number }[] {
    const sql = `SELECT harness, count(*) AS count FROM tasks ${OPEN} AND state = 'queued'`;
    return this.db.all(`${sql} AND harness = coalesce(?, harness) GROUP BY harness`, harness ?? null);
  }

  /** How many wait for an answer or after a failure. */
  countStuck(): number {
    const sql = `SELECT count(*) FROM tasks ${OPEN} AND state = 'waiting' AND waiting_for != 'review'`;
    return this.db.value(sql) ?? 0;
  }

  /** The one that ran last comes first. */
  closed(harness: string | undefined, limit: number): Task[] {
    // Closed tasks have no index, so a harness's are found through its runs.
    const lastRuns = `SELECT task FROM runs WHERE ${harness === undefined ? "?1 IS NULL" : "harness = ?1"}
      AND EXISTS (SELECT * FROM tasks WHERE id = task AND run = runs.id AND state = 'closed') ORDER BY id DESC LIMIT ?2`;
    return this.#list(`WHERE id IN (${lastRuns}) ORDER BY run DESC`, harness ?? null, limit);
  }

  /** The open tasks that have an issue or a pull request, or have failed to get one. Oldest first. */
  onForges(): Task[] {
    const hasPull =
      "EXISTS (SELECT * FROM runs WHERE task = tasks.id AND (pull_request NOT NULL OR reason = 'publish'))";
    return this.#list(`${OPEN} AND (input -> '$.issue' NOT NULL OR ${hasPull}) ORDER BY id`);
  }

  parked(): Task[] {
    return this.#list(`${OPEN} AND state = 'waiting' AND why NOT NULL`);
  }

  queuedFor(harness: string, why: Queued["why"]): Task[] {
    return this.#list(`${OPEN} AND state = 'queued' AND harness = ? AND why = ?`, harness, why);
  }

  /** The harness's open tasks that have this input and this payload, whenever it arrived. */
  withInput(harness: string, input: Task["input"], payload: Uint8Array | undefined): Task[] {
    const timeless = (json: string): string => `json_remove(${json}, '$.event.receivedAt')`;
    const isSame = `${timeless("input")} IS ${timeless("?2")}
      AND coalesce((SELECT bytes FROM payloads WHERE id = payload_id), x'') = coalesce(?3, x'')`;
    const sql = `${OPEN} AND state IN ('queued', 'running', 'waiting') AND harness = ?1 AND ${isSame}`;
    return this.#list(sql, harness, asJson(input), payload ?? null);
  }

  /** What counts towards `max_queued`: the tasks that wait for their turn, for their time, and after a failure. */
  countWaiting(harness: string): { queued: number; later: number; failed: number } {
    const sql = "SELECT queued, later, failed FROM waiting_counts WHERE harness = ?";
    return this.db.get(sql, harness) ?? { queued: 0, later: 0, failed: 0 };
  }

  /** Every process that owns a task. */
  owners(): string[] {
    return this.db.column(`SELECT DISTINCT owner FROM tasks ${OWNED}`);
  }

  /** When the owner's first queued task may start; 0 is as soon as there is room. */
  nextStart(owner: string): number | undefined {
    const sql = `SELECT min(not_before) FROM tasks ${OWNED} AND owner = ?`;
    return this.db.value(sql, owner);
  }

  /** The next queued task after that run which has an owner, whose time has come, and which waits for none of `fullPools`. */
  nextOwned(afterRun: number, now: number, fullPools: string[]): Task | undefined {
    const pool = "(SELECT coalesce(runner, ?) FROM runs WHERE id = tasks.run)";
    const sql = `${OWNED} AND run > ? AND not_before <= ? AND ${pool} NOT IN (SELECT value FROM json_each(?)) ORDER BY run LIMIT 1`;
    return this.#list(sql, afterRun, now, LOCAL_POOL, JSON.stringify(fullPools))[0];
  }

  /** The queued tasks that another run asked for, and whose time has come. */
  nested(now: number): Task[] {
    return this.#list(`${OWNED} AND not_before <= ? AND (SELECT parent FROM runs WHERE id = tasks.run) NOT NULL`, now);
  }

  /** The harnesses that have queued tasks with no owner. Each is found by one step in the index, however long its line. */
  harnessesWithLines(): string[] {
    const sql = `SELECT min(harness) FROM tasks ${UNOWNED} AND harness > ?`;
    const after = (name: string) => this.db.value<string>(sql, name);
    const names: string[] = [];
    for (let name = after(""); name; name = after(name)) names.push(name);
    return names;
  }

  /** The first tasks of the harness's line. */
  line(harness: string, limit = -1): Task[] {
    return this.#list(`${IN_LINE} ORDER BY place, id LIMIT ?`, harness, limit);
  }

  lastInLine(harness: string): Task | undefined {
    return this.#list(`${IN_LINE} ORDER BY place DESC LIMIT 1`, harness)[0];
  }

  /** The first tasks of each of the harness's lanes. It is cheap enough for each look at the queue, however long they are. */
  turns(harness: string, limit: number): Turn[] {
    const laneAfter = `SELECT lane FROM tasks ${BY_LANE} AND lane > ? ORDER BY lane LIMIT 1`;
    const sql = `SELECT id, harness, lane, place, not_before AS notBefore
      FROM tasks ${BY_LANE} AND lane = ? AND ${HAS_TURN} ORDER BY place, id LIMIT ?`;
    const turns: Turn[] = [];
    let lane = limit > 0 ? "" : undefined;
    for (; lane !== undefined; [lane] = this.db.column<string>(laneAfter, harness, lane))
      turns.push(...this.db.all<Turn>(sql, harness, lane, limit));
    return turns;
  }

  firstOfEachLane(harness: string): Task[] {
    return this.turns(harness, 1).flatMap(({ id }) => this.get(id) ?? []);
  }

  /**
   * A place behind every task that there is. A task that was set for later gets a place but no run number, so places
   * count too.
   */
  nextPlace(): number {
    const last = this.db.value("SELECT max(place) FROM tasks WHERE place NOT NULL") ?? 0;
    return Math.max(this.#runs.nextId(), last + 1);
  }

  lineLength(harness: string): number {
    return this.db.value(`SELECT count(*) FROM tasks ${IN_LINE}`, harness) ?? 0;
  }

  /** The tasks that are set for later, soonest first. They have no place until their time has come. */
  later(dueBy = Number.MAX_SAFE_INTEGER): Task[] {
    return this.#list(`${LATER} ORDER BY not_before`, dueBy);
  }

  /** The harness's task that is set for the soonest time, unless that is after `dueBy`. */
  firstLater(harness: string, dueBy: number): Task[] {
    return this.#list(`${LATER} AND harness = ? ORDER BY not_before LIMIT 1`, dueBy, harness);
  }

  firstLaterTime(): number | undefined {
    const sql = "SELECT min(not_before) FROM tasks INDEXED BY tasks_later WHERE state = 'queued' AND why = 'later'";
    return this.db.value(sql);
  }

  #list(clauses: string, ...values: (string | number | Uint8Array | null)[]): Task[] {
    return this.db.all<Row>(`${SELECT} ${clauses}`, ...values).map((row) => {
      const { why, notBefore, waitingFor, closedAs, ...fields } = row;
      const run = this.#runs.get(row.run) as Task["run"];
      return { ...fields, input: JSON.parse(row.input ?? "{}"), state: stateIn(row), run };
    });
  }

  #set(id: number, fields: Partial<Row>): void {
    this.db.update("tasks", id, fields);
  }
}
