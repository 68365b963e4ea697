/** Deciding a change that has a pull request. The forge is told first, so a kill leaves the rest to a repeat or to serve. */

import type { Catalog } from "../config/catalog.ts";
import { NoRemote } from "../forge/address.ts";
import { ifRefused } from "../forge/fault.ts";
import { connect, type Forge } from "../forge/forge.ts";
import type { Pull } from "../forge/state.ts";
import { fetchCopies, fetchTimeLimit } from "../git/fetch.ts";
import { gitAt, gitUnder } from "../git/git.ts";
import { Repository } from "../git/repository.ts";
import type { Change } from "../model/change.ts";
import { recordOf } from "../queue/lookup.ts";
import type { Store } from "../store/store.ts";
import { UserError } from "../text/errors.ts";
import type { DecisionView } from "../view/decision-view.ts";
import { inTurn, record, undisputedChange } from "./decide.ts";

async function findPull(
  store: Store,
  catalog: Catalog,
  change: Change,
): Promise<{ forge: Forge; pull: Pull | undefined }> {
  const worktree = catalog.harnessFor(recordOf(store, change.run))?.worktree ?? null;
  const forge = await connect(catalog.settings.forges, { workdir: change.repository, worktree });
  const pull = await forge.pullAt(`${change.pullRequest}`).catch(ifRefused([404], undefined));
  return { forge, pull: pull && isPullFor(change, pull) ? pull : undefined };
}

/** The remote may since have been pointed at another repository, in which the number means something else. */
export const isPullFor = (change: Change, pull: Pull): boolean =>
  pull.url === change.pullRequest || pull.branch === change.branch;

/** The forge's own checks decide, and no local branch moves. */
export function mergePull(store: Store, catalog: Catalog, id: number, into?: string): Promise<DecisionView> {
  return inTurn(store, async () => {
    const change = undisputedChange(store, id, "accepted");
    if (change.review === "accepted") return record(store, change, { review: "accepted" });
    const { forge, pull } = await findPull(store, catalog, change);
    if (!pull || pull.state === "closed")
      throw new UserError(`its pull request is closed, or gone: ${change.pullRequest}`);
    if (into !== undefined && into !== pull.target)
      throw new UserError(`its pull request goes to ${pull.target}: ${pull.url}`);
    if (pull.state === "open") {
      const tip = (await Repository.open(change.repository)).headOf(change.branch) ?? change.tip;
      if (tip !== change.publishedTip && tip !== pull.head)
        throw new UserError(`its branch has work that is not in ${pull.url}. A reply has that checked and pushed`);
      await forge.adapter.merge(pull);
    }
    await fetchTarget(forge, change, pull);
    const decided = await record(store, change, { review: "accepted" });
    return { ...decided, into: `${forge.remote.name}/${pull.target}` };
  });
}

/** So that git finds the work in its target, and lets the branch be deleted. */
export function fetchTarget(forge: Forge, { repository }: Change, { target }: Pull): Promise<void> {
  const git = forge.signedIn(gitAt(repository, gitUnder({ reasonToEnd: fetchTimeLimit })));
  return fetchCopies(git, [`refs/remotes/${forge.remote.name}/${target}`], {});
}

export async function closePull(store: Store, catalog: Catalog, change: Change): Promise<void> {
  try {
    const { forge, pull } = await findPull(store, catalog, change);
    if (pull?.state === "merged") throw new UserError(`its pull request has been merged: ${pull.url}`);
    if (pull?.state === "open") await forge.closePull(pull.number);
  } catch (error) {
    // The checkout may be gone for good, which must not keep its task open for ever.
    if (!(error instanceof NoRemote)) throw error;
  }
}
