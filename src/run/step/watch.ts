import { formatDuration, SECOND } from "../../text/duration.ts";
import type { RunContext } from "../context.ts";
import type { Step } from "../journal.ts";
import type { StepProcess } from "../launch/launcher.ts";
import { agentFailure, LOST, type Verdict } from "../verdict.ts";
import { missingServer } from "./judge.ts";
import { book, type MeterRules, meter } from "./meter.ts";
import { type OutputRules, StepOutput } from "./output.ts";
import { Transcript } from "./transcript.ts";

const LINGER = 10 * SECOND;
const SLOWEST_POLL = 250;
/** A longer gap between two looks is the machine asleep. */
const LONGEST_GAP = 30 * SECOND;

const OUT_OF_REACH: Verdict = { ...LOST, message: "its process can be neither seen nor stopped from here" };

export interface WatchRules extends MeterRules, OutputRules {
  /** 0 is off. */
  idleMs?: number;
  /** The verdict when the step's time is up. */
  overdue: Verdict;
}

/** Watches a step to its end, stops it when it must, and fills in its entry in the journal. */
export async function watch(
  context: RunContext,
  step: Step,
  process: StepProcess,
  rules: WatchRules,
  isAdopted: boolean,
): Promise<void> {
  const unwatched = isAdopted && process.liveness() === "dead";
  const leftAt = unwatched ? (process.exitStatus()?.at ?? step.seenAt) : context.now();
  if (isAdopted) step.elapsedMs += Math.max(0, leftAt - step.seenAt);
  const now = (): number => (unwatched ? leftAt : context.now());
  const transcript = new Transcript(step.tally, { ...rules, mask: context.environment.mask, now });
  const output = new StepOutput(context, step, process, transcript, rules, () => meter(context, step, rules));

  if (!unwatched) await followToEnd(context, step, process, rules, output);
  // Taken before the leftovers are ended, since a keeper among them would report that as the program's own end.
  const code = process.exitStatus()?.code ?? null;
  const wasOverdue = process.wasOverdue();
  if (wasOverdue || (unwatched && step.stopped)) await process.stop();
  await process.finish({ justExited: !unwatched });
  context.requireOwnership();
  await output.finish();
  if (wasOverdue) step.stopped ??= step.tally.ended && !step.tally.error ? "lingered" : rules.overdue;
  step.stopped ??= output.excess();
  book(context, step, rules);
  step.exit = { code, at: now(), unwatched };
  context.journal.checkpoint();
}

async function followToEnd(
  context: RunContext,
  step: Step,
  process: StepProcess,
  rules: WatchRules,
  output: StepOutput,
): Promise<void> {
  const nap = napper(process.exited);
  let stopping: Promise<void> | undefined;
  let wasStopped = false;
  let [quietMs, endedMs, savedAt] = [0, 0, step.elapsedMs];
  let lookedAt = performance.now();

  for (let pause = 10; ; pause = Math.min(pause * 2 + 1, SLOWEST_POLL)) {
    await nap(pause);
    context.requireOwnership();
    const gap = Math.min(performance.now() - lookedAt, LONGEST_GAP);
    lookedAt = performance.now();
    step.elapsedMs += gap;
    step.seenAt = context.now();
    const liveness = process.liveness();
    if (liveness === "unknown" && wasStopped) step.stopped = OUT_OF_REACH;
    if (liveness === "dead" || wasStopped) break;
    if (step.limitMs > 0) process.noteTimeLeft?.(step.limitMs - step.elapsedMs);

    const isDone = step.tally.ended && Object.keys(step.tally.pending).length === 0;
    endedMs = isDone ? endedMs + gap : 0;
    const isOutOfReach = process.isOutOfReach?.() ?? false;
    if (!isOutOfReach) quietMs += gap;
    if (output.follow()) [quietMs, pause] = [0, 2];
    meter(context, step, rules);
    step.stopped ??= context.requestedStop() ?? output.excess();
    if (!isOutOfReach) step.stopped ??= reasonToStop(step, rules, { quietMs, endedMs });
    if ((step.stopped && !stopping) || step.elapsedMs - savedAt > LONGEST_GAP) {
      savedAt = step.elapsedMs;
      context.journal.checkpoint();
    }
    if (step.stopped && !stopping) {
      stopping = process.stop();
      // A failure is thrown below. Left unhandled until then, it would end this whole process.
      void stopping
        .catch(() => {})
        .then(() => {
          wasStopped = true;
        });
    }
  }
  await (stopping ?? (step.stopped && process.stop()));
}

/** A sleep that ends early, once and for all, when `wake` resolves. */
function napper(wake: Promise<unknown> | undefined): (ms: number) => Promise<void> {
  let isAwake = false;
  let interrupt = (): void => {};
  void wake?.then(() => {
    isAwake = true;
    interrupt();
  });
  return (ms) =>
    new Promise((resolve) => {
      const timer = setTimeout(resolve, isAwake ? 0 : ms);
      interrupt = () => resolve(clearTimeout(timer));
    });
}

function reasonToStop(step: Step, rules: WatchRules, times: { quietMs: number; endedMs: number }): Step["stopped"] {
  const { ended, sleep, awaited } = step.tally;
  const overdue = step.limitMs > 0 && step.elapsedMs >= step.limitMs;
  if (ended) return overdue || times.endedMs >= LINGER ? "lingered" : null;

  const late = missingServer(step.tally) ?? (overdue ? rules.overdue : idleVerdict(rules.idleMs, times.quietMs));
  // A watcher that takes over may read of a sleep that is long past.
  if (sleep && (sleep.error.resetsAt ?? Infinity) > step.seenAt - LONGEST_GAP) {
    const { fault, message } = sleep.error;
    if (times.quietMs >= sleep.patienceMs || (late && fault === "usage_limit")) return agentFailure(fault, message);
  }
  return late && awaited ? { ...late, message: `${late.message}, while waiting for ${awaited}` } : late;
}

function idleVerdict(idleMs: number | undefined, quietMs: number): Verdict | null {
  if (!idleMs || quietMs < idleMs) return null;
  return { outcome: "timed_out", reason: "idle", message: `it printed nothing for ${formatDuration(idleMs)}` };
}
