/** Reading a harness's prompts at the moment that they are needed. */
import { readFileSync, writeFileSync } from "node:fs";
import type { Task } from "../agents/invocation.ts";
import type { OneShot } from "../config/model.ts";
import { FileError, PRIVATE_FILE } from "../platform/files.ts";
import { sha256 } from "../platform/native.ts";
import { type PromptSource, readPrompt } from "../prompt/source.ts";
import type { RunContext } from "./context.ts";
import { failure, RunEnded } from "./verdict.ts";

/** The source's text as it is now. A file that has become unusable ends the run. */
export function textOf(harness: OneShot, source: PromptSource, key = "prompt_file"): string {
  try {
    return readPrompt(source);
  } catch (error) {
    if (!(error instanceof FileError)) throw error;
    throw new RunEnded(failure("prompt", `harness "${harness.name}": ${key} ${error.message}`));
  }
}

/** Reads the prompt, once in the life of the run, and keeps the run's private copy. */
export async function takePrompt(context: RunContext): Promise<Task["prompt"]> {
  const { harness, folder } = context;
  const source = harness.prompt;
  if (!source) return null;
  context.findings.promptSha256 = await context.journal.once("prompt", () => {
    const text = textOf(harness, source);
    writeFileSync(folder.prompt, text, { mode: PRIVATE_FILE });
    return sha256(text);
  });
  return { text: readFileSync(folder.prompt, "utf8"), path: folder.prompt };
}

/** Keeps the run's private copy of what one step is told. */
export function promptForStep({ folder }: RunContext, step: string, text: string): Task["prompt"] {
  const path = folder.step(step).prompt;
  writeFileSync(path, text, { mode: PRIVATE_FILE });
  return { text, path };
}

/** Keeps the agent's whole answer where the user's commands that follow can read it. */
export function saveAnswer({ harness, folder }: RunContext, answer: string): void {
  if (harness.check || harness.onSuccess) writeFileSync(folder.answer, answer, { mode: PRIVATE_FILE });
}
