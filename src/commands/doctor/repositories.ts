import { git } from "../../git/git.ts";
import { linesOf } from "../../git/repository.ts";
import { statOf } from "../../platform/files.ts";
import { abbreviateHome } from "../../platform/paths.ts";
import { remoteBranch } from "../../run/worktree/choose-site.ts";
import { resolveCommit } from "../../run/worktree/refs.ts";
import { locateWorkdir } from "../../run/worktree/site.ts";
import { messageOf } from "../../text/errors.ts";
import { error, type Finding, type HarnessWithEnv, named, perGroup } from "./finding.ts";

/** Whether each worktree has a repository, and a commit to start from. Nothing is fetched. */
export async function checkRepositories(harnesses: HarnessWithEnv[]): Promise<Finding[]> {
  const uses = harnesses.flatMap(({ harness }) =>
    harness.mode === "oneshot" && harness.worktree && statOf(harness.workdir)?.isDirectory()
      ? { harness, base: harness.worktree.base ?? "HEAD" }
      : [],
  );
  const findings = perGroup(
    uses,
    ({ harness, base }) => [harness.workdir, base],
    async ({ harness, base }, group) => {
      const fault = await obstacleToWorktree(harness.workdir, base).catch(messageOf);
      return fault
        ? error("workdir", `for ${named(group)}, ${fault}`, "Mend that, or change workdir or worktree_base.")
        : [];
    },
  );
  return (await Promise.all(findings)).flat();
}

async function obstacleToWorktree(workdir: string, base: string): Promise<string | undefined> {
  const { repository } = await locateWorkdir(git, workdir);
  const remotes = linesOf(await git(["remote"], { cwd: repository }));
  if (remoteBranch(base, remotes) || (await resolveCommit(git, repository, base))) return undefined;
  return `${abbreviateHome(repository)} has ${base === "HEAD" ? "no commit yet" : `no branch or remote for ${base}`}`;
}
