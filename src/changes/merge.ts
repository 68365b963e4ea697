/** A merge that happens whole or not at all: the commit is made with no checkout, and the branch is then moved up to it. */
import { GitError, gitAt, identityFlags, orElse } from "../git/git.ts";
import { type Repository, requirePresent } from "../git/repository.ts";
import { messageOf, UserError } from "../text/errors.ts";

export interface Merge {
  commit: string;
  /** The local branch, and the commit at which it was found. */
  into: string;
  onto: string;
  message: string;
}

const MOST_FILES_NAMED = 10;

/** Throws a `UserError`, having changed nothing, when it cannot be done cleanly. */
export async function merge(repository: Repository, request: Merge): Promise<void> {
  const { commit, into, onto, message } = request;
  const checkout = await repository.checkoutOf(into);
  if (checkout) requirePresent(checkout, into);
  if (checkout?.operation)
    throw new UserError(
      `${checkout.operation} is in progress on ${into} in ${checkout.path}. Finish or abort it first`,
    );
  const result = (await repository.contains(commit, onto)) ? commit : await mergeCommit(repository, request);
  if (checkout) await fastForward(checkout.path, result);
  else await repository.git(["update-ref", "-m", message.split("\n")[0] ?? "", `refs/heads/${into}`, result, onto]);
  if (!(await repository.contains(`refs/heads/${into}`, commit))) throw new UserError(`${into} was changed meanwhile`);
}

async function mergeCommit(repository: Repository, request: Merge): Promise<string> {
  const { commit, onto, message } = request;
  const tree = await repository
    .git(["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", onto, commit])
    .catch((error) => {
      throw error instanceof GitError ? explained(error, request) : error;
    });
  const identity = await identityFlags(repository.git);
  const parents = ["-p", onto, "-p", commit];
  return repository.git([...identity, "commit-tree", tree.replace("\0", ""), ...parents], { input: `${message}\n` });
}

function explained(error: GitError, { into }: Merge): UserError {
  if (/usage: git merge-tree <base-tree>/.test(error.message))
    return new UserError(
      `${into} has moved on, and merging without a checkout needs git 2.38 or later. Merge it by hand`,
    );
  const files = error.stdout.split("\0").slice(1, -1);
  if (files.length === 0) return error;
  const more = files.length > MOST_FILES_NAMED ? ` and ${files.length - MOST_FILES_NAMED} more` : "";
  const named = `${files.slice(0, MOST_FILES_NAMED).join(", ")}${more}`;
  return new UserError(
    `it conflicts with ${into} in ${named}. Merge it by hand, or ask the agent to with \`harness reply\``,
  );
}

/** git checks every file before it touches one. The flags overrule any config that would stash, squash or overwrite. */
async function fastForward(checkout: string, commit: string): Promise<void> {
  const git = gitAt(checkout);
  // Harness turns sparse checkouts off for its own worktrees, in the last of these values. This checkout is the user's.
  const values = await git(["config", "--type=bool", "--get-all", "core.sparseCheckout"]).catch(orElse(""));
  const sparse = ["-c", `core.sparseCheckout=${values.split("\n").at(-2) ?? false}`];
  const flags = ["--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", "--quiet"];
  await git([...sparse, "merge", ...flags, commit]).catch((error) => {
    throw new UserError(
      `in ${checkout}, git says: ${messageOf(error).replace(/^git \S+ failed: (error: |fatal: )?/, "")}`,
    );
  });
}
