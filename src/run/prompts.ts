/** Reading a harness's prompts at the moment that they are needed. */
import { readFileSync, writeFileSync } from "node:fs";
import { type Agent, type Task, takesSystemPrompt } from "../agents/invocation.ts";
import type { OneShot } from "../config/model.ts";
import { FileError, PRIVATE_FILE } from "../platform/files.ts";
import { sha256 } from "../platform/hash.ts";
import { ownSource } from "../prompt/own-source.ts";
import { type PromptSource, readPrompt } from "../prompt/source.ts";
import { systemPrompt } from "../prompt/system-prompt.ts";
import type { Job } from "./context.ts";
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
export async function takePrompt(job: Job): Promise<Task["prompt"]> {
  const { harness, folder } = job;
  const source = harness.prompt;
  if (!source) return null;
  job.findings.promptSha256 = await job.once("prompt", () => {
    const text = textOf(harness, source);
    writeFileSync(folder.prompt, text, { mode: PRIVATE_FILE });
    return sha256(text);
  });
  return { text: readFileSync(folder.prompt, "utf8"), path: folder.prompt };
}

/** What to append to this agent's system prompt; "" when that is nothing, or it has no channel for it. */
export async function systemPromptFor(harness: OneShot, agent: Agent): Promise<string> {
  if (!takesSystemPrompt(agent)) return "";
  const path = harness.systemPromptFile;
  return systemPrompt({
    sourceFolder: harness.introspect ? await ownSource() : null,
    user: path && textOf(harness, { kind: "file", path }, "system_prompt_file"),
  });
}
