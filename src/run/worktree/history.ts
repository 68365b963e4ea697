/** The commits that an agent makes in a worktree. */

import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { orElse } from "../../git/git.ts";
import { linesOf } from "../../git/repository.ts";
import { harmless } from "../../text/harmless.ts";
import type { FileChange, Files } from "./files.ts";
import type { Site } from "./site.ts";

/** What HEAD has been switched between, the latest first. A side is a branch's name, or a commit's id if detached. */
export async function switchesOfHead(files: Files): Promise<{ from: string; to: string }[]> {
  const log = await files.git(["log", "--walk-reflogs", "--format=%gs", "HEAD", "--"]).catch(orElse(""));
  return [...log.matchAll(/^checkout: moving from (\S+) to (\S+)$/gm)].map(([, from = "", to = ""]) => ({ from, to }));
}

/** What a merge in progress is taking in: one commit, or none. */
export const mergeHeadOf = (files: Files): Promise<string[]> =>
  files.git(["rev-parse", "--verify", "--quiet", "MERGE_HEAD^{commit}"]).then((commit) => [commit], orElse([]));

/** While the merge that Harness began is in progress, the files that it brought count as tracked, whatever the index says. */
export async function startOfSnapshot(files: Files, { merge }: Site, head: string): Promise<string> {
  return merge && (await mergeHeadOf(files)).includes(merge.commit) ? merge.tree : head;
}

/** Has git take a merge of `commit` to be in progress, or none. */
export function setMergeHead(gitFolder: string, commit: string | undefined, name = commit): void {
  for (const file of ["MERGE_HEAD", "MERGE_MSG"]) rmSync(join(gitFolder, file), { force: true });
  if (!commit) return;
  writeFileSync(join(gitFolder, "MERGE_MSG"), `Merge ${name}\n`);
  writeFileSync(join(gitFolder, "MERGE_HEAD"), `${commit}\n`);
}

/** The commits that `tips` lead to and `others` do not, parents first. */
export async function listCommits(files: Files, tips: string[], others: string[]): Promise<string[]> {
  const options = ["--ignore-missing", "--topo-order", "--reverse"];
  return linesOf(await files.git(["rev-list", ...options, ...tips, "--not", ...others, "--"]));
}

/**
 * `tips`, with the agent's commits since `base` made again: without the `unwanted` changes, which `git add -A` sweeps in,
 * and with harmless messages. Authors and dates stay, and so does each commit that needs no change or that `others` have.
 */
export async function tidied(
  files: Files,
  { base, tips, others }: { base: string; tips: string[]; others: string[] },
  unwanted: FileChange[],
): Promise<string[]> {
  const keyOf = ({ path, after }: FileChange): string => `${after}\t${path}`;
  const keys = new Set(unwanted.map(keyOf));
  const isUnwanted = (change: FileChange): boolean => keys.has(keyOf(change));
  const commits = await listCommits(files, tips, [base, ...others]);

  const remade = new Map<string, string>();
  for (const commit of commits) {
    const undoing = (keys.size > 0 ? await files.changes(base, commit) : [])
      .filter(isUnwanted)
      .map(({ path, before }) => ({ path, after: before }));
    const tree = undoing.length > 0 && (await files.withChanges(commit, undoing));
    // The added line break keeps the message's own last one, which `git` would drop.
    const old = `${await files.git(["cat-file", "commit", commit], { encoding: "latin1" })}\n`;
    const [header = ""] = old.split("\n\n", 1);
    const changed = header
      .replace(/^tree \w+/, (line) => (tree ? `tree ${tree}` : line))
      .replace(/^parent (\w+)$/gm, (_, parent) => `parent ${remade.get(parent) ?? parent}`);
    const message = harmless(old.slice(header.length));
    if (changed + message === old) continue;
    const input = changed.replace(/\ngpgsig.*(\n .*)*/g, "") + message;
    remade.set(
      commit,
      await files.git(["hash-object", "-t", "commit", "-w", "--stdin"], { input, encoding: "latin1" }),
    );
  }
  return tips.map((tip) => remade.get(tip) ?? tip);
}
