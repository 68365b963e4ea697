/** The agent's whole answer, for what comes after it. The run's record has only the two ends of a long answer, and masks more. */
import { readFileSync, writeFileSync } from "node:fs";
import { adapterOf } from "../agents/kinds.ts";
import { questionIn } from "../model/question.ts";
import { MIB, PRIVATE_FILE, statOf } from "../platform/files.ts";
import { CUT } from "../platform/line-reader.ts";
import { HIDDEN } from "../platform/mask.ts";
import { abridge } from "../text/plain.ts";
import type { RunContext } from "./context.ts";
import { WITHHELD } from "./environment.ts";
import type { Step } from "./journal.ts";
import type { PlannedHarness } from "./plan.ts";
import { answerOf } from "./step/tally.ts";
import { unmaskedAnswer } from "./step/transcript.ts";
import { asks, failure, RunEnded, type Verdict } from "./verdict.ts";

const LONGEST_PASSED_ON = 25 * MIB;
const LONGEST_QUESTION = 4000;

/** What a command may print when harnesses run after it. */
export const PASSED_ON = {
  bytes: LONGEST_PASSED_ON,
  exceeded: failure("truncated", `it printed more than the ${LONGEST_PASSED_ON / MIB} MiB that can be passed on`),
};

/** Whether the answer in the step's tally lacks something, so that it must be read from the log and masked anew. */
const isAltered = ({ tally }: Step): boolean => [CUT, HIDDEN, WITHHELD].some((mark) => answerOf(tally).includes(mark));

/** Ends the run when the answer of the step that has just ended cannot be masked. An earlier step's has been used already. */
export function requireAnswer({ journal, environment }: RunContext, step: Step): void {
  if (step !== journal.steps.at(-1) || !isAltered(step) || environment.canMask) return;
  const message =
    "its answer is withheld, since the env that it began with has changed and its secrets cannot be masked";
  throw new RunEnded(failure("no_answer", `${message}. \`harness logs --raw\` has it`));
}

function wholeAnswer({ folder, environment }: RunContext, step: Step): string {
  if (!isAltered(step)) return answerOf(step.tally);
  const answer = unmaskedAnswer(folder.step(step.name).stdout, adapterOf(step.agent?.kind ?? "command"));
  return environment.maskSecrets(answer) || answerOf(step.tally);
}

/** The verdict of a guarded agent's step, in the light of a question at the end of its answer. */
export function withQuestion(context: RunContext, step: Step, verdict: Verdict): Verdict {
  // An agent that was denied a tool may well end by asking for it.
  const hasAnswered = verdict.outcome === "success" || verdict.reason === "denied";
  if (!context.harness.guarded || !hasAnswered) return verdict;
  const question = questionIn(context.environment.canMask ? wholeAnswer(context, step) : answerOf(step.tally));
  if (question === undefined) return verdict;
  if (verdict.message) context.journal.notes.add(verdict.message);
  return asks(abridge(context.environment.maskMessage(question), LONGEST_QUESTION));
}

/** Writes the answer file for later steps. A process that adopts the run and cannot mask the answer leaves the file alone. */
export function saveAnswer(context: RunContext, step: Step): void {
  const { harness, folder, environment } = context;
  if ((harness.check || harness.onSuccess || harness.loop) && (!isAltered(step) || environment.canMask))
    writeFileSync(folder.answer, wholeAnswer(context, step), { mode: PRIVATE_FILE });
}

/** The payload for a harness that runs after this one. It never throws. */
export function answerFor(context: RunContext, follower: PlannedHarness): Uint8Array {
  const { journal, folder, environment, findings } = context;
  // A loop's answer is its implementer's.
  const step = journal.steps.findLast(({ agent, name }) => agent && !/-(verify|orchestrate)\b/.test(name)) as Step;
  try {
    if (context.run.trigger === "publish") return readFileSync(folder.answer);
    const stdout = step.agent?.kind === "command" && readFileSync(folder.step(step.name).stdout);
    if (stdout && follower.prompt === null) return stdout;
    if (!environment.canMask && statOf(folder.answer)) return readFileSync(folder.answer);
    return Buffer.from(stdout ? environment.maskSecrets(stdout.toString()) : wholeAnswer(context, step));
  } catch {
    // Somebody has removed the run's logs.
    return Buffer.from(findings.answer ?? "");
  }
}
