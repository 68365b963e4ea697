import type { FailureReason } from "../../model/reasons.ts";
import { type Environment, missingInterpreter } from "../../platform/executable.ts";
import { statOf } from "../../platform/files.ts";
import { canonical, isWithin } from "../../platform/paths.ts";
import { messageOf, SetUpError, UserError } from "../../text/errors.ts";
import type { RunContext } from "../context.ts";
import type { Step } from "../journal.ts";
import type { StepProcess } from "../launch/launcher.ts";
import { local } from "../launch/local.ts";
import { failure, outsideFault, RunEnded, verdictOnError } from "../verdict.ts";
import type { Enclosure } from "./enclosure.ts";
import { logRoomFor } from "./output.ts";
import { emptyTally } from "./tally.ts";
import { type WatchRules, watch } from "./watch.ts";

export interface StepRequest extends WatchRules {
  /** Unique in the run, and fit for a file name. */
  name: string;
  /** Shown when it starts. */
  heading?: string;
  cwd: string;
  /** An outer step runs in `workdir`, on this machine, as the user. The others run wherever the agent does. */
  isOuter?: boolean;
  /** On top of the run's own. */
  env?: Environment;
  /** 0 is no limit. */
  limitMs: number;
  agent?: Step["agent"];
  /** What the run fails with when the program cannot be started. */
  unstartable: FailureReason;
  /** Called only when the process has yet to be started. */
  prepare(env: Environment, cwd: string): Promise<Command>;
  /** Called once it has been. */
  started?(): void;
}

export interface Command {
  argv: string[];
  env?: Environment;
  stdin?: string;
  /** The files of Harness's own that it is to read. */
  given?: string[];
}

export type EndedStep = Step & { exit: NonNullable<Step["exit"]> };

/** Runs one process of the run to its end, or picks it up from the journal. Throws `RunEnded` when it cannot start. */
export async function runStep(context: RunContext, request: StepRequest): Promise<EndedStep> {
  const { journal, environment } = context;
  const { name, cwd, unstartable } = request;
  if (!journal.step(name)?.exit) {
    const adopted = await adopt(context, request);
    const process = adopted ?? (await start(context, request));
    await watch(context, journal.step(name) as Step, process, request, adopted !== undefined).catch(async (error) => {
      context.requireOwnership();
      // A process that can no longer be watched must not go on with no deadline and no record.
      await process.stop();
      throw new UserError(`it was stopped, since it could not be watched: ${messageOf(error)}`);
    });
  }

  const step = journal.step(name) as EndedStep;
  await enclosureOf(context, request)?.release(step);
  // The shell's statuses for "could not execute".
  if (step.exit.code === 126 || step.exit.code === 127) {
    const fault = missingInterpreter(step.program, environment.variables(cwd), cwd);
    if (fault) {
      step.didNothing = true;
      const isOwn = context.hasOwnFiles && !request.isOuter && isWithin(step.program, canonical(cwd));
      throw new RunEnded((isOwn ? failure : outsideFault)(unstartable, fault));
    }
  }
  return step;
}

const enclosureOf = ({ enclosure }: RunContext, { isOuter }: StepRequest): Enclosure | undefined =>
  isOuter ? undefined : enclosure;

/** The process of a step that the journal has. A step that never started is struck from it, to be started afresh. */
async function adopt(context: RunContext, request: StepRequest): Promise<StepProcess | undefined> {
  const { journal, folder } = context;
  const step = journal.step(request.name);
  if (!step) return undefined;
  const launcher = (await enclosureOf(context, request)?.adopter?.()) ?? local;
  const { process, started } = await launcher.adopt(step.tree, folder.step(step.name));
  // After a power cut, the note that it had started may be what was lost. A Pod keeps its own.
  if (started || (context.outlivedBoot && launcher === local)) return process;
  journal.steps.splice(journal.steps.indexOf(step), 1);
  // Saved before the step's files are made anew, so that the old entry never describes them.
  journal.save();
  return undefined;
}

async function start(context: RunContext, request: StepRequest): Promise<StepProcess> {
  const { name, heading } = request;
  const stop = context.requestedStop();
  if (stop) throw new RunEnded(stop);
  let program = "";
  try {
    const open = {
      cwd: request.cwd,
      env: { ...context.environment.variables(request.cwd, request.isOuter), ...request.env },
    };
    const enclosure = enclosureOf(context, request);
    const confinement = await enclosure?.confine({ ...open, name, ownEnv: request.env, agent: request.runs });
    const { cwd, env: base } = confinement ?? open;
    const { argv, env, stdin = "/dev/null", given = [] } = await request.prepare(base, cwd);
    program = argv[0] ?? "";
    const place = { files: context.folder.step(name), tag: `${context.tag}/${name}` };
    const spec = {
      argv,
      cwd,
      env: { ...base, ...env },
      stdin,
      ...place,
      limitMs: request.limitMs,
      maxLogBytes: logRoomFor(context, name, request),
    };
    const launcher = confinement ? await confinement.launcherFor({ ...spec, given }) : local;
    context.requireOwnership();
    const sessions = confinement ? confinement.sessions : request.adapter?.sessionFile?.folder(spec.env);
    const process = await launcher.start(spec, (tree, path) =>
      record(context, request, { tree, program: path, sessions }),
    );
    if (heading) context.show({ type: "step", text: heading });
    request.started?.();
    return process;
  } catch (error) {
    enclosureOf(context, request)?.abandon?.();
    // A Pod finds that it cannot start a step only after that is in the journal.
    if (context.journal.step(name)) context.journal.steps.pop();
    // The task's own work may have removed a script of the worktree's, or the folder itself.
    const isOfWorktree = !request.isOuter && (/^[^/]+\//.test(program) || !statOf(request.cwd));
    const isOwn = error instanceof SetUpError && isOfWorktree && context.hasOwnFiles;
    throw new RunEnded(
      isOwn ? failure(request.unstartable, error.message) : verdictOnError(error, request.unstartable),
    );
  }
}

function record(
  { journal, now }: RunContext,
  { name, limitMs, agent }: StepRequest,
  started: Pick<Step, "tree" | "program" | "sessions">,
): void {
  journal.steps.push({
    name,
    ...started,
    limitMs,
    elapsedMs: 0,
    seenAt: now(),
    stdout: { offset: 0, head: null },
    stderr: { offset: 0, head: null },
    tally: emptyTally(),
    agent,
    costUsd: null,
    stopped: null,
    exit: null,
  });
  try {
    journal.save();
  } catch (error) {
    journal.steps.pop();
    throw error;
  }
}
