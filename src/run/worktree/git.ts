/** git under a run's deadline. Like a step, each command gets the harness's `timeout` afresh. */
import { setTimeout as sleep } from "node:timers/promises";
import { isEnclosed } from "../../config/model.ts";
import { commandIn, type Git, GitError, git } from "../../git/git.ts";
import { endTagged } from "../../platform/process-tree.ts";
import { formatDuration, HOUR, SECOND } from "../../text/duration.ts";
import { UserError } from "../../text/errors.ts";
import type { RunContext } from "../context.ts";
import { RunEnded, timedOut } from "../verdict.ts";
import { withoutFilters } from "./filters.ts";

const POLL_MS = 250;
/** The least time that a command gets to save work, however short the timeout and also after a stop. */
const SAVING_GRACE = 20 * SECOND;

/** How git fails when it meets another run's worktree or ref half made or half removed, or a lock that all refs share. */
const NEIGHBOUR_AT_WORK =
  /bad object (worktrees|refs\/harness)\/|\/worktrees\/[^/]+\/commondir|Invalid path '[^']*\/worktrees|could not create directory of '[^']*worktrees|(packed-refs|shallow)\.lock/;
const ATTEMPTS = 5;

const tagOf = (context: RunContext): string => `${context.tag}/git`;

/** For the set-up, when there is no work to lose: a stop or the timeout ends the command, and the run with it. */
export function setUpGit(context: RunContext): Git {
  const limitMs = context.harness.timeoutMs || HOUR;
  return watchedGit(context, (command, elapsedMs) => {
    const overdue = elapsedMs >= limitMs && { ...timedOut(limitMs), message: tookTooLong(command, limitMs) };
    const verdict = context.requestedStop() ?? overdue;
    return verdict ? new RunEnded(verdict) : undefined;
  });
}

/** For saving work and clearing up, which a stop must not cut short. Giving up is an error, so the worktree stays. */
export function savingGit(context: RunContext): Git {
  return watchedGit(context, (command, elapsedMs) => {
    const limitMs = context.requestedStop() ? SAVING_GRACE : Math.max(context.harness.timeoutMs || HOUR, SAVING_GRACE);
    return elapsedMs >= limitMs ? new UserError(tookTooLong(command, limitMs)) : undefined;
  });
}

/** Ends the git that a killed watcher left at work, which would get in the way of doing that work again. */
export async function endEarlierGit(context: RunContext): Promise<void> {
  if (context.isAdopted) await endTagged(tagOf(context));
}

const tookTooLong = (command: string, limitMs: number): string =>
  `git ${command} took more than ${formatDuration(limitMs)}`;

function watchedGit(context: RunContext, reasonToEnd: (command: string, elapsedMs: number) => Error | undefined): Git {
  const watched: Git = async (args, options) => {
    context.requireOwnership();
    const ending = new AbortController();
    // Counting looks leaves out the time that the machine sleeps.
    let looks = 0;
    const timer = setInterval(() => {
      const reason = reasonToEnd(commandIn(args), ++looks * POLL_MS);
      if (reason) ending.abort(reason);
    }, POLL_MS);
    return git(args, { ...options, tag: tagOf(context), signal: ending.signal }).finally(() => clearInterval(timer));
  };
  const patient: Git = async (args, options) => {
    for (let attempt = 1; ; attempt++) {
      try {
        return await watched(args, options);
      } catch (error) {
        if (attempt === ATTEMPTS || !(error instanceof GitError && NEIGHBOUR_AT_WORK.test(error.message))) throw error;
        await sleep(attempt * POLL_MS);
      }
    }
  };
  return isEnclosed(context.harness) ? withoutFilters(patient, context.harness.workdir) : patient;
}
