/** Before a reply: what has become of its branch's pushed copy, and of its target, since the last run. */
import { fetchCopies } from "../../git/fetch.ts";
import { type Git, type GitInFolder, orElse } from "../../git/git.ts";
import { commitTree, mergeTrees } from "../../git/merge-trees.ts";
import { linesOf, Repository } from "../../git/repository.ts";
import type { RunContext } from "../context.ts";
import { fetchingGit, online } from "./git.ts";
import type { Site } from "./site.ts";

type Line = Pick<Site, "repository" | "branch" | "start" | "target" | "earlierBase">;

/** The commit to start from, with the pushed copy taken in, and the first merge that conflicts. No branch moves. */
export async function catchUp(run: Git, context: RunContext, line: Line): Promise<Pick<Site, "start" | "merge">> {
  const { repository: path, branch, target } = line;
  const git = run.in(path);
  const before = await Repository.open(path);
  const copies = target === null ? [] : before.copiesOf(target);
  // A clone of one branch has no remote-tracking branch for what it pushes.
  const beside = copies.flatMap((ref) => /^refs\/remotes\/[^/]+\//.exec(ref)?.[0].concat(branch) ?? []);
  const wanted = [...copies, ...before.copiesOf(branch), ...beside];
  await fetchCopies(online(context, fetchingGit(context).in(path)), wanted, context.environment.variables(path, true));
  const repository = await Repository.open(path);

  let { start } = line;
  for (const commit of repository.headsLike(branch)) {
    if ((await repository.contains(start, commit)) || !(await isCopy(git, commit, line))) continue;
    if (await repository.contains(commit, start)) {
      start = commit;
      continue;
    }
    const merged = await mergeTrees(git, start, commit);
    if (merged.conflicts.length > 0) return { start, merge: { ...merged, commit, name: "its pushed copy" } };
    start = await commitTree(git, merged.tree, [start, commit], `Merge the pushed copy of '${branch}'\n`);
  }

  const { worktree, onSuccess, pullRequest } = context.harness;
  // What starts from a remote's branch and is published must not carry along the user's unpushed commits.
  const isForRemote = copies.length > 0 && worktree?.base && (onSuccess || pullRequest);
  const heads = target === null ? [] : isForRemote ? copies : repository.headsLike(target);
  for (const commit of heads.length > 0 ? linesOf(await git(["merge-base", "--independent", ...heads])) : []) {
    const merged = await mergeTrees(git, start, commit).catch(orElse(null));
    if (merged?.conflicts.length) return { start, merge: { ...merged, commit, name: `${target}` } };
  }
  return { start };
}

/** Another machine may have pushed other work under the same name. A copy has some of the branch's commits, rebased or not. */
async function isCopy(git: GitInFolder, commit: string, { start, earlierBase }: Line): Promise<boolean> {
  const count = (...range: string[]): Promise<string> =>
    git(["rev-list", "--count", "--no-merges", ...range, `^${earlierBase}`, "--"]);
  return (await count("--cherry-pick", "--right-only", `${commit}...${start}`)) !== (await count(start));
}
