import type { Adapter } from "../../agents/adapter.ts";
import type { Price } from "../../config/model.ts";
import { recordedExit } from "../../platform/detached.ts";
import { isAlive } from "../../platform/process-table.ts";
import { endLeftovers, endTree, signal } from "../../platform/process-tree.ts";
import { formatDuration, SECOND } from "../../text/duration.ts";
import type { Job } from "../context.ts";
import type { Step } from "../journal.ts";
import { failure, STOPPED, type Verdict } from "../verdict.ts";
import { StepOutput } from "./output.ts";
import { costOf, Transcript } from "./transcript.ts";

const LINGER = 10 * SECOND;
const SLOWEST_POLL = 250;
/** A longer gap between two looks is the machine asleep. */
const LONGEST_GAP = 30 * SECOND;

export interface WatchRules {
  /** Whose stream the output is; undefined for a plain program. */
  adapter?: Adapter;
  price?: Price;
  /** 0 is off, for both. */
  idleMs?: number;
  maxTurns?: number;
  /** The verdict when the step's time is up. */
  overdue: Verdict;
}

/** Watches a step to its end and fills it in. `exited` is there when the process is a child of this one. */
export async function watch(job: Job, step: Step, rules: WatchRules, exited?: Promise<number | null>): Promise<void> {
  const { leader } = step.tree;
  const meter = new Meter(job, step, rules);
  const output = new StepOutput(job, step, new Transcript(step.tally, rules.adapter, job.mask), () => meter.check());

  let childStatus: number | null | undefined;
  let wake = (): void => {};
  void exited?.then((status) => {
    childStatus = status;
    wake();
  });
  const isRunning = (): boolean => (exited ? childStatus === undefined : isAlive(leader));
  const unwatched = !isRunning();
  if (!exited && !unwatched) {
    step.elapsedMs += Math.max(0, Date.now() - step.seenAt);
    // The last watcher may have died while it had the group stopped.
    signal(-leader.pid, "SIGCONT");
  }

  let ending: Promise<void> | undefined;
  let quietMs = 0;
  let endedMs = 0;
  let savedAt = step.elapsedMs;
  let lookedAt = performance.now();
  for (let pause = exited ? 10 : 0; isRunning(); pause = Math.min(pause * 2 + 1, SLOWEST_POLL)) {
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, pause);
      wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
    const gap = Math.min(performance.now() - lookedAt, LONGEST_GAP);
    lookedAt = performance.now();
    step.elapsedMs += gap;
    step.seenAt = Date.now();
    if (!isRunning()) break;

    endedMs = step.tally.ended ? endedMs + gap : 0;
    quietMs += gap;
    if (await output.follow()) [quietMs, pause] = [0, 2];
    meter.check();
    step.stopped ??= reasonToStop(job, step, rules, { quietMs, endedMs });
    if ((step.stopped && !ending) || step.elapsedMs - savedAt > LONGEST_GAP) {
      savedAt = step.elapsedMs;
      job.checkpoint();
    }
    if (step.stopped) ending ??= endTree(step.tree);
  }

  const recorded = recordedExit(job.folder.step(step.name).exit);
  if (unwatched) step.elapsedMs += Math.max(0, (recorded?.at ?? step.seenAt) - step.seenAt);
  await (ending ?? (step.stopped ? endTree(step.tree) : undefined));
  await endLeftovers(step.tree, !unwatched);
  await output.finish();
  const at = unwatched ? (recorded?.at ?? step.seenAt) : Date.now();
  step.exit = { code: recorded?.code ?? childStatus ?? null, at, unwatched };
  job.checkpoint();
}

function reasonToStop(
  job: Job,
  step: Step,
  rules: WatchRules,
  times: { quietMs: number; endedMs: number },
): Step["stopped"] {
  const request = job.stopRequest();
  if (request) return STOPPED[request];
  const overdue = step.limitMs > 0 && step.elapsedMs >= step.limitMs;
  if (step.tally.ended) return overdue || times.endedMs >= LINGER ? "lingered" : null;
  if (overdue) return rules.overdue;
  if (!rules.idleMs || times.quietMs < rules.idleMs) return null;
  return { outcome: "timed_out", reason: "idle", message: `it printed nothing for ${formatDuration(rules.idleMs)}` };
}

/** Counts turns and cost after every event, so that a verdict does not depend on how output was batched. */
class Meter {
  readonly #job: Job;
  readonly #step: Step;
  readonly #rules: WatchRules;

  constructor(job: Job, step: Step, rules: WatchRules) {
    this.#job = job;
    this.#step = step;
    this.#rules = rules;
  }

  check(): void {
    const step = this.#step;
    const { maxTurns, price } = this.#rules;
    const costUsd = costOf(step.tally, price);
    if (costUsd !== step.costUsd) {
      step.costUsd = costUsd;
      this.#job.publish(usageOf(this.#job.journal.steps));
    }
    // Work that is finished and paid for is not thrown away.
    if (step.stopped || step.tally.ended) return;
    const allowance = costUsd ? this.#job.allowance() : null;
    if (allowance && allowance.leftUsd < 0) step.stopped = failure("budget", `stopped on passing ${allowance.cap}`);
    else if (maxTurns && step.tally.turns > maxTurns)
      step.stopped = failure("max_turns", `stopped at max_turns = ${maxTurns}`);
  }
}

/** The totals of what the steps reported; null where none did. */
export function usageOf(steps: Step[]): {
  costUsd: number | null;
  inputTokens: number | null;
  outputTokens: number | null;
} {
  const total = (pick: (step: Step) => number | null | undefined): number | null => {
    const known = steps.flatMap((step) => pick(step) ?? []);
    return known.length > 0 ? known.reduce((sum, each) => sum + each) : null;
  };
  const cost = total((step) => step.costUsd);
  const count = (side: "input" | "output"): number | null => {
    const tokens = total((step) => step.tally.tokens?.[side]);
    return tokens && Math.min(Math.round(tokens), Number.MAX_SAFE_INTEGER);
  };
  return { costUsd: cost && Number(cost.toFixed(9)), inputTokens: count("input"), outputTokens: count("output") };
}
