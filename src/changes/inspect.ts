/** Harness's own look at a branch, once the agent and the check are done with it. */
import { barsBranch, type Flag, isWaivable, UNCHECKED } from "../model/flags.ts";
import type { RunContext } from "../run/context.ts";
import { willPublish } from "../run/publish.ts";
import { failure, RunEnded, SUCCESS, type Verdict } from "../run/verdict.ts";
import { readable } from "../run/worktree/files.ts";
import type { Worktree } from "../run/worktree/worktree.ts";
import { branchWork } from "./branch-work.ts";
import { conflictMarkers, flagOn, ignoredFiles, protectedFiles, secrets, unpushed } from "./flags.ts";
import { prove } from "./proof.ts";

/** Puts the flags and the proof in the findings. Returns the verdict that the run has in their light. */
export async function inspect(context: RunContext, tree: Worktree, ending: Verdict): Promise<Verdict> {
  const { harness, findings, environment, journal } = context;
  const isAllowed = ({ kind }: Flag): boolean => harness.allowFlags.includes(kind);
  const found = await ignoredFiles(context);
  const verdict = tree.tip === tree.base ? ending : await examine(context, tree, ending, found);

  const mask = (text: string): string => environment.maskMessage(text);
  // `accept` and a task's next run act on the other kinds, so one of those that is allowed is not recorded.
  const flags = found
    .filter((flag) => isWaivable(flag) || !isAllowed(flag))
    .map(({ kind, paths, message }) => ({ kind, paths: paths.map(mask), message: mask(message) }));
  findings.flags = flags.length > 0 ? JSON.stringify(flags) : null;
  const failing = flags.filter((flag) => (barsBranch(flag) || isWaivable(flag)) && !isAllowed(flag));
  // A run that was stopped in the midst of its work keeps its own reason, and what follows from that.
  const fails = failing.length > 0 && (verdict.outcome === "success" || verdict.reason === "check");
  for (const flag of flags) if (!fails || !failing.includes(flag)) journal.notes.add(flag.message);
  if (!fails) return verdict;
  const messages = [...failing.map(({ message }) => message), verdict.reason && verdict.message];
  return failure("needs_human", messages.filter(Boolean).join("; "));
}

/** Adds to `flags`. The verdict changes when the proof is cut short, or shows that a guessed check tells nothing. */
async function examine(context: RunContext, tree: Worktree, ending: Verdict, flags: Flag[]): Promise<Verdict> {
  const { harness, continuation, findings, journal } = context;
  const work = await branchWork(tree);
  flags.push(
    ...(await journal.once("barred", async () => [
      ...(await conflictMarkers(work)),
      ...(await secrets(context, work)),
    ])),
  );

  // What the user has had published stays cleared for as long as it is not changed again.
  const cleared = continuation?.branch?.clearedTip;
  const since = cleared && new Set((await tree.files.changes(cleared, tree.tip)).map(({ path }) => path));
  const uncleared = (paths: string[]): string[] => paths.filter((path) => !since || since.has(path));
  let verdict = ending;
  try {
    const { proof, weakened } = await prove(context, work, ending);
    if (ending.reason === "check" && proof.summary?.startsWith(UNCHECKED)) verdict = SUCCESS;
    findings.proof = JSON.stringify({
      ...proof,
      summary: proof.summary && context.environment.maskMessage(proof.summary),
    });
    const message = (names: string): string => `the base's tests fail, and it deleted or changed ${names}`;
    flags.push(...flagOn("check_weakened", uncleared(weakened).map(readable), message));
  } catch (error) {
    if (!(error instanceof RunEnded)) throw error;
    return ending.outcome === "success" ? error.verdict : ending;
  }
  if (verdict.outcome === "success" && willPublish(context, tree.tip)) {
    flags.push(...protectedFiles(uncleared(work.changes.map(({ path }) => path))));
    if (!harness.worktree?.base) flags.push(...(await unpushed(work, cleared ? [cleared] : [])));
  }
  return verdict;
}
