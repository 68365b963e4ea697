import { harmless } from "../../text/harmless.ts";
import { abridge, oneLine, plain } from "../../text/plain.ts";
import { truncate } from "../../text/width.ts";
import type { RunContext } from "../context.ts";

const LONGEST_SUBJECT = 72;
const LONGEST_BODY = 2000;

/**
 * The message of a commit of Harness's own. Its subject is the task's title, or else the answer's first line. Its last line
 * names the run.
 */
export function commitMessage({ harness, input, run }: RunContext, answer: string, tick?: number): string {
  const origin = `${harness.name}: run ${run.id}${tick ? `, tick ${tick}` : ""}`;
  const told = [input.title, abridge(answer.trim(), LONGEST_BODY)].filter(Boolean).join("\n\n");
  const text = harmless(plain(told));
  const [first = "", ...rest] = text.split("\n");
  const line = oneLine(first).replace(/^#+ |^\*\*([^*]+)\*\*$/, "$1");
  const subject = truncate(line, LONGEST_SUBJECT);
  const body = subject === line ? rest.join("\n").trim() : text;
  // Taking out the emphasis or cutting the line may have brought words together.
  return `${[harmless(subject), body, origin].filter(Boolean).join("\n\n")}\n`;
}
