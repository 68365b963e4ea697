/** Format 1 of the store recorded a run's branch, but not its repository or its commits. */
import { git } from "../git/git.ts";
import { Repository } from "../git/repository.ts";
import type { Run } from "../model/run.ts";
import type { Store } from "../store/store.ts";

/** Undefined for a harness that is not in the config. */
export type WorkdirOf = (harness: string) => string | undefined;

/** Puts such branches up for review where the harness's repository has them. One that it lacks is not looked for again. */
export async function locateOldBranches(store: Store, workdirOf: WorkdirOf): Promise<void> {
  for (const [harness, runs] of Map.groupBy(store.runs.unlocated(), (run) => run.harness)) {
    const workdir = workdirOf(harness);
    // A repository that is out of reach now may be back the next time.
    if (workdir !== undefined) await locateIn(store, workdir, runs).catch(() => {});
  }
}

async function locateIn(store: Store, workdir: string, runs: (Run & { branch: string })[]): Promise<void> {
  const repository = await Repository.open(await git(["rev-parse", "--show-toplevel"], { cwd: workdir }));
  for (const { id, branch } of runs) {
    const tip = repository.headOf(branch);
    const fork = tip && (await repository.ask(["merge-base", "HEAD", tip]));
    const base = fork && fork !== tip ? fork : null;
    store.transaction(() => {
      if (store.runs.get(id)?.review !== null) return;
      store.runs.update(
        id,
        tip ? { review: "waiting", repository: repository.path, base, tip } : { compared: "deleted" },
      );
    });
  }
}
