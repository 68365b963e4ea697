import { writeFileSync } from "node:fs";
import { spawnDetached } from "../../platform/detached.ts";
import { type Environment, missingInterpreter, requireExecutable } from "../../platform/executable.ts";
import { PRIVATE_FILE } from "../../platform/files.ts";
import { endTree } from "../../platform/process-tree.ts";
import type { FailureReason } from "../../store/run.ts";
import { messageOf, UserError } from "../../text/errors.ts";
import type { Job } from "../context.ts";
import type { Step } from "../journal.ts";
import { failure, RunEnded, STOPPED } from "../verdict.ts";
import { emptyTally } from "./transcript.ts";
import { type WatchRules, watch } from "./watch.ts";

export interface StepPlan extends WatchRules {
  /** Unique in the run, and fit for a file name. */
  name: string;
  /** Shown when it starts. */
  heading?: string;
  cwd: string;
  /** On top of the run's own. */
  env?: Environment;
  /** 0 is no limit. */
  limitMs: number;
  /** What the run fails with when the program cannot be started. */
  unstartable: FailureReason;
  /** Called only when the process has yet to be started. */
  prepare(env: Environment): Promise<{ argv: string[]; env?: Environment; stdin?: string }>;
  /** Called once it has been. */
  started?(): void;
}

export type EndedStep = Step & { exit: NonNullable<Step["exit"]> };

/** Runs one process of the run to its end, or picks it up from the journal. Throws `RunEnded` when it cannot start. */
export async function runStep(job: Job, plan: StepPlan): Promise<EndedStep> {
  let step = job.journal.steps.find((each) => each.name === plan.name);
  if (!step) {
    const request = job.stopRequest();
    if (request) throw new RunEnded(STOPPED[request]);
    const child = await start(job, plan).catch((error) => {
      throw error instanceof RunEnded ? error : new RunEnded(failure(plan.unstartable, messageOf(error)));
    });
    step = child.step;
    if (plan.heading) job.show({ type: "step", text: plan.heading });
    plan.started?.();
    await watchOrEnd(job, step, plan, child.exited);
  } else if (!step.exit) await watchOrEnd(job, step, plan);

  // The shell's statuses for "could not execute".
  if (step.exit?.code === 126 || step.exit?.code === 127) {
    const fault = missingInterpreter(step.program, job.variables(plan.cwd), plan.cwd);
    if (fault) throw new RunEnded(failure(plan.unstartable, fault));
  }
  return step as EndedStep;
}

/** A process that can no longer be watched must not go on with no deadline and no record. */
async function watchOrEnd(...[job, step, ...rest]: Parameters<typeof watch>): Promise<void> {
  try {
    await watch(job, step, ...rest);
  } catch (error) {
    await endTree(step.tree);
    throw new UserError(`it was stopped, since it could not be watched: ${messageOf(error)}`);
  }
}

async function start(job: Job, plan: StepPlan): Promise<{ step: Step; exited: Promise<number | null> }> {
  const { name, cwd, limitMs } = plan;
  const base = { ...job.variables(cwd), ...plan.env };
  const { argv, env: extra, stdin = "/dev/null" } = await plan.prepare(base);
  const env = { ...base, ...extra };
  const program = requireExecutable(argv[0] ?? "", env, cwd);
  const files = job.folder.step(name);
  // Made here because the shell would make them with the user's umask.
  for (const path of [files.stdout, files.stderr, files.exit]) writeFileSync(path, "", { mode: PRIVATE_FILE });

  const child = await spawnDetached({ argv: [program, ...argv.slice(1)], cwd, env, files: { ...files, stdin } });
  const step: Step = {
    name,
    tree: child.tree,
    program,
    limitMs,
    elapsedMs: 0,
    seenAt: Date.now(),
    stdout: { offset: 0, head: null },
    stderr: { offset: 0, head: null },
    tally: emptyTally(),
    costUsd: null,
    stopped: null,
    exit: null,
  };
  job.journal.steps.push(step);
  try {
    job.save();
  } catch (error) {
    job.journal.steps.pop();
    child.abandon();
    throw error;
  }
  child.release();
  return { step, exited: child.exited };
}
