/** What whoever reviews a branch must know, and would not see in its diffstat. */
import { isAmong } from "./files.ts";
import { commitsOf } from "./history.ts";
import { JOINED, type Worktree } from "./worktree.ts";

const NAMED = 10;

export const namePaths = (paths: string[]): string =>
  paths.slice(0, NAMED).join(", ") + (paths.length > NAMED ? ` and ${paths.length - NAMED} more` : "");

export async function remarksOn(tree: Worktree, hadSetUp: boolean): Promise<string[]> {
  if (tree.tip === tree.baseline.head) return [];
  const isJoined = (await tree.files.git(["cat-file", "commit", tree.tip])).endsWith(`${JOINED}.`);
  const shared = hadSetUp ? await setUpFilesIn(tree) : [];
  return [
    ...(isJoined ? [JOINED] : []),
    ...(shared.length > 0 ? [`The branch holds files that worktree_setup made or changed: ${namePaths(shared)}`] : []),
  ];
}

/** Those that the agent edited as well, and ignored ones that it committed. */
async function setUpFilesIn(tree: Worktree): Promise<string[]> {
  const { files, baseline, tip } = tree;
  const changed = new Set((await tree.setUpChanges()).map(({ path }) => path));
  const committed = await files.changesIn(await commitsOf(files, [tip], [baseline.head]));
  return [...new Set(committed.map(({ path }) => path))]
    .filter((path) => changed.has(path) || isAmong(baseline.ignored, path))
    .map((path) => Buffer.from(path, "latin1").toString());
}
