/** Merging two commits with no checkout, so that no file and no branch changes. */
import { GitError, type GitInFolder, identityFlags } from "./git.ts";

export interface MergedTree {
  /** A file that conflicts has markers in it. */
  tree: string;
  conflicts: string[];
  /** The sides of those files, as `update-index --index-info` takes them, in `latin1`. */
  stages: string[];
}

export async function mergeTrees(git: GitInFolder, ours: string, theirs: string): Promise<MergedTree> {
  const args = ["merge-tree", "--write-tree", "--no-messages", "-z", ours, theirs];
  const { listing, isClean } = await git(args, { encoding: "latin1" }).then(
    (listing) => ({ listing, isClean: true }),
    (error) => {
      if (!(error instanceof GitError)) throw error;
      if (error.status === 1 && error.stdout) return { listing: error.stdout, isClean: false };
      if (!error.message.includes("usage: git merge-tree <base-tree>")) throw error;
      throw new GitError("merging without a checkout needs git 2.38 or later. Merge it by hand");
    },
  );
  const [tree = "", ...stages] = listing.split("\0").filter(Boolean);
  const paths = stages.map((entry) => Buffer.from(entry.slice(entry.indexOf("\t") + 1), "latin1").toString());
  // A folder that one side has split in two conflicts with no file to name.
  return { tree, stages, conflicts: isClean || paths.length > 0 ? [...new Set(paths)] : ["a renamed folder"] };
}

/** Unsigned, and by the user if git has an identity. */
export async function commitTree(git: GitInFolder, tree: string, parents: string[], message: string): Promise<string> {
  const links = parents.flatMap((parent) => ["-p", parent]);
  return git([...(await identityFlags(git)), "commit-tree", tree, ...links], { input: message });
}
