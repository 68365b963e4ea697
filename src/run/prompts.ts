/** Reading a harness's prompts at the moment that they are needed, and making of them what an agent is told. */

import { readFileSync, writeFileSync } from "node:fs";
import type { Task } from "../agents/invocation.ts";
import { agentsOf } from "../config/model.ts";
import type { EarlierChange } from "../model/change.ts";
import type { Message } from "../model/continuation.ts";
import { FileError, PRIVATE_FILE } from "../platform/files.ts";
import { sha256 } from "../platform/native.ts";
import { expand } from "../prompt/placeholders.ts";
import {
  AS_REQUEST,
  ESCAPED_VALUES,
  fenced,
  withAdded,
  withData,
  withEarlierChanges,
  withMemory,
  withoutMentions,
} from "../prompt/sections.ts";
import { type PromptSource, readPromptFile } from "../prompt/source.ts";
import { abridge, oneLine } from "../text/plain.ts";
import { namePaths } from "../text/words.ts";
import type { RunContext } from "./context.ts";
import { type Data, takeData } from "./data.ts";
import type { PlannedHarness } from "./plan.ts";
import { failingAsPrompt, placeholderValues, type RunFacts } from "./values.ts";
import { failure, outsideFault, RunEnded } from "./verdict.ts";

/** What a run's prompt is made of. It is put together only for an agent, once the branch and the model are known. */
export interface PromptParts {
  /** As the user wrote it. */
  text: string;
  data: Data | null;
  /** A list of the harness's changes that wait or were rejected. */
  earlier?: string;
  /** The replies that came before any agent had started. */
  added?: string;
  /** The section about the task's issue. */
  issue?: string;
}

const configKey = ({ kind, isTemplate }: PromptSource): string =>
  `prompt${isTemplate ? "_template" : ""}${kind === "file" ? "_file" : ""}`;

/** The source's text as it is now. A file that has become unusable ends the run. */
export function readPromptSource(harness: PlannedHarness, source: PromptSource, key = configKey(source)): string {
  try {
    return source.kind === "inline" ? source.text : readPromptFile(source.path);
  } catch (error) {
    if (!(error instanceof FileError)) throw error;
    throw new RunEnded(outsideFault("prompt", `harness "${harness.name}": ${key} ${error.message}`));
  }
}

/** Reads the prompt and gathers its data, once in the life of the run. Ends the run when there is nothing to work on. */
export async function takePrompt(context: RunContext): Promise<PromptParts | null> {
  const { harness, folder } = context;
  const source = harness.prompt;
  if (!source) return null;
  const { memory, systemPromptFile, guarded } = harness;
  const earlier = harness.worktree
    ? await context.journal.once("earlier-changes", async () =>
        (await context.record.earlierChanges()).map(inWords).join("\n"),
      )
    : "";
  const added = quoteMessages(context, context.replies).join("\n\n");
  const issue = context.input.issue ? readFileSync(folder.issue, "utf8") : "";
  const additions = [
    source.isTemplate,
    guarded,
    added,
    issue,
    earlier,
    harness.context,
    memory,
    context.input.event,
    systemPromptFile,
  ];
  const copy = additions.some(Boolean) ? folder.promptSource : folder.prompt;
  // The memo is the digest that the record gets once an agent has started.
  await context.journal.once("prompt", () => {
    const text = readPromptSource(harness, source);
    writeFileSync(copy, text, { mode: PRIVATE_FILE });
    return sha256(text);
  });
  const data = await takeData(context);
  return { text: readFileSync(copy, "utf8"), data, earlier, added, issue };
}

function inWords({ run, review, files, answer, rejection }: EarlierChange): string {
  const facts = { files: namePaths(JSON.parse(files ?? "[]")), summary: answer, "the user's reason": rejection };
  const lines = Object.entries(facts).map(([name, text]) =>
    text ? `  ${name}: ${abridge(oneLine(text), 1000)}\n` : "",
  );
  return `Run ${run} ${review === "waiting" ? "waits for review" : "was rejected"}\n${lines.join("")}`;
}

/** The text of `source`, with its placeholders filled in if it is a template. */
export function filledIn(facts: RunFacts, source: PromptSource | null, text: string): string {
  if (!source?.isTemplate) return text;
  const values = placeholderValues(facts);
  // A plain job's parameters are its user's own words, in which an `@path` is meant.
  const isData = (name: string): boolean => facts.harness.guarded || name.startsWith("event.");
  const escaped = Object.entries(values).map(([name, value]) => [
    name,
    value && withoutMentions(value, isData(name) && attachesFiles(facts.harness)),
  ]);
  const filled = failingAsPrompt(configKey(source), () => expand(text, Object.fromEntries(escaped)));
  return filled === expand(text, values) ? filled : `${filled.trimEnd()}\n\n${ESCAPED_VALUES}\n`;
}

/** These take `@path` as text. A `command` is not among them, since it may run a CLI that does not. */
const ATTACH_NOTHING = ["codex", "opencode", "pi", "crush"];

/** Whether any of its agents may attach the file for an `@path`. They share a goal and its feedback. */
export const attachesFiles = (harness: PlannedHarness): boolean =>
  agentsOf(harness).some(({ kind }) => !ATTACH_NOTHING.includes(kind));

const TRUSTED = "what people whom the user trusts have said on the forge";

const ORIGINS = {
  agent: "what you said earlier",
  ci: "what the pull request's failed checks have reported",
  check: "the end of the failed check's output",
};

const MEND_CHECKS = "Checks have failed on your pull request. Find the cause, and mend it. ";

/** Messages as an agent is told them. */
export const quoteMessages = ({ harness }: RunFacts, messages: Message[]): string[] =>
  messages.map(({ from, text }) => {
    if (from === "user") return text;
    if (from === "forge") return fenced(TRUSTED, text, attachesFiles(harness), AS_REQUEST);
    return `${from === "ci" ? MEND_CHECKS : ""}${fenced(ORIGINS[from], text, attachesFiles(harness))}`;
  });

/** A stranger's issue is data, though somebody trusted has labelled it. */
export function issueSection(
  { harness }: RunFacts,
  told: { issue: string; isTrusted: boolean; comments: string },
): string {
  const attaches = attachesFiles(harness);
  const issue = told.isTrusted
    ? fenced("an issue by somebody whom the user trusts", told.issue, attaches, AS_REQUEST)
    : fenced("the issue that you are to work on, written by a stranger", told.issue, attaches);
  return ["## The issue", issue, told.comments && fenced(TRUSTED, told.comments, attaches, AS_REQUEST)]
    .filter(Boolean)
    .join("\n\n");
}

/** The prompt with its data below it. */
export function composePrompt(facts: RunFacts, { text, data, earlier, added, issue }: PromptParts): string {
  const prompt = filledIn(facts, facts.harness.prompt, text);
  if (prompt.trim() === "")
    throw new RunEnded(failure("prompt", "the prompt is blank once its placeholders are filled in"));
  const attaches = attachesFiles(facts.harness);
  const whole = issue ? `${prompt.trimEnd()}\n\n${issue}\n` : prompt;
  const task = added ? withAdded(whole, added) : whole;
  const told = earlier ? withEarlierChanges(task, earlier, attaches) : task;
  return data ? withData(told, data.origin, data.text, attaches) : told;
}

/** For the agent that does the work. The folder is the run's own, so a session that is continued must be told again. */
export const toldOfMemory = ({ harness, folder }: RunFacts, text: string): string =>
  harness.memory ? withMemory(text, folder.memory) : text;

/** Keeps the run's private copy of what an agent is told. `written` is the user's own part of that. */
export function keepPrompt(path: string, text: string, written?: string): Task["prompt"] {
  writeFileSync(path, text, { mode: PRIVATE_FILE });
  return { text, path, hasAdditions: text !== written };
}
