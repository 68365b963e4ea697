/** A run's dealings with its forge: a look before the work, and a push and a pull request after it. */

import { copyFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { isOutage } from "../forge/fault.ts";
import { connect, type Forge } from "../forge/forge.ts";
import { fingerprint, isWanted, type Pull } from "../forge/state.ts";
import { describePull, isOwn, replacedBy, tellIssue, tellRemarks } from "../forge/wording.ts";
import { GitError } from "../git/git.ts";
import { holdsSecret } from "../model/flags.ts";
import type { IssueInput } from "../model/input.ts";
import { type Run, totalCost } from "../model/run.ts";
import { PRIVATE_FILE, statOf } from "../platform/files.ts";
import { messageOf, UserError } from "../text/errors.ts";
import type { RunContext } from "./context.ts";
import { issueSection } from "./prompts.ts";
import { failure, inOutage, outsideFault, RunEnded, STOPPED, SUCCESS, type Verdict } from "./verdict.ts";
import { endEarlierGit, setUpGit } from "./worktree/git.ts";

async function signIn(context: RunContext): Promise<Forge> {
  const { settings, harness, environment } = context;
  context.forge ??= await connect(settings.forges, harness);
  environment.withhold(context.forge.token.value);
  return context.forge;
}

/** Ends the run, before any agent is paid, when its work could not be published or its issue is no longer wanted. */
export async function checkForge(context: RunContext): Promise<void> {
  const { harness, input, journal, run } = context;
  // An adopted run may have a live agent, which must be watched whatever has become of the token.
  if (run.trigger === "publish" || journal.recall("forge")) return void (await signIn(context).catch(() => {}));
  try {
    const forge = await signIn(context);
    const [lack] = await forge.lacks();
    if (lack) throw new UserError(lack);
    await forge.tryPush(setUpGit(context).in(harness.workdir));
    if (input.issue) await readIssue(context, forge, input.issue);
  } catch (error) {
    if (error instanceof RunEnded) throw error;
    throw new RunEnded(inOutage(outsideFault("forge", messageOf(error)), isOutage(error)));
  }
  await journal.once("forge", () => true);
}

/** A later run is about the issue as the first one was given it. */
async function readIssue(context: RunContext, forge: Forge, taken: IssueInput): Promise<void> {
  const { continuation, folder, paths } = context;
  const earlier = continuation && paths.runFolder(continuation.from).issue;
  if (earlier && statOf(earlier)) return copyFileSync(earlier, folder.issue);

  const withdrawn = (what: string): RunEnded => new RunEnded({ ...STOPPED.withdrawn, message: `its issue ${what}` });
  const issue = await forge.issue(taken.number);
  if (issue?.id !== taken.id || !isWanted(issue, taken.label)) throw withdrawn("is closed, or has lost its label");
  if ((await forge.labelling(issue.number, taken.label))?.mark !== taken.labelling)
    throw withdrawn("has been labelled anew");
  const isTrusted = await forge.isTrusted(issue.author);
  if (!isTrusted && fingerprint(issue) !== taken.fingerprint) throw withdrawn("has changed since it got its label");

  // A request that has come since the task was made reaches the agent as a reply.
  const comments = await forge.trustedAmong(
    (await forge.comments(issue.number)).filter(
      (each) => !isOwn(each) && !(each.isCommand && each.id > taken.lastComment),
    ),
  );
  const text = issueSection(context, { issue: tellIssue(issue), isTrusted, comments: tellRemarks(comments) });
  writeFileSync(folder.issue, text, { mode: PRIVATE_FILE });
}

/** Safe to repeat: it goes by what the forge has. */
export async function publishPull(context: RunContext): Promise<Verdict> {
  try {
    await endEarlierGit(context);
    const pullRequest = await context.journal.once("pull-request", async () => (await pushAndOpen(context)).url);
    context.report({ pullRequest });
    return SUCCESS;
  } catch (error) {
    // Work that a shutdown has only kept from being published needs no further agent.
    if (error instanceof RunEnded && !["shutdown", "timeout"].includes(error.verdict.reason ?? ""))
      return error.verdict;
    if (error instanceof GitError && /\((fetch first|non-fast-forward)\)/.test(error.message))
      return failure(
        "needs_human",
        "somebody has pushed to the branch meanwhile. A reply takes that in, and publishes both",
      );
    return inOutage(failure("publish", messageOf(error)), isOutage(error));
  }
}

async function pushAndOpen(context: RunContext): Promise<Pull> {
  const { findings, harness, input, record } = context;
  const forge = await signIn(context);
  const run = { ...context.run, ...findings };
  const { pullRequest, runs } = record.earlierRuns(context.continuation?.branch?.name ?? run.branch);
  const known = pullRequest === null ? undefined : await forge.pullAt(pullRequest);
  if (known?.state === "closed") throw new UserError(`its pull request has been closed: ${known.url}`);
  if (known?.state === "merged" && known.head === run.tip) return known;
  const branch = (known?.state === "open" && known.branch) || `${run.branch}`;
  await push(context, forge, `${run.tip}`, branch);
  if (known?.state === "open") return known;

  // An earlier try may have opened the pull request, and been killed before it recorded that.
  const opened =
    (await forge.openPulls()).find((each) => each.branch === branch) ??
    (await forge.lastClosedPulls()).find((each) => each.branch === branch && each.head === run.tip);
  const stop = context.requestedStop();
  if (!opened && stop) throw new RunEnded(stop);
  const title =
    input.title ?? `${harness.name}: ${run.answer?.trim().split("\n", 1)[0]?.replace(/^#+ /, "") || `run ${run.id}`}`;
  const text = describePull(run, title, input.issue?.number, totalCost([...runs, run]));
  const pull = opened ?? (await forge.openPull(branch, text));
  await closeReplaced(forge, runs, pull);
  return pull;
}

/** A branch that held a secret is given up, and nobody would watch its pull request any more. */
async function closeReplaced(forge: Forge, runs: Run[], successor: Pull): Promise<void> {
  const givenUp = runs.filter(holdsSecret).map(({ branch }) => branch);
  const url = runs.findLast(({ branch, pullRequest }) => pullRequest && givenUp.includes(branch))?.pullRequest;
  const old = url ? await forge.pullAt(url) : undefined;
  if (old?.state !== "open" || !givenUp.includes(old.branch)) return;
  await forge.sayOnce(old.number, successor.url, replacedBy(successor));
  await forge.closePull(old.number);
}

async function push(context: RunContext, forge: Forge, tip: string, branch: string): Promise<void> {
  const { workdir } = context.harness;
  const git = setUpGit(context).in(workdir);
  const online = forge.signedIn(git);
  const { name } = forge.remote;
  // No hook runs, and git-lfs relies on one to upload its files.
  const lfs = resolve(workdir, await git(["rev-parse", "--git-common-dir"]), "lfs/objects");
  if (statOf(lfs)) await online(["lfs", "push", name, tip]);
  await online([
    "push",
    "--no-follow-tags",
    "--no-signed",
    "--recurse-submodules=no",
    "--",
    name,
    `${tip}:refs/heads/${branch}`,
  ]);
}
