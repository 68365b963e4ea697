import { GitError, orElse } from "../git/git.ts";
import { Repository } from "../git/repository.ts";
import { MIB } from "../platform/files.ts";
import { Refused } from "../queue/lookup.ts";
import type { Store } from "../store/store.ts";
import type { Diff } from "../view/diff.ts";
import { branchRun } from "./branch-run.ts";

export interface DiffOptions {
  /** A line for each file, in place of the patch. */
  stat?: boolean;
  /** How wide those lines may be. */
  columns?: number;
  maxLength?: number;
}

/** A run's work, without what it took in of its target. While it waits, that is its branch as it is now, which is what `accept` would merge. */
export async function diffOf(store: Store, id: number, options: DiffOptions = {}): Promise<Diff> {
  const { stat, columns = 80, maxLength = 8 * MIB } = options;
  const run = branchRun(store, id);
  const repository = await Repository.open(run.repository);
  const tip = (run.review === "waiting" && repository.headOf(run.branch)) || run.tip;
  if (!run.base || !tip) throw new Refused(`it is not known which commits are the work of run ${id}`);
  const base = await repository.forkOf(tip, run.base, run.target).catch(orElse(run.base));

  const form = stat ? [`--stat=${columns}`] : [];
  const args = ["diff", "--no-ext-diff", "--no-color", "--ignore-submodules=none", ...form, base, tip, "--"];
  const text = await repository
    .git(["-c", "core.quotePath=false", ...args], { encoding: "latin1", maxLength })
    .catch((error) => {
      const isGone = error instanceof GitError && /bad (object|revision)/.test(error.message);
      throw isGone ? new Refused(`${run.repository} no longer has the commits of run ${id}`) : error;
    });
  const truncated = text.length > maxLength;
  const kept = truncated ? text.slice(0, text.lastIndexOf("\n", maxLength - 1) + 1) : text && `${text}\n`;
  return { repository: run.repository, base, tip, bytes: Buffer.from(kept, "latin1"), truncated };
}
