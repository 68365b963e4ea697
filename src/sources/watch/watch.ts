import type { Stats } from "node:fs";
import { advice, raise } from "../../alerts/raise.ts";
import type { OneShot } from "../../config/model.ts";
import { lastChange } from "../../platform/files.ts";
import { sha256 } from "../../platform/native.ts";
import { watchFolders } from "../../platform/watch-folders.ts";
import { fireForFile, runsForFile } from "../../queue/events.ts";
import { isFull } from "../../queue/submit.ts";
import type { Transaction } from "../../queue/transaction.ts";
import { SECOND } from "../../text/duration.ts";
import { summarizeProblems } from "../../view/source-view.ts";
import type { SourceParts } from "../parts.ts";
import { CLOCK_SLACK_MS, contentsOf, stampOf, touchedAt } from "./contents.ts";
import { KEEP_REMOVED, noteOtherFolder } from "./memory.ts";
import { type Scan, scan } from "./scan.ts";

/** How long a file must be as it is, or be gone, before that counts. */
const STILL_MS = 2 * SECOND;
/** The time between scans while something waits that no folder watch will tell of: room in the queue, a missing folder. */
const RETRY_MS = SECOND;
/** Folder watches miss some changes (a network disk, the target of a link), so an idle watch scans now and then too. */
const IDLE_MS = 10 * SECOND;
/** The least time between two scans, and what each name adds to it, so that a large folder takes a small share of the time. */
const REST = { leastMs: 100, perNameMs: 0.5 };
/** How long one scan may go on storing events before the rest of serve has its turn. */
const TURN_MS = 200;

/**
 * One harness's `watch`. The store has the stamp of each file that is accounted for, and a scan fires for each file that
 * differs from it. So nothing depends on having been told of a change, or on having been running at the time.
 */
export class Watch {
  readonly glob: string;
  /** By path, what keeps files from firing, as of the last scan. */
  problems = new Map<string, string>();
  readonly #name: string;
  readonly #parts: SourceParts;
  /** The files that differ from the store: how each was last seen (undefined is gone), and since when. */
  #changes = new Map<string, { stamp: string | undefined; since: number }>();
  #folders = new Set<string>();
  #stopWatching: (() => void) | undefined;
  /** Like `since`, these are on the monotonic clock. */
  #dueAt = 0;
  #restedAt = 0;

  constructor(name: string, glob: string, parts: SourceParts) {
    this.#name = name;
    this.glob = glob;
    this.#parts = parts;
  }

  /** Scans if that is due, and returns how long it is until the next. Throws when the store cannot be written. */
  tick(): number {
    const harness = this.#parts.config.oneShot(this.#name);
    if (!harness) return Infinity;
    if (performance.now() >= this.#dueAt) this.#scan(harness);
    return this.#dueAt - performance.now();
  }

  close(): void {
    this.#stopWatching?.();
  }

  #scan(harness: OneShot): void {
    // Afresh, since a watch goes silent when its folder is replaced; and first, so that no change falls in between.
    this.close();
    this.#stopWatching = watchFolders([...this.#folders], () => this.#cue());
    const found = scan(this.glob);
    const hasNewFolders = !found.folders.isSubsetOf(this.#folders);
    this.#folders = found.folders;

    const { store, transact } = this.#parts.transactor;
    const stored = store.sources.watches().get(this.#name);
    if (stored && stored.folder !== found.folder) transact(() => noteOtherFolder(store, stored, found));
    const now = performance.now();
    const known = store.sources.stampsOf(this.#name);
    const { still, nextStillAt } = this.#noteChanges(found, known, now);
    const owed = this.#account(harness, still, found);
    this.#noteProblems(found, owed);

    const restMs = Math.max(REST.leastMs, found.cost * REST.perNameMs);
    const isWaiting = [...owed.values()].some((fate) => fate === "later" || fate === "full");
    const mustRetry = isWaiting || hasNewFolders || found.folders.size === 0;
    const waitMs = mustRetry ? RETRY_MS : Math.max(IDLE_MS, 10 * restMs);
    this.#restedAt = performance.now() + restMs;
    this.#dueAt = Math.max(this.#restedAt, Math.min(nextStillAt, now + waitMs));
  }

  #cue(): void {
    if (this.#dueAt <= this.#restedAt) return;
    this.#dueAt = this.#restedAt;
    this.#parts.wake();
  }

  /** Returns the paths whose change has been still for long enough. */
  #noteChanges(found: Scan, known: Map<string, string>, now: number): { still: string[]; nextStillAt: number } {
    const unseen = [...found.unseen.keys()];
    const earlier = this.#changes;
    const still: string[] = [];
    let nextStillAt = Infinity;
    this.#changes = new Map();
    for (const path of new Set([...found.files.keys(), ...known.keys()])) {
      const stats = found.files.get(path);
      const stamp = stats && stampOf(stats);
      if (stamp === known.get(path)) continue;
      if (!stats && unseen.some((each) => `${path}/`.startsWith(`${each}/`))) continue;
      const last = earlier.get(path);
      const since = last && last.stamp === stamp ? last.since : now;
      this.#changes.set(path, { stamp, since });
      if (now - since >= STILL_MS) still.push(path);
      else nextStillAt = Math.min(nextStillAt, since + STILL_MS);
    }
    return { still, nextStillAt };
  }

  /**
   * Fires for the files, oldest first, and notes those that have gone. An event and its file's stamp are stored together.
   * Returns the fate of each file that is still owed.
   */
  #account(harness: OneShot, paths: string[], { files }: Scan): Map<string, Fate> {
    const owed = new Map<string, Fate>();
    const age = (path: string): number => files.get(path)?.mtimeMs ?? 0;
    const deadline = performance.now() + TURN_MS;
    if (paths.length === 0) return owed;
    this.#parts.transactor.transact((tx) => {
      let hasNoRoom = false;
      tx.store.sources.forgetWatched(tx.now - KEEP_REMOVED);
      for (const path of paths.sort((a, b) => age(a) - age(b) || (a < b ? -1 : 1))) {
        const fate: Fate = account(tx, harness, path, files.get(path), hasNoRoom);
        if (fate !== "accounted") owed.set(path, fate);
        hasNoRoom ||= fate === "full" || (fate === "accounted" && performance.now() > deadline);
      }
    });
    return owed;
  }

  /** Each problem is an alert when it appears. A file that has one stays owed, and fires once it is mended. */
  #noteProblems({ unseen }: Scan, owed: Map<string, Fate>): void {
    const problems = new Map(unseen);
    for (const [path, fate] of owed) {
      // A file that had no turn has not been seen to be mended.
      const problem = typeof fate === "object" ? fate.problem : this.problems.get(path);
      if (problem) problems.set(path, problem);
    }
    const fresh = [...problems].flatMap(([path, problem]) => (problem === this.problems.get(path) ? [] : problem));
    if (fresh.length > 0) {
      const harness = this.#name;
      const summary = `${harness} cannot run for all that it watches: ${summarizeProblems(fresh)}`;
      this.#parts.transactor.transact((tx) => {
        const isRaised = raise(tx, ["failed"], { harness, reason: "watch", summary, next: advice("triggers") });
        if (!isRaised) tx.emit({ type: "warning", message: summary });
      });
    }
    this.problems = problems;
  }
}

/** "later" and "full" leave the file to another scan; "full" also those behind it, so that they keep their order. */
type Fate = "accounted" | "later" | "full" | { problem: string };

function account(tx: Transaction, harness: OneShot, path: string, stats: Stats | undefined, hasNoRoom: boolean): Fate {
  const { sources, folder } = tx.store;
  const known = sources.file(harness.name, path);
  // A file that has gone may only be on a disk that is not mounted. Then it comes back untouched.
  if (!stats || (stampOf(stats) === known?.stamp && touchedAt(path, stats) < (known.goneAt ?? 0))) {
    if (known) sources.putFile(harness.name, path, { ...known, goneAt: stats ? null : tx.now });
    return "accounted";
  }
  // Asked first, so that a file is not read at every scan for as long as the queue is full.
  if (hasNoRoom || isFull(tx.store, harness)) return "full";
  const { from, to } = lastChange(stats);
  const during = sources.runsDuring(harness.name, Math.floor(from), to + CLOCK_SLACK_MS);
  const own = runsForFile(during, path);
  if (own.some((run) => run.endedAt === null)) return "later";
  const contents = contentsOf(path, stats, folder);
  if (contents.kind !== "read") return contents.kind === "problem" ? contents : "later";

  const file = { stamp: stampOf(stats), sha256: sha256(contents.bytes) };
  sources.putFile(harness.name, path, file);
  // Outside of the file's own run, `touch` is how a user asks for another.
  const isUnchanged = own.length > 0 && known?.goneAt === null && known.sha256 === file.sha256;
  if (!isUnchanged) fireForFile(tx, harness, path, contents.bytes, during);
  return "accounted";
}
