/** The one path of a run: precondition → read prompt → context → worktree → agent → commit → check → proof → publish. */

import type { Runner } from "../config/model.ts";
import { isReply } from "../model/continuation.ts";
import { isGuessed } from "../model/input.ts";
import { makePrivateFolder, statOf, writeAtomically } from "../platform/files.ts";
import { endTagged } from "../platform/process-tree.ts";
import { removeFolder } from "../platform/remove-folder.ts";
import { messageOf } from "../text/errors.ts";
import { answerFor, saveAnswer } from "./answer.ts";
import type { Assignment, RunReport } from "./assignment.ts";
import { processTag, RunContext } from "./context.ts";
import { continuingMessage, lineUpToContinue, withHistory } from "./continuing.ts";
import { saveEvent } from "./data.ts";
import { didWork, isInPod, lastCheckOf, liveStep, readJournal, type Step } from "./journal.ts";
import { local } from "./launch/local.ts";
import { runLoop } from "./loop/loop.ts";
import { copyMemory, discardMemoryCopy, keepMemory } from "./memory.ts";
import { inOwnFolder } from "./own-folder.ts";
import { type Plan, readPlan } from "./plan.ts";
import { composePrompt, keepPrompt, type PromptParts, takePrompt, toldOfMemory } from "./prompts.ts";
import { publish, publishEarlier } from "./publish.ts";
import type { AgentResult } from "./step/agent.ts";
import type { Enclosure } from "./step/enclosure.ts";
import { provenAgents, runPart } from "./step/fallback.ts";
import { runHelper } from "./step/helper.ts";
import { costPartsOf, sessionsOf, usageOf } from "./step/usage.ts";
import { requireParams } from "./values.ts";
import { LOST, outsideFault, RunEnded, STOPPED, type Verdict, verdictOnError } from "./verdict.ts";
import { withUncommittedSaved } from "./worktree/before.ts";
import { keepingIgnored } from "./worktree/ignored.ts";
import { type Inspect, inWorktree } from "./worktree/in-worktree.ts";
import { commitMessage } from "./worktree/message.ts";
import type { Worktree } from "./worktree/worktree.ts";

/** The sandbox and Kubernetes are built on `run/`, so they are handed to it. */
export interface Enclosures {
  open(context: RunContext): Promise<Enclosure | undefined>;
  /** Deletes the Pod of a run that cannot be carried on. */
  deletePod(assignment: Assignment, runner: Runner): Promise<void>;
}

/** Carries out a new run, or the rest of an adopted one. It never rejects. */
export async function execute(assignment: Assignment, enclosures: Enclosures, inspect: Inspect): Promise<RunReport> {
  let context: RunContext;
  try {
    context = await (assignment.plan ? begin(assignment, assignment.plan) : resume(assignment, enclosures));
    context.enclosure = await enclosures.open(context);
  } catch (error) {
    const progress = assignment.plan ? "none" : undefined;
    if (error instanceof RunEnded) return { verdict: error.verdict, progress };
    const verdict = outsideFault("spawn", `cannot write the run's folder: ${messageOf(error)}`);
    return { verdict: { ...verdict, blameless: true }, progress };
  }

  const { journal, environment, findings, run } = context;
  let verdict = await proceed(context, inspect).catch((error) => verdictOnError(error, "spawn"));
  if (verdict.outcome === "failed" && !verdict.limit && !journal.checkpoint()) {
    const message = `the disk is full or cannot be written, and ${verdict.message}`;
    verdict = { ...verdict, message, blameless: true, outsideFault: true };
  }
  await discardMemoryCopy(context);

  const lastExit = journal.steps.at(-1)?.exit;
  const message = [verdict.message, ...journal.notes].filter(Boolean).join(". Note: ");
  return {
    progress: progressOf(context, verdict),
    checkOutput: verdict.outcome === "success" ? undefined : failedCheckOutput(journal.steps),
    costParts: costPartsOf(journal.steps),
    sessions: [...sessionsOf(journal.steps)],
    provenAgents: provenAgents(context),
    verdict: { ...verdict, message: message ? environment.maskMessage(message) : null },
    findings: { ...findings, ...usageOf(journal.steps) },
    answerFor: (follower) => answerFor(context, follower),
    endedAt: lastExit?.unwatched ? Math.max(lastExit.at, run.startedAt ?? 0) : undefined,
  };
}

function progressOf({ journal, outlivedBoot }: RunContext, { reason }: Verdict): RunReport["progress"] {
  const publishing = journal.step("on_success");
  if (publishing && !publishing.didNothing) return "publishing";
  // After a power cut the journal may lack a step that ran: the agent, or on_success after the last step's exit.
  const last = journal.steps.at(-1);
  if (outlivedBoot && (!journal.steps.some(({ agent }) => agent) || (reason === "lost" && last?.exit?.code === 0)))
    return undefined;
  return journal.steps.some(didWork) ? "work" : "none";
}

const CHECK_OUTPUT_KEPT = 3000;

function failedCheckOutput(steps: Step[]): string | undefined {
  const check = lastCheckOf(steps);
  if (!check || check.exit?.code === 0 || (check.stopped && (check.stopped as Verdict).reason !== "check")) return;
  const ends = [check.tally.stdout, check.tally.stderr].map((text) => text.slice(-CHECK_OUTPUT_KEPT).trim());
  return ends.filter(Boolean).join("\n") || undefined;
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
  writeAtomically(folder.plan, JSON.stringify(plan));
  if (await record.markBegun()) return context;
  throw new RunEnded(context.requestedStop() ?? STOPPED.shutdown);
}

/** Without its plan and its journal nobody can say how far the run got, so whatever is left of it is ended. */
async function resume(assignment: Assignment, enclosures: Enclosures): Promise<RunContext> {
  const folder = assignment.paths.runFolder(assignment.run.id);
  const [plan, progress] = [readPlan(folder), readJournal(folder)];
  if (!plan || !progress) {
    const step = liveStep(folder);
    if (step && !isInPod(step)) await (await local.adopt(step.tree, folder.step(step.name))).process.stop();
    const wasRunning = (await endTagged(processTag(assignment))) || step !== undefined;
    const runner = plan?.harness.runner ?? assignment.settings.runners.get(assignment.run.runner ?? "");
    if (runner) await enclosures.deletePod(assignment, runner);
    const message = `its ${progress ? "plan cannot be read" : "journal is gone or damaged"}${wasRunning ? ", so what still ran of it was ended" : ""}`;
    throw new RunEnded({ ...LOST, message });
  }
  return new RunContext(assignment, plan, progress);
}

async function proceed(context: RunContext, inspect: Inspect): Promise<Verdict> {
  const { precondition, workdir } = context.harness;
  // The config may have gained a required parameter since the run was queued.
  requireParams(context);
  if (context.harness.pullRequest) await (await import("./pull-request.ts")).checkForge(context);
  await saveEvent(context);
  await copyMemory(context);
  if (context.run.trigger === "publish") return publishEarlier(context);
  // A reply is itself the reason to run.
  if (precondition && !context.continuation?.messages.some(isReply)) {
    const { verdict, exitCode } = await runHelper(context, { key: "precondition", argv: precondition, cwd: workdir });
    if (exitCode === 1) return { outcome: "skipped", reason: "precondition", message: verdict.message };
    if (exitCode !== 0) return verdict;
  }
  const ending = await work(context, await takePrompt(context), inspect)
    .catch((error) => verdictOnError(error, "spawn"))
    .finally(() => context.enclosure?.close?.());
  const verdict = context.enclosure?.judge?.(ending) ?? ending;
  if (verdict.outcome !== "success") return verdict;
  const published = await publish(context);
  if (published.outcome !== "success") return published;
  await keepMemory(context);
  return verdict;
}

function work(context: RunContext, prompt: PromptParts | null, inspect: Inspect): Promise<Verdict> {
  const { worktree, loop, hasOwnFolder } = context.harness;
  if (hasOwnFolder) return inOwnFolder(context, () => runOnce(context, prompt));
  if (!worktree) return withUncommittedSaved(context, () => runOnce(context, prompt));
  if (!loop) return inWorktree(context, inspect, (tree) => runOnce(context, prompt, tree));
  return inWorktree(context, inspect, (tree) =>
    runLoop(context, loop, prompt ? composePrompt(context, prompt) : "", tree),
  );
}

async function runOnce(context: RunContext, prompt: PromptParts | null, tree?: Worktree): Promise<Verdict> {
  const { journal, run, paths } = context;
  const { workdir, hasOwnFolder, check, runner } = context.harness;
  const cwd = tree?.cwd ?? (hasOwnFolder ? paths.ownFolderOf(run.task) : workdir);
  // After a power cut the agent may have run though the journal does not say so, and it must not run twice.
  // A step in a Pod starts only once its entry is safe on the disk.
  const mayHaveRun = context.outlivedBoot && !runner && !journal.step("agent");
  const agentsPart = async () => {
    const result = mayHaveRun ? { verdict: LOST, answer: "", step: null } : await runTheAgent(context, prompt, cwd);
    // Whatever the verdict, and before the check can leave files of its own.
    if (tree) tree.tip = await journal.once("kept", () => tree.commitAll(commitMessage(context, result.answer)));
    await tree?.moveBase();
    return result;
  };
  const { verdict, step } = await (tree ? keepingIgnored(context, tree, "agent", agentsPart) : agentsPart());
  if (!step || verdict.outcome !== "success") return verdict;
  saveAnswer(context, step);
  // With no change, a guessed check would only test the base commit, where it may fail through no fault of the agent.
  if (isGuessed(context.input, "check") && tree?.tip === tree?.base) return verdict;
  return check ? (await runHelper(context, { key: "check", argv: check, cwd })).verdict : verdict;
}

function runTheAgent(context: RunContext, prompt: PromptParts | null, cwd: string): Promise<AgentResult> {
  const { journal, harness, folder } = context;
  // A command that takes no prompt can be told nothing.
  const continuation = prompt && context.continuation;
  const lineUp = [harness.agent, ...harness.fallbacks];
  const followsOtherSteps = journal.steps.length > 0;
  return runPart(context, {
    ...(continuation ? lineUpToContinue(context, lineUp, continuation, cwd) : { lineUp }),
    name: "agent",
    cwd,
    heading: (agent) => (followsOtherSteps ? agent.kind : undefined),
    // One timeout covers the agent and its fallbacks together.
    limitMs: () => {
      const used = journal.steps.reduce((sum, step) => sum + (step.agent ? step.elapsedMs : 0), 0);
      return harness.timeoutMs && Math.max(1, harness.timeoutMs - used);
    },
    prompt: (step, continuesSession) => {
      if (!prompt) return null;
      if (!continuation)
        return keepPrompt(folder.prompt, toldOfMemory(context, composePrompt(context, prompt)), prompt.text);
      const text = continuesSession
        ? continuingMessage(context, continuation)
        : withHistory(context, composePrompt(context, prompt), continuation);
      return keepPrompt(folder.step(step).prompt, toldOfMemory(context, text), continuation.messages[0]?.text);
    },
  });
}
