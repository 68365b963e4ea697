/** The one path of a run: precondition → read prompt → worktree → agent → commit → check. */
import type { Task } from "../agents/invocation.ts";
import { local } from "../launchers/local.ts";
import { makePrivateFolder, statOf } from "../platform/files.ts";
import { removeFolder } from "../platform/remove-folder.ts";
import { messageOf } from "../text/errors.ts";
import type { Assignment, RunReport } from "./assignment.ts";
import { RunContext, tagOf } from "./context.ts";
import { readJournal } from "./journal.ts";
import { type Plan, readPlan, writePlan } from "./plan.ts";
import { takePrompt } from "./prompts.ts";
import { runAgent } from "./step/agent.ts";
import { runHelper } from "./step/helper.ts";
import { usageOf } from "./step/meter.ts";
import { failure, LOST, RunEnded, STOPPED, type Verdict } from "./verdict.ts";
import type { Worktree } from "./worktree/worktree.ts";

/** Carries out a new run, or the rest of an adopted one. It never rejects. */
export async function execute(assignment: Assignment): Promise<RunReport> {
  let context: RunContext;
  try {
    context = await (assignment.plan ? begin(assignment, assignment.plan) : resume(assignment));
  } catch (error) {
    if (error instanceof RunEnded) return { verdict: error.verdict };
    return { verdict: { ...failure("spawn", `cannot write the run's folder: ${messageOf(error)}`), blameless: true } };
  }

  const { journal, environment, findings, run } = context;
  let verdict = await proceed(context).catch((error) =>
    error instanceof RunEnded ? error.verdict : failure("spawn", messageOf(error)),
  );
  if (verdict.outcome === "failed" && !verdict.limit && !journal.checkpoint())
    verdict = { ...verdict, message: `the disk is full or cannot be written, and ${verdict.message}`, blameless: true };

  const lastExit = journal.steps.at(-1)?.exit;
  return {
    verdict: { ...verdict, message: verdict.message && environment.maskMessage(verdict.message) },
    findings: { ...findings, ...usageOf(journal.steps) },
    endedAt: lastExit?.unwatched ? Math.max(lastExit.at, run.startedAt ?? 0) : undefined,
  };
}

/** Puts the plan on disk, and only then says so in the record. A kill before that leaves a run that is simply queued again. */
async function begin(assignment: Assignment, plan: Plan): Promise<RunContext> {
  const { run, paths, record } = assignment;
  const folder = paths.runFolder(run.id);
  // A store that was deleted starts its ids again, over the folders of the old one.
  if (statOf(folder.path) && record.isOwned()) await removeFolder(folder.path);
  makePrivateFolder(folder.path);
  const context = new RunContext(assignment, plan);
  context.journal.save();
  writePlan(folder, plan);
  if (await record.markBegun()) return context;
  throw new RunEnded(context.requestedStop() ?? STOPPED.shutdown);
}

/** Without its journal nobody can say how far the run got, so whatever is left of it is ended. */
async function resume(assignment: Assignment): Promise<RunContext> {
  const folder = assignment.paths.runFolder(assignment.run.id);
  const [plan, progress] = [readPlan(folder), readJournal(folder)];
  if (!plan || !progress) {
    const wasRunning = await local.stopTagged(tagOf(assignment));
    const message = `its journal is gone or damaged${wasRunning ? ", so what still ran of it was ended" : ""}`;
    throw new RunEnded({ ...LOST, message });
  }
  // The next save of a format-1 journal drops the harness that it held.
  if (!statOf(folder.plan)) writePlan(folder, plan);
  return new RunContext(assignment, plan, progress);
}

async function proceed(context: RunContext): Promise<Verdict> {
  const { precondition, workdir, worktree, loop } = context.harness;
  if (precondition) {
    const { verdict, exitCode } = await runHelper(context, { key: "precondition", argv: precondition, cwd: workdir });
    if (exitCode === 1) return { outcome: "skipped", reason: "precondition", message: verdict.message };
    if (exitCode !== 0) return verdict;
  }
  const prompt = await takePrompt(context);
  if (!worktree) return runOnce(context, prompt);

  const { inWorktree } = await import("./worktree/in-worktree.ts");
  if (!loop) return inWorktree(context, (tree) => runOnce(context, prompt, tree));
  const { runLoop } = await import("./loop/loop.ts");
  return inWorktree(context, (tree) => runLoop(context, prompt?.text ?? "", tree));
}

async function runOnce(context: RunContext, prompt: Task["prompt"], tree?: Worktree): Promise<Verdict> {
  const { journal, run } = context;
  const { name, agent, workdir, timeoutMs, check } = context.harness;
  const cwd = tree?.cwd ?? workdir;
  // After a power cut the agent may have run though the journal does not say so, and it must not run twice.
  const mayHaveRun = context.outlivedBoot && !journal.step("agent");
  const heading = journal.steps.some((step) => step.name !== "agent") ? agent.kind : undefined;
  const call = { name: "agent", heading, agent, cwd, limitMs: timeoutMs, prompt: () => prompt };
  const verdict = mayHaveRun ? LOST : (await runAgent(context, call)).verdict;
  if (tree) {
    // Whatever the verdict, and before the check can leave files of its own.
    tree.tip = await journal.once("kept", () => tree.commitAll(`${name}: run ${run.id}\n`));
  }
  if (verdict.outcome !== "success" || !check) return verdict;
  return (await runHelper(context, { key: "check", argv: check, cwd })).verdict;
}
