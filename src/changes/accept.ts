/** The runs that are named for one target are merged with no checkout, checked together, and only then landed. */

import { join } from "node:path";
import type { Catalog } from "../config/catalog.ts";
import { linesOf, Repository } from "../git/repository.ts";
import type { Change } from "../model/change.ts";
import { barsBranch, flagsOf } from "../model/flags.ts";
import type { Run } from "../model/run.ts";
import { takeTurn } from "../platform/lock.ts";
import { closeTask } from "../queue/close.ts";
import { isAnswerOnly, recordOf, requireNotInUse, taskOf } from "../queue/lookup.ts";
import { whenUnlocked } from "../store/faults.ts";
import type { Store } from "../store/store.ts";
import { UserError } from "../text/errors.ts";
import type { CommitView, DecisionView } from "../view/decision-view.ts";
import { restoreCommand } from "../view/wording.ts";
import { branchRun } from "./branch-run.ts";
import { type Checking, checkMerged } from "./check-merged.ts";
import { decisionOn, inTurn, record, refusalOf, undisputedChange } from "./decide.ts";
import { MARKER } from "./flags.ts";
import { land, type Move, requireRoom, withMerged } from "./land.ts";
import { isInTarget, patchIdOf } from "./merged.ts";
import { hasWork, refresh } from "./refresh.ts";

export interface AcceptOptions {
  /** By default, the branch that each run started from. */
  into?: string;
  /** Null lands a tree that has not passed `check`. */
  checking: Checking | null;
  /** The config as it is now, which says how to reach a forge. */
  catalogFor(run: Run): Catalog;
  /** Its reason is why the runs that have not landed by then are refused. */
  signal?: AbortSignal;
}

/** A branch that has been merged into a landing's `result`. */
interface Offer {
  change: Change;
  tip: string;
  others: CommitView[];
}

type Landing = Move & { offers: Offer[] };

/** Merges the runs' branches and deletes them. Returns, for each run in order, the decision or why it was refused. */
export async function accept(
  store: Store,
  ids: number[],
  options: AcceptOptions,
): Promise<(DecisionView | UserError)[]> {
  const results = new Map<number, DecisionView | UserError>();
  for (const id of ids) {
    await refresh(store, { id });
    try {
      const closed = await acceptAnswer(store, id);
      if (closed) results.set(id, closed);
      else branchRun(store, id);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      results.set(id, error);
    }
  }
  const refuse = (runs: number[]) => (error: unknown) => {
    for (const id of runs) if (!results.has(id)) results.set(id, refusalOf(id, "accepted", error));
  };
  const open = [...new Set(ids)].filter((id) => !results.has(id));

  const acceptAll = async (): Promise<void> => {
    const landings = new Map<string, Landing>();
    for (const id of open)
      await offer(store, id, landings, options).then((done) => done && results.set(id, done), refuse([id]));
    for (const landing of landings.values())
      await checkAndLand(store, landing, options, results).catch(
        refuse(landing.offers.map(({ change }) => change.run)),
      );
  };
  // Another accept would move the target under the tree that is being checked.
  if (open.length > 0) await takeTurn(join(store.folder, "accept.lock"), acceptAll, options.signal).catch(refuse(open));
  return ids.map((id) => results.get(id) as DecisionView | UserError);
}

/** Closes an added task that left no branch to merge. Undefined for any other. */
function acceptAnswer(store: Store, id: number): Promise<DecisionView | undefined> {
  const close = (): DecisionView | undefined => {
    const run = recordOf(store, id);
    const task = taskOf(store, run);
    const repeated = task.state.is === "closed" && task.state.as === "accepted";
    if (run.branch !== null || !task.input.added || !(repeated || isAnswerOnly(store, task))) return undefined;
    requireNotInUse(store, task.id);
    if (!repeated) closeTask({ store, now: Date.now() }, task, "accepted");
    return { ...decisionOn(store, id, "accepted"), repeated, task_only: true };
  };
  return whenUnlocked(() => store.transaction(close));
}

/** Adds the run to the landing for its target. One whose work git finds there already is decided at once. */
async function offer(
  store: Store,
  id: number,
  landings: Map<string, Landing>,
  options: AcceptOptions,
): Promise<DecisionView | undefined> {
  const change = undisputedChange(store, id, "accepted");
  if (change.pullRequest !== null)
    return (await import("./pull-request.ts")).mergePull(
      store,
      options.catalogFor(recordOf(store, id)),
      id,
      options.into,
    );
  const repository = await Repository.open(change.repository);
  const recordNow = (decision: {
    tip: string | null;
    target?: string;
    patchId?: string | null;
  }): Promise<DecisionView> =>
    inTurn(store, () => record(store, undisputedChange(store, id, "accepted"), { ...decision, review: "accepted" }));
  const wasAccepted = change.review === "accepted";
  const head = repository.headOf(change.branch);
  const tip =
    head ?? (wasAccepted ? await repository.ask(["rev-parse", "--verify", "--quiet", `${change.tip}^{commit}`]) : null);
  // The store only knows that the branch was merged once. That merge may have been undone since.
  if (wasAccepted && options.into === undefined && (!tip || (await isInTarget(repository, change, tip))))
    return recordNow({ tip: change.tip });
  if (!tip) {
    const remedy = change.tip && `. To get it back: ${restoreCommand(change.repository, change.branch, change.tip)}`;
    throw new UserError(`its branch has been deleted${remedy ?? ""}`);
  }
  if (!(await hasWork(repository, change, tip))) throw new UserError("its branch has no commit of its own");

  const into = options.into ?? change.target;
  if (into === null) throw new UserError("it did not start from a known branch. Name one with --into");
  if (into === change.branch) throw new UserError(`${into} is its own branch`);
  const found = repository.headOf(into);
  if (!found) throw new UserError(`${change.repository} has no local branch ${into}. Make it, or name one with --into`);
  if (await repository.contains(found, tip)) {
    const patchId = await patchIdOf(repository, { ...change, tip });
    return { ...(await recordNow({ tip, target: into, patchId })), into };
  }

  await requireSound(store, repository, change, tip, options);
  const key = `${into} ${change.repository}`;
  const landing = landings.get(key) ?? { repository, into, onto: found, result: found, offers: [] };
  const result = await withMerged(landing, change.branch, tip);
  await requireRoom({ ...landing, result });
  const others = await otherCommits(repository, change, tip, landing.result);
  landings.set(key, { ...landing, result, offers: [...landing.offers, { change, tip, others }] });
  return undefined;
}

async function requireSound(
  store: Store,
  repository: Repository,
  change: Change,
  tip: string,
  { checking }: AcceptOptions,
): Promise<void> {
  const run = recordOf(store, change.run);
  for (const { kind, paths, message } of flagsOf(run).filter(barsBranch)) {
    const search = ["--literal-pathspecs", "grep", "--quiet", "-E", MARKER, tip, "--", ...paths];
    if (kind === "conflict_markers" && tip !== change.tip && (await repository.ask(search)) === null) continue;
    throw new UserError(`${message}. Have the agent mend that with \`harness reply\`, or reject it`);
  }
  // A branch that has been added to by hand may have been mended, and is checked again.
  if (checking && run.reason === "check" && tip === change.tip)
    throw new UserError("it failed its check. Have the agent mend that with `harness reply`, or use --no-check");
}

async function checkAndLand(
  store: Store,
  landing: Landing,
  { checking, signal }: AcceptOptions,
  results: Map<number, DecisionView | UserError>,
): Promise<void> {
  const { repository, into, offers } = landing;
  if (checking)
    await checkMerged(
      store,
      landing,
      offers.map(({ change }) => change),
      checking,
      signal,
    );
  await inTurn(store, async () => {
    // A check takes time, in which a branch may have been rejected, replied to or added to.
    const now = await Repository.open(repository.path);
    const present = offers.map((each) => ({ ...each, change: undisputedChange(store, each.change.run, "accepted") }));
    const moved = present.find(({ change: { branch } }) => now.headOf(branch) !== repository.headOf(branch));
    if (moved || now.headOf(into) !== landing.onto)
      throw new UserError(`${moved?.change.branch ?? into} was changed meanwhile. Try again`);
    await land(landing, join(store.folder, "replaced"), signal);
    for (const { change, tip, others } of present) {
      const patchId = await patchIdOf(repository, { ...change, tip });
      const decided = await record(store, change, { review: "accepted", tip, target: into, patchId });
      results.set(change.run, { ...decided, repeated: false, into, other_commits: others });
    }
  });
}

/** What a merge brings in beside the run's own commits: those that it started from, and those added to its branch. */
async function otherCommits(repository: Repository, change: Change, tip: string, onto: string): Promise<CommitView[]> {
  const list = async (...range: string[]): Promise<string[]> =>
    linesOf(await repository.git(["rev-list", "--ignore-missing", "--oneline", "--no-abbrev-commit", ...range, "--"]));
  const own = new Set(change.tip ? await list(change.tip, `^${change.base ?? onto}`) : []);
  return (await list(tip, `^${onto}`))
    .filter((line) => !own.has(line))
    .map((line) => ({ commit: line.split(" ", 1)[0] ?? "", subject: line.replace(/^\w+ ?/, "") }));
}
