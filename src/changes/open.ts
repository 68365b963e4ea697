/** A task's worktree, made again for the user. Each step is written down first, so whoever comes next finishes what a kill cut short. */

import { join } from "node:path";
import { isEnclosed } from "../config/model.ts";
import { type Git, gitUnder, orElse, within } from "../git/git.ts";
import { commitTree } from "../git/merge-trees.ts";
import { Repository } from "../git/repository.ts";
import { holdsSecret, proofAfterEdits } from "../model/flags.ts";
import type { Run } from "../model/run.ts";
import { statOf } from "../platform/files.ts";
import { takeTurn } from "../platform/lock.ts";
import { identify, livenessOf, thisProcess } from "../platform/process-table.ts";
import { Refused, recordOf, taskOf } from "../queue/lookup.ts";
import { finished } from "../queue/next.ts";
import { readPlan } from "../run/plan.ts";
import { checkoutsOf, diffstatOf, freeBranch, moveBranch } from "../run/worktree/branch.ts";
import { Files } from "../run/worktree/files.ts";
import { claimPath, createWorktree, giveUpPath, removeWorktree } from "../run/worktree/folder.ts";
import { mergeHeadOf } from "../run/worktree/history.ts";
import { copyIgnored } from "../run/worktree/ignored.ts";
import { localBranches, resolveCommit } from "../run/worktree/refs.ts";
import { prefixOf, type Site } from "../run/worktree/site.ts";
import { submoduleWork } from "../run/worktree/submodules.ts";
import { whenUnlocked } from "../store/faults.ts";
import type { Opening } from "../store/openings.ts";
import type { Store } from "../store/store.ts";
import { HOUR } from "../text/duration.ts";
import { messageOf, UserError } from "../text/errors.ts";
import { namePaths } from "../text/words.ts";

/** What became of the user's edits. */
export type Leaving = { is: "in use" } | { is: "put away"; hasEdits: boolean; ignoredIn: string | null };

const inTurn = <T>(store: Store, work: () => Promise<T>): Promise<T> => takeTurn(join(store.folder, "open.lock"), work);
const write = <T>(store: Store, work: () => T): Promise<T> => whenUnlocked(() => store.transaction(work));
const isInUse = ({ users }: Opening): boolean => users.some((user) => livenessOf(user) !== "dead");
const isUpForReview = ({ changes }: Store, { task, site }: Opening): boolean =>
  changes.waitingOf(task).some(({ branch }) => branch === site.branch);

/** With no earlier base, the branch itself is checked out, so that the user's own git works as usual. */
const siteFor = ({ site }: Opening): Site => ({ ...site, earlierBase: null });

/** A filter may run the files of the branch, which a confined agent has written. */
function gitFor(store: Store, run: number, repository: string): Git {
  const plan = readPlan(store.runFolder(run));
  return gitUnder({ ...within(HOUR), untrusted: !plan || isEnclosed(plan.harness) ? repository : undefined });
}

/** Makes the worktree of the task of run `id`, or finds it as it was left, and counts this process among its users. */
export function enter(store: Store, id: number): Promise<Opening> {
  return inTurn(store, async () => {
    const { task } = recordOf(store, id);
    const left = store.openings.get(task);
    const isWhole = left?.made && statOf(left.site.path);
    if (left && !isWhole) await putAway(store, left);
    const opening = left && isWhole ? left : await make(store, id);
    const entered = { ...opening, users: [...opening.users, thisProcess()] };
    await write(store, () => store.openings.save(entered));
    return entered;
  });
}

/** The shell counts too, since it outlives a `harness open` that is killed. */
export function addUser(store: Store, task: number, pid: number): Promise<void> {
  const user = identify(pid);
  return write(store, () => {
    const opening = store.openings.get(task);
    if (opening && user) store.openings.save({ ...opening, users: [...opening.users, user] });
  });
}

/** The last user to leave has the edits committed. Throws when they have to stay in the folder. */
export function leave(store: Store, task: number): Promise<Leaving> {
  return inTurn(store, async () => {
    const opening = await write(store, () => {
      const present = store.openings.get(task) as Opening;
      const rest = { ...present, users: present.users.filter(({ pid }) => pid !== process.pid) };
      store.openings.save(rest);
      return rest;
    });
    return isInUse(opening) ? { is: "in use" } : putAway(store, opening);
  });
}

/** Does for the worktrees whose users were killed what leaving would have done. One that must stay is named by its task. */
export async function putAwayAbandoned(store: Store): Promise<void> {
  if (store.openings.all().every(isInUse)) return;
  await inTurn(store, async () => {
    for (const opening of store.openings.all()) if (!isInUse(opening)) await putAway(store, opening).catch(() => {});
  });
}

/** The run that holds the task's branch, or else the last that had a worktree. Throws unless the task waits for the user. */
function runToOpen(store: Store, id: number): Run & { repository: string; base: string } {
  const task = taskOf(store, recordOf(store, id));
  const refusal = (why: string): Refused => new Refused(`run ${id} cannot be opened: ${why}`);
  if (task.run.endedAt === null) {
    const which = task.run.id === id ? "it" : `run ${task.run.id}, of the same task,`;
    throw refusal(`${which} is still ${task.run.outcome}. Wait for it, or stop it`);
  }
  const changes = store.changes.waitingOf(task.id);
  const holder = (changes.find(({ run }) => run === id) ?? changes.at(-1))?.run;
  const run = store.runs.ofTask(task.id).findLast((each) => (holder ? each.id === holder : each.base !== null));
  if (!run?.repository || !run.base) throw refusal("its task has had no worktree");
  if (task.state.is === "closed") throw refusal(`its task is closed (${task.state.as})`);
  if (holdsSecret(run)) throw refusal("its branch holds a secret, so nothing that you add to it could be accepted");
  return { ...run, repository: run.repository, base: run.base };
}

async function make(store: Store, id: number): Promise<Opening> {
  const run = runToOpen(store, id);
  const { repository, target, task } = run;
  const git = gitFor(store, run.id, repository);
  const own = run.review === "waiting" ? run.branch : null;
  const branch = own ?? freeBranch(run.harness, run.id, await localBranches(git, repository));
  const start = await resolveCommit(git, repository, own ? `refs/heads/${own}` : run.base);
  if (!start) throw new Refused(`${repository} no longer has ${own ?? `the commit that run ${run.id} started from`}`);
  const [inUse] = await checkoutsOf(git, repository, branch);
  if (inUse) throw new Refused(`${branch} is checked out in ${inUse}. Work on it there, or switch to another branch`);
  const workdir = readPlan(store.runFolder(run.id))?.harness.workdir;
  const prefix = workdir && statOf(workdir) ? await prefixOf(git, workdir).catch(orElse("")) : "";

  const opening = await write(store, (): Opening => {
    // A reply may have begun while git was asked.
    if (runToOpen(store, id).id !== run.id) throw new Refused(`the task of run ${id} has just moved on. Try again`);
    const owner = `open/${task}`;
    // Most agents find a session only in the folder where it began.
    const path = claimPath(run.worktreePath, store.worktreeOf(run.id), owner);
    const site = { repository, prefix, branch, start, target, path, owner };
    const planned = { task, run: run.id, site, made: null, users: [] };
    store.openings.save(planned);
    return planned;
  });
  try {
    const gitFolder = await createWorktree(git, siteFor(opening));
    const snapshot = await new Files(git, siteFor(opening), gitFolder).snapshot(start, []);
    return { ...opening, made: { gitFolder, snapshot } };
  } catch (error) {
    await putAway(store, opening);
    throw error;
  }
}

async function putAway(store: Store, opening: Opening): Promise<Leaving> {
  const site = siteFor(opening);
  const { repository, branch, path, start } = site;
  const git = gitFor(store, opening.run, repository);
  const ignoredIn = await save(git, opening, store.runFolder(opening.run).path).catch((error) => {
    const remedy = `\`harness open ${opening.run}\` takes you back there`;
    throw new UserError(`your edits are still in ${path}: ${messageOf(error)}. ${remedy}`);
  });
  const tip = await resolveCommit(git, repository, `refs/heads/${branch}`);
  const hasEdits = tip !== null && tip !== start;
  if (hasEdits) await record(store, git, opening, tip);
  await write(store, () => store.openings.save({ ...opening, made: null }));
  await removeWorktree(git, site);
  if (tip === start && !isUpForReview(store, opening)) await moveBranch(git, site, null);
  giveUpPath(site);
  await write(store, () => store.openings.delete(opening.task));
  return { is: "put away", hasEdits, ignoredIn };
}

/** Commits the files to the branch. Returns the folder to which it copied the ignored ones, if the user made any. */
async function save(git: Git, opening: Opening, runFolder: string): Promise<string | null> {
  const { made, run } = opening;
  const site = siteFor(opening);
  if (!made || !statOf(site.path)) return null;
  const files = new Files(git, site, made.gitFolder);
  if ((await files.git(["symbolic-ref", "--quiet", "HEAD"]).catch(orElse(""))) !== `refs/heads/${site.branch}`)
    throw new UserError(`it is not on ${site.branch}. Finish what you began, or switch back`);
  if (await files.git(["ls-files", "--unmerged"], { env: files.realIndex }))
    throw new UserError("it has conflicts. Resolve them and `git add` the files, or abort");

  const head = await files.git(["rev-parse", "HEAD"]);
  const [snapshot, merging] = [await files.snapshot(head, []), await mergeHeadOf(files)];
  // git's own conversions can make a fresh checkout differ from its commit.
  const unedited = [await files.git(["rev-parse", "HEAD^{tree}"]), head === site.start && made.snapshot];
  if (merging.length > 0 || !unedited.includes(snapshot)) {
    const tip = await commitTree(files.git, snapshot, [head, ...merging], `Edit by hand, after run ${run}\n`);
    if (!(await moveBranch(git, site, tip))) throw new UserError(`${site.branch} is checked out elsewhere too`);
  }

  const submodules = Object.keys(await submoduleWork(git, site, snapshot, site.start));
  if (submodules.length > 0) throw new UserError(`the branch cannot hold your work in ${namePaths(submodules)}`);
  const kept = join(runFolder, "ignored-by-hand");
  const { copied, leftOut } = await copyIgnored(files, site.path, kept, 0);
  if (leftOut.length > 0) throw new UserError(`git ignores ${namePaths(leftOut)}, which you have to move or delete`);
  return copied.length > 0 ? kept : null;
}

/** The change's own tip stays the agent's, so `accept` takes the edits for commits by hand, and checks them. */
async function record(store: Store, git: Git, opening: Opening, tip: string): Promise<void> {
  const { repository, branch, start, target } = opening.site;
  const { base, proof } = recordOf(store, opening.run);
  const fork = await (await Repository.open(repository)).forkOf(tip, base ?? start, target);
  const diffstat = (await diffstatOf(git, siteFor(opening), fork, tip)) ?? "0 files changed";
  await write(store, () => {
    const run = store.runs.update(opening.run, { diffstat, proof: proofAfterEdits({ proof }) });
    if (isUpForReview(store, opening)) return;
    store.changes.offer(store.runs.update(run.id, { branch, tip: start }));
    // A run by hand with the same input may have closed the task meanwhile.
    if (taskOf(store, run).state.is === "closed") store.tasks.rest(run.task, finished("done", true));
  });
}
