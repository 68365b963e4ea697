/** The one path of a run: precondition → read prompt → spawn → watch → judge → check. */
import type { Task } from "../agents/invocation.ts";
import type { Result } from "../queue/settle.ts";
import { messageOf } from "../text/errors.ts";
import { type Assignment, Job } from "./context.ts";
import { takePrompt } from "./prompts.ts";
import { runAgent } from "./step/agent.ts";
import { runHelper } from "./step/helper.ts";
import { usageOf } from "./step/watch.ts";
import { failure, LOST, RunEnded, type Verdict } from "./verdict.ts";
import { inWorktree } from "./worktree/in-worktree.ts";
import type { Worktree } from "./worktree/worktree.ts";

/** Works on a loop's goal in its worktree. */
export type RunLoop = (job: Job, goal: string, tree: Worktree) => Promise<Verdict>;

/** Carries out a new run, or the rest of an adopted one. It never rejects. */
export async function execute(assignment: Assignment, runLoop: RunLoop): Promise<Result> {
  let job: Job | undefined;
  try {
    job = Job.open(assignment);
  } catch (error) {
    return { verdict: { ...failure("spawn", `cannot write the run's folder: ${messageOf(error)}`), blameless: true } };
  }
  if (!job) return { verdict: LOST };

  let verdict = await proceed(job, runLoop).catch((error) =>
    error instanceof RunEnded ? error.verdict : failure("spawn", messageOf(error)),
  );
  if (verdict.outcome === "failed" && !verdict.limit && !job.checkpoint())
    verdict = { ...verdict, message: `the disk is full or cannot be written, and ${verdict.message}`, blameless: true };

  const { steps } = job.journal;
  const lastExit = steps.at(-1)?.exit;
  return {
    verdict: { ...verdict, message: verdict.message && job.maskMessage(verdict.message) },
    findings: { ...job.findings, ...usageOf(steps) },
    endedAt: lastExit?.unwatched ? Math.max(lastExit.at, job.run.startedAt ?? 0) : undefined,
  };
}

async function proceed(job: Job, runLoop: RunLoop): Promise<Verdict> {
  const { precondition, workdir, worktree, loop } = job.harness;
  if (precondition) {
    const { verdict, exitCode } = await runHelper(job, { key: "precondition", argv: precondition, cwd: workdir });
    if (exitCode === 1) return { outcome: "skipped", reason: "precondition", message: verdict.message };
    if (exitCode !== 0) return verdict;
  }
  const prompt = await takePrompt(job);
  if (!worktree) return runOnce(job, prompt);
  return inWorktree(job, (tree) => (loop ? runLoop(job, prompt?.text ?? "", tree) : runOnce(job, prompt, tree)));
}

async function runOnce(job: Job, prompt: Task["prompt"], tree?: Worktree): Promise<Verdict> {
  const { name, agent, workdir, timeoutMs, check } = job.harness;
  const cwd = tree?.cwd ?? workdir;
  // After a power cut the agent may have run though the journal does not say so, and it must not run twice.
  const mayHaveRun = job.outlivedBoot && !job.journal.steps.some((step) => step.name === "agent");
  const heading = job.journal.steps.length > 0 ? agent.kind : undefined;
  const call = { name: "agent", heading, agent, cwd, limitMs: timeoutMs, prompt: () => prompt };
  const verdict = mayHaveRun ? LOST : (await runAgent(job, call)).verdict;
  if (tree) {
    // Whatever the verdict, and before the check can leave files of its own.
    tree.tip = await job.once("kept", () => tree.commitAll(`${name}: run ${job.run.id}\n`));
  }
  if (verdict.outcome !== "success" || !check) return verdict;
  return (await runHelper(job, { key: "check", argv: check, cwd })).verdict;
}
