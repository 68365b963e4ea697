/** `{{run.branch}}` and its like, in the user's own templates and commands. `{{x?}}` is empty when `x` has no value. */
import { distance } from "fastest-levenshtein";
import { UserError } from "../text/errors.ts";

/** Beside these, each declared parameter is `params.NAME`. */
export const PLACEHOLDERS = [
  "model",
  "harness.name",
  "harness.workdir",
  "run.id",
  "run.trigger",
  "run.source",
  "run.started_at",
  "run.date",
  "run.branch",
  "run.answer_file",
  "run.memory_dir",
  "event.file",
  "event.id",
  "event.kind",
  "event.source",
  "event.received_at",
  "event.path",
  "event.name",
  "event.action",
  "event.repo",
  "event.number",
  "event.sha",
  "event.url",
] as const;
export type Placeholder = (typeof PLACEHOLDERS)[number];

/** Placeholders in a command's `argv` alone. Anywhere else they are ordinary text. */
export const PROMPT_PLACEHOLDERS = ["prompt", "prompt_file"] as const;

/** Every placeholder by name, with null or undefined for one that is absent. */
export type Values = Readonly<Record<string, string | null | undefined>>;

export interface Use {
  name: string;
  isOptional: boolean;
}

/** Braces around anything else belong to some other tool, such as a Go template, and stay as they are. */
const PATTERN = /\{\{ *(literal_open|model|prompt|prompt_file|(?:params|harness|run|event)\.[^{}\s?]*)(\?)? *\}\}/g;

const isOfPrompt = (name: string): boolean => PROMPT_PLACEHOLDERS.some((known) => known === name);

/** Every name that an element of `argv` uses, a known one or not. */
export function placeholdersInArgv(text: string): Use[] {
  return [...text.matchAll(PATTERN)]
    .map(([, name = "", mark]) => ({ name, isOptional: mark !== undefined }))
    .filter(({ name }) => name !== "literal_open");
}

/** The same for any other text. */
export const placeholdersIn = (text: string): Use[] => placeholdersInArgv(text).filter(({ name }) => !isOfPrompt(name));

/** Each different `{{…}}`, a placeholder or not. */
export const bracesIn = (text: string): string[] => [...new Set(text.match(/\{\{[^{}]*\}\}/g))];

/**
 * The one of `names` that braces are plainly a slip for: in case, in the part before the dot, or by leaving out `params.`.
 * The part after the dot must be right, and a Go template's `{{.name}}` and `{{end}}` are never slips.
 */
export function nearMissOf(braces: string, names: readonly string[]): string | undefined {
  const typed = /^\{\{\s*(\w[\w.:-]*)\s*\??\s*\}\}$/.exec(braces)?.[1]?.toLowerCase();
  if (!typed || /^(end|else|break|continue)$/.test(typed)) return undefined;
  const [, group = "", member] = /^([a-z]+)[._:-](.+)$/.exec(typed.replace(/^parameter/, "param")) ?? [];
  return names.find((name) => {
    const [ownGroup = "", ownMember] = name.toLowerCase().split(".");
    if (ownMember === undefined) return typed === ownGroup;
    if (ownGroup === "params" && typed === ownMember) return true;
    return member === ownMember && distance(group, ownGroup) <= ownGroup.length / 3;
  });
}

/** One pass: what is put in is never looked at again. Throws `UserError` for a value that is needed and absent. */
export function expand(text: string, values: Values): string {
  return text.replace(PATTERN, (whole, name: string, mark: string | undefined) => {
    if (name === "literal_open") return "{{";
    if (isOfPrompt(name) && !(name in values)) return whole;
    const value = values[name];
    // A template's file may have been edited since it was checked.
    if (!(name in values)) throw new UserError(`{{${name}}} is not a placeholder`);
    if (value == null && !mark)
      throw new UserError(`{{${name}}} has no value in this run. {{${name}?}} would be empty`);
    return value ?? "";
  });
}
