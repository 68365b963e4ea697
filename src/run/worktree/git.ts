/** git under a run's deadline. Like a step, each command gets the harness's `timeout` afresh. */
import { isEnclosed } from "../../config/model.ts";
import { fetchTimeLimit } from "../../git/fetch.ts";
import { type Git, type GitInFolder, type GitRules, gitUnder, overdue } from "../../git/git.ts";
import { endTagged } from "../../platform/process-tree.ts";
import { HOUR, SECOND } from "../../text/duration.ts";
import type { RunContext } from "../context.ts";
import { RunEnded, timedOut } from "../verdict.ts";

/** The least time that a command gets to save work, however short the timeout and also after a stop. */
const SAVING_GRACE = 20 * SECOND;
const BRIEF = 30 * SECOND;

const gitTag = (context: RunContext): string => `${context.tag}/git`;

/** For the set-up, when there is no work to lose: a stop or the timeout ends the command, and the run with it. */
export function setUpGit(context: RunContext): Git {
  const limitMs = context.harness.timeoutMs || HOUR;
  return gitOfRun(context, (command, elapsedMs) => {
    const late = elapsedMs >= limitMs && { ...timedOut(limitMs), message: overdue(command, limitMs).message };
    const verdict = context.requestedStop() ?? late;
    return verdict ? new RunEnded(verdict) : undefined;
  });
}

/** For a fetch that the run can do without. */
export const fetchingGit = (context: RunContext): Git =>
  gitOfRun(context, (command, elapsedMs) => {
    const verdict = context.requestedStop();
    return verdict ? new RunEnded(verdict) : fetchTimeLimit(command, elapsedMs);
  });

/** git in a folder, for a command that talks to a remote. */
export const online = (context: RunContext, git: GitInFolder): GitInFolder => context.forge?.signedIn(git) ?? git;

/** For saving work and clearing up, which a stop must not cut short. Giving up is an error, so the worktree stays. */
export function savingGit(context: RunContext): Git {
  return gitOfRun(context, (command, elapsedMs) => {
    const limitMs = context.requestedStop() ? SAVING_GRACE : Math.max(context.harness.timeoutMs || HOUR, SAVING_GRACE);
    return elapsedMs >= limitMs ? overdue(command, limitMs) : undefined;
  });
}

/** For what a run can do without. All of its commands together get only so long. */
export function briefGit(context: RunContext): Git {
  const end = performance.now() + BRIEF;
  return gitOfRun(context, (command) => {
    const stop = context.requestedStop();
    if (stop) return new RunEnded(stop);
    return performance.now() > end ? overdue(command, BRIEF) : undefined;
  });
}

/** Ends the git that a killed watcher left at work, which would get in the way of doing that work again. */
export async function endEarlierGit(context: RunContext): Promise<void> {
  if (context.isAdopted) await endTagged(gitTag(context));
}

function gitOfRun(context: RunContext, reasonToEnd: GitRules["reasonToEnd"]): Git {
  const untrusted = isEnclosed(context.harness) ? context.harness.workdir : undefined;
  return gitUnder({ tag: gitTag(context), permit: () => context.requireOwnership(), reasonToEnd, untrusted });
}
