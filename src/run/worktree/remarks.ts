/** What whoever reviews a branch must know, and would not see in its diffstat. */

import { dirname, join } from "node:path";
import { isEnclosed } from "../../config/model.ts";
import { gitAt, orElse } from "../../git/git.ts";
import { statOf } from "../../platform/files.ts";
import { canonical, isWithin } from "../../platform/paths.ts";
import { namePaths } from "../../text/words.ts";
import type { RunContext } from "../context.ts";
import { didWork } from "../journal.ts";
import { among, readable } from "./files.ts";
import { savingGit } from "./git.ts";
import { listCommits, switchesOfHead } from "./history.ts";
import { JOINED, type Worktree } from "./worktree.ts";

export async function remarksOn(tree: Worktree, hadSetUp: boolean): Promise<string[]> {
  if (tree.tip === tree.baseline.head) return [];
  const isJoined = (await tree.files.git(["cat-file", "commit", tree.tip])).endsWith(`${JOINED}.`);
  const shared = hadSetUp ? await setUpFilesIn(tree) : [];
  return [
    ...(isJoined ? [JOINED] : []),
    ...(shared.length > 0 ? [`The branch holds files that worktree_setup made or changed: ${namePaths(shared)}`] : []),
  ];
}

/** The files of `worktree_setup` that are on the branch: ones that the agent also edited, and ignored ones that it committed. */
async function setUpFilesIn(tree: Worktree): Promise<string[]> {
  const { files, baseline, tip } = tree;
  const changed = new Set((await tree.setUpChanges()).map(({ path }) => path));
  const committed = await files.changesIn(await listCommits(files, [tip], [baseline.head]));
  const isIgnored = among(baseline.ignored);
  return [...new Set(committed.map(({ path }) => path))]
    .filter((path) => changed.has(path) || isIgnored(path))
    .map(readable);
}

/** What an agent that is not confined may have done beside its branch. */
export async function workElsewhere(context: RunContext, tree: Worktree): Promise<string[]> {
  if (isEnclosed(context.harness) || !context.journal.steps.some(didWork)) return [];
  const { files, site, tip } = tree;
  const remarks: string[] = [];
  for (const name of new Set((await switchesOfHead(files)).map(({ from }) => from))) {
    const isOther = name !== site.branch && name !== site.target;
    if (isOther && (await listCommits(files, [`refs/heads/${name}`], [tip, "--remotes"])).length > 0)
      remarks.push(`The agent switched away from the branch ${name}, which has commits that the run's branch lacks`);
  }
  const edited = await editsOfCheckout(context, tree).catch(orElse([]));
  if (edited.length > 0)
    remarks.push(
      `The checkout ${site.repository} changed during the run, by you or by the agent: ${namePaths(edited)}`,
    );
  return remarks;
}

/**
 * Files of the user's checkout that changed during the run. People commit meanwhile, so commits count only if the
 * run made none.
 */
async function editsOfCheckout(context: RunContext, { site, tip, base }: Worktree): Promise<string[]> {
  const git = gitAt(site.repository, savingGit(context));
  const status = ["--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "--ignore-submodules"];
  const isFresh = (path: string): boolean =>
    !isWithin(canonical(context.paths.folder), path) &&
    ((statOf(path) ?? statOf(dirname(path)))?.mtimeMs ?? 0) > (context.run.startedAt ?? 0);
  const dirty = (await git([...status, "--untracked-files=normal"])).split("\0").map((entry) => entry.slice(3));
  const isIdle = tip === base && !context.harness.worktree?.base;
  const committed = isIdle ? await git(["diff-tree", "-r", "-z", "--name-only", site.start, "HEAD"]) : "";
  return [...new Set([...dirty, ...committed.split("\0")])].filter(
    (path) => path && isFresh(join(site.repository, path)),
  );
}
