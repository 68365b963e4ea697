/** `{{run.branch}}` and its like, in the user's own commands. `{{x?}}` is empty when `x` has no value. */
import { UserError } from "../text/errors.ts";

export const PLACEHOLDERS = [
  "model",
  "harness.name",
  "harness.workdir",
  "run.id",
  "run.trigger",
  "run.started_at",
  "run.date",
  "run.branch",
  "run.answer_file",
] as const;
export type Placeholder = (typeof PLACEHOLDERS)[number];

/** Braces around anything else belong to some other tool, such as a Go template, and stay as they are. */
const PATTERN = /\{\{ *(literal_open|model|(?:params|harness|run|event)\.[^{}\s?]*)(\?)? *\}\}/g;

/** Every name that is used, a known one or not. */
export function placeholdersIn(text: string): { name: string; isOptional: boolean }[] {
  return [...text.matchAll(PATTERN)]
    .map(([, name = "", mark]) => ({ name, isOptional: mark !== undefined }))
    .filter(({ name }) => name !== "literal_open");
}

/** One pass: what is put in is never looked at again. Throws `UserError` for a value that is needed and absent. */
export function expand(text: string, values: Record<Placeholder, string | null>): string {
  return text.replace(PATTERN, (_, name: string, mark: string | undefined) => {
    const value = name === "literal_open" ? "{{" : values[name as Placeholder];
    if (value == null && !mark)
      throw new UserError(`{{${name}}} has no value in this run. {{${name}?}} would be empty`);
    return value ?? "";
  });
}
