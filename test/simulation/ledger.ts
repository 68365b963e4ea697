import { inputOf } from "../../src/model/input.ts";
import { MINUTE, SECOND } from "../../src/text/duration.ts";

const RETRIED = ["exit", "check"];

/** Names the work of a run. The user never gives one input twice, and a slot's work is known by its task. */
export function workOf(run) {
  const { params, event } = inputOf(run);
  return `${run.harness} ${params?.item ?? event?.id ?? `slot ${run.task}`}`;
}

/**
 * Keeps books of its own on each piece of work that Harness has taken on, from what the user asked and what the agents
 * reported. A piece is `owed`, has `failed` and waits for the user, or is `over`.
 */
export class Ledger {
  /** By the name of its work. */
  pieces = new Map();
  /** By name, each branch that waits for review, with its piece and the last run that worked on it. */
  branches = new Map();
  /** The rules that have been put to the test. */
  seen = new Set();
  #open = new Set();
  #running = new Map();
  #disposable = new Set();
  #arrivals = 0;

  /** `line` is `events` or `triggers`, each of which keeps its own order. `at` is the time that it is set for. */
  acknowledge(name, harness, { line = null, at = 0 } = {}) {
    const piece = { name, harness, line, at, arrival: ++this.#arrivals, hasStarted: false, lastRun: null };
    Object.assign(piece, { worked: null, branch: null, failedBranches: [], unheard: [], lastReply: null });
    this.pieces.set(name, piece);
    this.#owe(piece);
    return piece;
  }

  /** Another harness has succeeded. Its event cannot be refused, so past `maxQueued` it waits for the user. */
  followed(name, harness, maxQueued) {
    const waits = (piece) =>
      piece.harness === harness && !piece.isRunning && (piece.hasStarted || piece.wasDue || !piece.at);
    const isFull = [...this.#open].filter(waits).length >= maxQueued;
    const piece = this.acknowledge(name, harness, { line: "events" });
    if (isFull) this.#rest(piece, "failed");
  }

  replied(piece, text) {
    if (!piece.unheard.includes(text)) piece.unheard.push(text);
    Object.assign(piece, { lastReply: text, line: null, failedBranches: [], notBefore: 0, failures: 0 });
    if (piece.status !== "owed") this.#owe(piece);
  }

  /** The user has stopped it, rejected it, accepted it or put another in its place. A run under way has yet to end. */
  letGo(piece) {
    if (piece.isRunning) piece.isStopping = true;
    else this.#rest(piece, "over");
  }

  /** A reply is given to its task again, and any other input to a new task. */
  restarted(piece) {
    if (piece.lastReply === null) {
      this.letGo(piece);
      this.acknowledge(piece.name, piece.harness);
    } else if (piece.isRunning) piece.isRestarting = true;
    else Object.assign(piece, { unheard: [piece.lastReply], notBefore: 0, failures: 0 });
  }

  decided(branch) {
    const { piece, replaced } = this.branches.get(branch);
    this.branches.delete(branch);
    for (const name of [branch, ...replaced]) this.#disposable.add(name);
    piece.branch = null;
    this.letGo(piece);
  }

  /** Something has happened that may have mended the faults of a harness, or of all. */
  woken(harness) {
    for (const piece of this.#open)
      if (piece.faults > 0 && piece.harness === (harness ?? piece.harness)) piece.notBefore = 0;
  }

  starting({ run, harness }, { continuation }, payload, now) {
    const name = workOf(run);
    const piece = this.pieces.get(name);
    if (!piece || (run.input === null && run.replyTo === null)) {
      if (run.input !== null) throw new Error(`run ${run.id} has an input that nobody gave: ${name}`);
      return;
    }
    const { event } = inputOf(run);
    const isAgent = harness.agent.kind !== "command";
    const told = (continuation?.messages ?? []).filter(({ from }) => from === "user").map(({ text }) => text);
    const isAhead = (other) =>
      other.harness === piece.harness &&
      other.line === piece.line &&
      other.arrival < piece.arrival &&
      other.status === "owed" &&
      // A trigger's retry steps aside, and so may any task where several run at once.
      (!other.hasStarted || (harness.maxParallel === 1 && piece.line === "events"));
    const breach = Object.entries({
      [`though it is ${piece.status}`]: piece.status !== "owed",
      "beside another run of the same work": piece.isRunning,
      "before its time": now < piece.notBefore || (!piece.hasStarted && now < piece.at && !piece.wasDue),
      "out of its order": piece.line !== null && !piece.hasStarted && [...this.#open].some(isAhead),
      "without its payload":
        event && event.kind !== "at" && piece.lastReply === null && `${payload}` !== `of ${event.id}`,
      [`with the replies [${told}] and not [${piece.unheard}]`]: `${told}` !== `${piece.unheard}`,
      "without going on from its last work": isAgent && piece.worked !== null && continuation?.from !== piece.worked,
      "on the wrong branch": (continuation?.branch?.name ?? null) !== (isAgent ? piece.branch : null),
    }).find(([, holds]) => holds);
    if (breach) throw new Error(`run ${run.id} (${name}) started ${breach[0]}`);
    if (continuation) this.seen.add(`continued after ${continuation.why}`);
    Object.assign(piece, { isRunning: true, hasStarted: true });
    this.#running.set(run.id, piece);
  }

  /** serve has seen this time, though the clock may go back. */
  pass(now) {
    for (const piece of this.#open) piece.wasDue ||= now >= piece.at;
  }

  /** `isKnown` is false when the harness left the config before the serve that records the ending took the run over. */
  ended({ run, harness }, { verdict, findings, progress }, isKnown, now) {
    const isSuccess = verdict.outcome === "success";
    const hasWorked = progress !== "none";
    if (isSuccess) this.woken(harness.name);
    const piece = this.#running.get(run.id) ?? this.#slotOf(run);
    Object.assign(piece, { isRunning: false, lastRun: run.id });
    if (hasWorked) Object.assign(piece, { worked: run.id, unheard: [] });
    if (findings.branch) this.#noteBranch(piece, run, findings.branch, isSuccess);
    if (!this.#running.delete(run.id)) return;

    const isCutShort = verdict.outcome === "interrupted" || verdict.outsideFault || verdict.sharedCap;
    const faults = piece.faults;
    Object.assign(piece, { faults: 0, notBefore: 0 });
    if (piece.isRestarting) Object.assign(piece, { isRestarting: false, unheard: [piece.lastReply], failures: 0 });
    else if (isSuccess || piece.isStopping) this.#rest(piece, "over");
    else if (isCutShort) {
      const mayHavePublished = progress === "publishing" || (progress === undefined && harness.onSuccess);
      const canGoOn = isKnown && harness.worktree && harness.agent.kind !== "command" && !mayHavePublished;
      if (hasWorked && !(canGoOn && piece.interruptions++ < 3)) this.#rest(piece, "failed");
      else if (verdict.outsideFault || verdict.reason === "lost")
        Object.assign(piece, { faults: faults + 1, notBefore: now + Math.min(15 * SECOND * 2 ** faults, 15 * MINUTE) });
    } else if (!verdict.limit) {
      const isRetried = isKnown && RETRIED.includes(verdict.reason) && piece.failures++ < harness.retries;
      if (!isRetried) this.#rest(piece, "failed");
    }
  }

  /** The work that is owed, or that waits after a failure. */
  open(status) {
    return [...this.#open].filter((piece) => piece.status === status);
  }

  /** `tasks` is what `harness tasks` lists just after a tick. It must have all the open work, once, and no other. */
  check(tasks, store) {
    const listed = [];
    for (const { state, waiting_for, why, last_run, id } of tasks) {
      const run = store.runs.get(last_run.id);
      if (state !== "running" && (!why || why === "serve has yet to start it"))
        throw new Error(`task ${id} is ${state} for no reason: ${why}`);
      if (waiting_for === "review" && store.changes.waitingOf(id).length === 0)
        throw new Error(`task ${id} waits for the review of no branch`);
      if (waiting_for === "review" || (run.input === null && run.replyTo === null)) continue;
      if (state === "waiting" && run.endedAt === null) this.seen.add("set aside with its harness");
      // Nobody is told the number of a run that met a full queue but by this list.
      if (run.reason === "queue_full" && this.pieces.has(workOf(run))) this.pieces.get(workOf(run)).lastRun = run.id;
      listed.push(`${workOf(run)} is ${run.endedAt === null ? "owed" : "failed"}`);
    }
    expectSame(
      "open work",
      listed,
      [...this.#open].map(({ name, status }) => `${name} is ${status}`),
    );

    const waiting = store.changes.waiting();
    expectSame(
      "branches",
      waiting.map(({ branch }) => branch),
      [...this.branches.keys()],
    );
    const hidden = waiting.find((change) => !tasks.some(({ id }) => id === change.task));
    if (hidden) throw new Error(`${hidden.branch} waits, but its task is closed`);
    for (const change of store.changes.dueForDeletion()) {
      if (!this.#disposable.has(change.branch)) throw new Error(`${change.branch} is to be deleted with its work`);
      store.changes.markCleared(change.id);
    }
  }

  /** A slot is owed nothing, but the user may reply to its run. */
  #slotOf(run) {
    const name = workOf(run);
    if (!this.pieces.has(name)) this.#rest(this.acknowledge(name, run.harness), "over");
    return this.pieces.get(name);
  }

  /** A command's success takes the place of the branches that its failed attempts left. */
  #noteBranch(piece, run, branch, isSuccess) {
    const replaced = isSuccess
      ? piece.failedBranches.filter((name) => name !== branch && this.branches.delete(name))
      : [];
    if (replaced.length > 0) this.seen.add("a branch replaced");
    this.branches.set(branch, { piece, run: run.id, replaced });
    piece.failedBranches.push(branch);
    piece.branch = branch;
  }

  #owe(piece) {
    Object.assign(piece, { status: "owed", notBefore: 0, failures: 0, faults: 0, interruptions: 0 });
    this.#open.add(piece);
  }

  #rest(piece, status) {
    Object.assign(piece, { status, unheard: [], isStopping: false });
    if (status === "over") this.#open.delete(piece);
  }
}

function expectSame(what, found, expected) {
  const left = [...expected];
  const extra = found.filter((each) => !left.includes(each) || !left.splice(left.indexOf(each), 1));
  if (extra.length + left.length > 0)
    throw new Error(`of ${what}, the store has [${extra}] and the books have [${left}]`);
}
