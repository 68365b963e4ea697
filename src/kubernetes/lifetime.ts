/** A run's Pod is made for its first inner step, and deleted once its work is home. */

import type { Runner } from "../config/model.ts";
import type { Assignment } from "../run/assignment.ts";
import { processTag, type RunContext } from "../run/context.ts";
import { failure, LOST, RunEnded, type Verdict, verdictOnError } from "../run/verdict.ts";
import { formatDuration } from "../text/duration.ts";
import { messageOf } from "../text/errors.ts";
import { identityOf, type PodFacts, podLifeOf, podNameOf } from "./address.ts";
import { pinned } from "./kubectl.ts";
import { manifestOf } from "./manifest.ts";
import { isRefusal, Pod, type PodAddress, PodEnded } from "./pod.ts";

const POLL_MS = 250;
/** About a minute's worth. */
const DELETE_ATTEMPTS = 10;

/** What is known of a Pod once it runs. */
interface Opened {
  node: string;
  /** The home folder of its steps. */
  home: string;
  at: number;
}

const factsOf = ({ paths, run, tag }: RunContext): PodFacts => ({ storeFolder: paths.folder, runId: run.id, tag });

/** How a run ends when its Pod, or the way to it, has failed. */
export function verdictOn(error: unknown): Verdict {
  if (error instanceof PodEnded && error.isLost) return { ...LOST, message: error.message };
  const verdict = verdictOnError(error, "runner");
  return /"kubectl" was not found/.test(verdict.message ?? "") ? { ...verdict, outsideFault: true } : verdict;
}

/** A `Pod` remembers what it has heard, so a run has only one. */
const pods = new WeakMap<RunContext, Pod>();

/** For a run that has begun to open its Pod. */
function podOf(context: RunContext): Pod {
  const pod = pods.get(context) ?? newPod(context);
  pods.set(context, pod);
  return pod;
}

function newPod(context: RunContext): Pod {
  const { journal, findings, harness, environment } = context;
  return new Pod(journal.recall("pod") as PodAddress, {
    get deadline() {
      const [opened, life] = [journal.recall<Opened>("pod-opened"), podLifeOf(harness)];
      return opened && life ? opened.at + life : null;
    },
    requireOwnership: () => context.requireOwnership(),
    waiting(why) {
      const pending = why && environment.maskMessage(why);
      if (pending !== findings.pending) context.report({ pending });
    },
  });
}

/** Returns the Pod once it runs. Throws `RunEnded` when it cannot start. */
export async function openPod(context: RunContext): Promise<{ pod: Pod; home: string }> {
  const { journal, harness } = context;
  const runner = harness.runner as Runner;
  try {
    await journal.once("pod", async () => ({ ...(await pinned(runner)), name: podNameOf(factsOf(context)) }));
    const { node, home } = await journal.once("pod-opened", () => start(context, runner));
    const pod = podOf(context);
    const location = `pod ${pod.name} on ${node}`;
    if (context.findings.location !== location) context.report({ location, pending: null });
    return { pod, home };
  } catch (error) {
    throw new RunEnded(verdictOn(error));
  }
}

async function start(context: RunContext, runner: Runner): Promise<Opened> {
  const { harness, journal, findings } = context;
  const pod = podOf(context);
  const manifest = manifestOf(runner, { ...identityOf(harness, factsOf(context)), name: pod.name });
  // Counted afresh by a process that takes over, since the Pod may have started while nobody looked.
  const deadline = performance.now() + runner.startTimeoutMs;
  const ending = new AbortController();
  const timer = setInterval(() => {
    const late = `pod ${pod.name} did not start within ${formatDuration(runner.startTimeoutMs)}: ${findings.pending ?? "kubectl gave no answer"}`;
    const verdict = context.requestedStop() ?? (performance.now() > deadline && failure("runner", late));
    if (verdict) ending.abort(new RunEnded(verdict));
  }, POLL_MS);
  try {
    await journal.once("pod-created", () => pod.create(manifest, ending.signal).then(() => true));
    context.report({ location: `pod ${pod.name}` });
    const node = await pod.untilRunning(ending.signal);
    const home = await pod.greet(harness.worktree ? ["git"] : [], ending.signal);
    return { node, home, at: Date.now() };
  } finally {
    clearInterval(timer);
  }
}

/** `isHome` is false when the Pod holds work that is nowhere else. It never throws. */
export async function closePod(context: RunContext, isHome: boolean): Promise<void> {
  const { journal, findings, record } = context;
  if (!journal.recall("pod") || !record.isOwned()) return;
  const pod = podOf(context);
  const node = journal.recall<Opened>("pod-opened")?.node;
  // A creation that was refused, or never answered, has most likely left nothing.
  const exists = journal.recall("pod-created") !== undefined;
  Object.assign(findings, { pending: null }, exists && { location: `pod ${pod.name}${node ? ` on ${node}` : ""}` });
  if (!isHome) {
    journal.notes.add(`pod ${pod.name} is left, with the work in /harness. Fetch that, and delete the Pod`);
    return;
  }
  const fault = await pod.delete(exists ? DELETE_ATTEMPTS : 1).catch(messageOf);
  if (fault && (exists || !isRefusal(fault)))
    journal.notes.add(`pod ${pod.name}${exists ? "" : ", if it was made,"} could not be deleted: ${fault}`);
}

/** For a run whose journal is gone. Its Pod's name follows from the record. */
export async function deletePodOf(assignment: Assignment, { context, namespace }: Runner): Promise<void> {
  const name = podNameOf({
    storeFolder: assignment.paths.folder,
    runId: assignment.run.id,
    tag: processTag(assignment),
  });
  const pod = new Pod({ name, context, namespace }, { deadline: null, requireOwnership() {}, waiting() {} });
  await pod.delete(DELETE_ATTEMPTS).catch(() => {});
}
