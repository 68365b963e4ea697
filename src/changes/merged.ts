/** Telling that a branch's work has reached another branch, however it got there. */

import { orElse } from "../git/git.ts";
import { mergeTrees } from "../git/merge-trees.ts";
import { linesOf, type Repository } from "../git/repository.ts";
import type { Change } from "../model/change.ts";

/** The commits after `base`, up to `tip`. */
export interface Work {
  base: string | null;
  tip: string;
}

const PATCH = ["diff-tree", "-r", "--patch", "--full-index"];

/** Whether `target` has the work: merged, rebased or squashed. Throws when git cannot tell. */
export async function isMerged(repository: Repository, work: Work, target: string): Promise<boolean> {
  const { tip } = work;
  const fork = await repository.ask(["merge-base", target, tip]);
  if (fork === null || fork === tip) return fork === tip;
  const base = work.base ?? fork;

  // Any copy of the work changes its first file, and most of the time nothing on the target has.
  const changed = await repository.git(["diff-tree", "-r", "-z", "--name-only", base, tip], { encoding: "latin1" });
  const [path = ""] = changed.split("\0", 1);
  if (path === "") return false;
  const candidates = await repository.git(["rev-list", "--no-merges", "--full-history", "--stdin"], {
    input: `${target}\n^${fork}\n--\n:(literal)${path.split("\n", 1)[0]}\n`,
    encoding: "latin1",
  });
  if (candidates === "") return false;

  return (
    (await addsNothing(repository, tip, target)) ||
    (await isSquashed(repository, [...new Set([base, fork])], tip, candidates)) ||
    (await isRebased(repository, base, tip, target))
  );
}

/** Whether the change's target, or a remote's copy of that, has its work up to `tip`. */
export async function isInTarget(
  repository: Repository,
  { branch, base, target }: Change,
  tip: string,
): Promise<boolean> {
  const into = target ?? repository.currentBranch;
  for (const head of into === undefined || into === branch ? [] : repository.headsLike(into)) {
    if (await isMerged(repository, { base, tip }, head)) return true;
  }
  return false;
}

/** Holds, whatever the copy was joined with, until the same lines are edited again. A git before 2.38 cannot tell. */
async function addsNothing(repository: Repository, tip: string, target: string): Promise<boolean> {
  const merged = await mergeTrees(repository.git, target, tip).catch(orElse(null));
  return merged?.conflicts.length === 0 && merged.tree === (await repository.git(["rev-parse", `${target}^{tree}`]));
}

/** Whether one of the `candidates` makes the whole change from one of `starts` to `tip`. */
async function isSquashed(repository: Repository, starts: string[], tip: string, candidates: string): Promise<boolean> {
  const theirs = await patchIds(repository, candidates);
  for (const start of starts) {
    if ((await patchIds(repository, `${tip} ${start}`)).some((id) => theirs.includes(id))) return true;
  }
  return false;
}

/** A rebase drops merges, and a reply's work may be in one. */
async function isRebased(repository: Repository, base: string, tip: string, target: string): Promise<boolean> {
  if (await repository.git(["rev-list", "--merges", "--max-count=1", tip, `^${base}`, `^${target}`, "--"]))
    return false;
  const commits = linesOf(await repository.git(["cherry", target, tip, base]));
  return commits.length > 0 && commits.every((line) => line.startsWith("-"));
}

/** The same for two branches that make the same change, wherever they start. Null when git cannot tell. */
export async function patchIdOf(repository: Repository, { base, tip }: Work): Promise<string | null> {
  return base && ((await patchIds(repository, `${tip} ${base}`).catch(orElse([])))[0] ?? null);
}

/** Each line of `commits` is a commit, and then the parent to compare it with if not its own. */
async function patchIds(repository: Repository, commits: string): Promise<string[]> {
  const patches = await repository.git([...PATCH, "--stdin"], { input: `${commits}\n`, encoding: "latin1" });
  const ids = await repository.git(["patch-id", "--stable"], { input: `${patches}\n`, encoding: "latin1" });
  return linesOf(ids).map((line) => line.split(" ")[0] ?? "");
}
