import type { OneShot } from "../config/model.ts";
import { fetchCopies, fetchTimeLimit } from "../git/fetch.ts";
import { gitAt, gitUnder } from "../git/git.ts";
import { Repository } from "../git/repository.ts";
import { environmentOf } from "../run/environment.ts";
import type { Store } from "../store/store.ts";

/**
 * For a harness that `max_unreviewed` keeps back, and that has to do with a remote. Its branches may have been merged
 * there, and no run of it will fetch. It never rejects.
 */
export async function fetchTargets(store: Store, harness: OneShot): Promise<void> {
  const fetchAll = async (): Promise<void> => {
    const waiting = store.changes.waiting().filter((change) => change.harness === harness.name);
    if (waiting.length < (harness.maxUnreviewed ?? Infinity) || !(harness.worktree?.base || harness.onSuccess)) return;
    const { variables, outer } = environmentOf(harness);
    for (const [path, changes] of Map.groupBy(waiting, (change) => change.repository)) {
      const repository = await Repository.open(path);
      const copies = changes.flatMap(({ target }) => repository.copiesOf(target ?? repository.currentBranch ?? ""));
      await fetchCopies(gitAt(path, gitUnder({ reasonToEnd: fetchTimeLimit })), copies, { ...variables, ...outer });
    }
  };
  await fetchAll().catch(() => {});
}
