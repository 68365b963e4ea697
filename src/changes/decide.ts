/** Accepting and rejecting. Each goes merge, record, delete, and a repeat takes up wherever a kill left off. */
import { join } from "node:path";
import { linesOf, Repository, requirePresent } from "../git/repository.ts";
import { takeTurn } from "../platform/lock.ts";
import { Refused, replyUnderWay } from "../queue/review.ts";
import { whenUnlocked } from "../store/faults.ts";
import type { BranchRun } from "../store/runs.ts";
import type { Store } from "../store/store.ts";
import { UserError } from "../text/errors.ts";
import type { CommitView, DecisionView } from "../view/decision-view.ts";
import { runView } from "../view/run-view.ts";
import { restoreCommand } from "../view/wording.ts";
import { branchRun } from "./branch-run.ts";
import { deleteDueBranches } from "./delete-branches.ts";
import { merge } from "./merge.ts";
import { patchIdOf, wouldBeLost } from "./merged.ts";
import { hasWork } from "./refresh.ts";

/** What a decision has done so far, and the commit that it is about. */
type Outcome = { tip: string | null; patchId?: string | null; hasMerged?: boolean } & Partial<
  Pick<DecisionView, "into" | "other_commits">
>;

/** Merges the run's branch into `into`, by default the branch that it started from, and deletes it. */
export function accept(store: Store, id: number, into?: string): Promise<DecisionView> {
  return decide(store, id, "accepted", async (run) => {
    const repository = await Repository.open(run.repository);
    // The store only knows that the branch was merged once. That merge may have been undone since.
    if (run.review === "accepted" && into === undefined && !(await wouldBeLost(repository, run)))
      return { tip: run.tip };
    const tip = repository.headOf(run.branch) ?? (run.review === "accepted" ? run.tip : null);
    if (!tip) {
      const remedy = run.tip ? `. To get it back: ${restoreCommand(run.repository, run.branch, run.tip)}` : "";
      throw new UserError(`its branch has been deleted${remedy}`);
    }
    if (!(await hasWork(repository, run, tip))) throw new UserError("its branch has no commit of its own");

    const target = into ?? run.target;
    if (target === null) throw new UserError("it did not start from a known branch. Name one with --into");
    if (target === run.branch) throw new UserError(`${target} is its own branch`);
    const onto = repository.headOf(target);
    if (!onto) throw new UserError(`${run.repository} has no local branch ${target}. Make it, or name one with --into`);
    const patchId = await patchIdOf(repository, { ...run, tip });
    if (await repository.contains(onto, tip)) return { tip, patchId, into: target };

    const others = await otherCommits(repository, run, tip, onto);
    const message = `Merge branch '${run.branch}' into ${target}`;
    await merge(repository, { commit: tip, into: target, onto, message });
    return { tip, patchId, into: target, other_commits: others, hasMerged: true };
  });
}

/** Deletes the run's branch. A repository that is out of reach may be gone for good, so that is no obstacle. */
export function reject(store: Store, id: number): Promise<DecisionView> {
  return decide(store, id, "rejected", async (run) => {
    if (run.review === "accepted") throw new UserError("it has been accepted");
    if (run.review === "rejected") return { tip: run.tip };
    const repository = await Repository.open(run.repository).catch(() => undefined);
    const checkout = await repository?.checkoutOf(run.branch);
    if (checkout) requirePresent(checkout, run.branch);
    if (checkout) throw new UserError(`its branch is checked out in ${checkout.path}. Switch to another there first`);
    return { tip: repository?.headOf(run.branch) ?? run.tip };
  });
}

/** Decisions take turns, since two merges at once in a checkout would leave one's files there without its commit. */
async function decide(
  store: Store,
  id: number,
  review: "accepted" | "rejected",
  act: (run: BranchRun) => Promise<Outcome>,
): Promise<DecisionView> {
  branchRun(store, id);
  return takeTurn(join(store.folder, "review.lock"), async () => {
    const run = branchRun(store, id);
    try {
      requireUndisputed(store, run);
      const { into = null, other_commits = [], hasMerged = false, ...work } = await act(run);
      const decided = await whenUnlocked(() =>
        store.transaction(() => {
          if (into === null) requireUndisputed(store, branchRun(store, id));
          return store.runs.update(id, { ...work, review, goesWith: id, target: into ?? run.target });
        }),
      );
      const branch_kept = (await deleteDueBranches(store)).get(id) ?? null;
      return { run: runView(decided), repeated: run.review === review && !hasMerged, into, other_commits, branch_kept };
    } catch (error) {
      throw error instanceof UserError ? new Refused(`run ${id} is not ${review}: ${error.message}`) : error;
    }
  });
}

function requireUndisputed(store: Store, run: BranchRun): void {
  const reply = replyUnderWay(store, run);
  if (reply) throw new UserError(`run ${reply.id}, a reply, is under way on its branch. Wait for it, or stop it`);
  if (run.review === "superseded")
    throw new UserError("a reply or a retry has superseded it. `harness review` lists what waits");
}

/** What a merge brings in beside the run's own commits: those that it started from, and those added to its branch. */
async function otherCommits(repository: Repository, run: BranchRun, tip: string, onto: string): Promise<CommitView[]> {
  const list = async (...range: string[]): Promise<string[]> =>
    linesOf(await repository.git(["rev-list", "--ignore-missing", "--oneline", "--no-abbrev-commit", ...range, "--"]));
  const own = new Set(run.tip ? await list(run.tip, `^${run.base ?? onto}`) : []);
  return (await list(tip, `^${onto}`))
    .filter((line) => !own.has(line))
    .map((line) => ({ commit: line.split(" ", 1)[0] ?? "", subject: line.replace(/^\w+ ?/, "") }));
}
