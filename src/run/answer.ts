/** The agent's whole answer, for what comes after it. The record has only the two ends of a long one. */
import { readFileSync, writeFileSync } from "node:fs";
import { adapterOf } from "../agents/kinds.ts";
import { MIB, PRIVATE_FILE, statOf } from "../platform/files.ts";
import { CUT } from "../platform/line-reader.ts";
import type { RunContext } from "./context.ts";
import { wholeAnswer } from "./step/transcript.ts";

const LONGEST_PASSED_ON = MIB;

/** Keeps it where the user's commands that follow can read it. */
export function saveAnswer({ harness, folder }: RunContext, answer: string): void {
  if (harness.check || harness.onSuccess) writeFileSync(folder.answer, answer, { mode: PRIVATE_FILE });
}

/** For the harnesses that run after this one. It never throws. */
export function answerToPassOn(context: RunContext): string {
  try {
    return withinLimit(readAnswer(context));
  } catch {
    // Somebody has removed the run's logs.
    return context.findings.answer ?? "";
  }
}

function readAnswer({ journal, folder, environment: { mask } }: RunContext): string {
  // A loop's answer is its implementer's.
  const step = journal.steps.findLast(({ agent, name }) => agent && !/-(verify|orchestrate)\b/.test(name));
  if (!step?.agent) return "";
  const adapter = adapterOf(step.agent.kind);
  const { stdout } = folder.step(step.name);
  // A command's output keeps its blanks, which matter to the program that reads it.
  if (!adapter && (statOf(stdout)?.size ?? 0) <= LONGEST_PASSED_ON) return mask(readFileSync(stdout, "utf8"));
  return wholeAnswer(step.tally, stdout, { adapter, mask });
}

function withinLimit(text: string): string {
  if (Buffer.byteLength(text) <= LONGEST_PASSED_ON) return text;
  const bytes = Buffer.from(text);
  // With room for the mark, and for a character that is cut in two on either side of it.
  const half = LONGEST_PASSED_ON / 2 - 16;
  return `${bytes.subarray(0, half)}${CUT}${bytes.subarray(-half)}`;
}
