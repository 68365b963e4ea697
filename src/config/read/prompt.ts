import { FileError } from "../../platform/files.ts";
import type { PromptSource } from "../../prompt/source.ts";
import type { Fields } from "../fields.ts";
import { PROMPT_KEYS, type ROLE_KEYS } from "../keys.ts";
import type { Place } from "../problem.ts";
import type { HarnessContext, HarnessFields } from "./context.ts";

export function checkPromptFile(key: string, path: string, place: Place, { files, report }: HarnessContext): void {
  const fault = files.bracesInPrompt(path);
  if (fault instanceof FileError) report.error(place, `${key} ${fault.message}`, fault.remedy);
}

/** The verbatim prompt of a harness or a role. */
export function readPromptSource(
  { values, has, at }: Fields<typeof ROLE_KEYS>,
  context: HarnessContext,
): PromptSource | null {
  const { prompt, prompt_file } = values;
  if (has("prompt") && has("prompt_file")) {
    context.report.error(at("prompt_file"), "prompt and prompt_file are both set", "Keep one of them.");
  } else if (prompt_file !== undefined) checkPromptFile("prompt_file", prompt_file, at("prompt_file"), context);
  if (prompt_file !== undefined) return { kind: "file", path: prompt_file };
  return prompt === undefined ? null : { kind: "inline", text: prompt };
}

/** A harness may have a template instead. */
export function readHarnessPrompt(fields: HarnessFields, context: HarnessContext): PromptSource | null {
  const { values, has, at } = fields;
  const { prompt_template: text, prompt_template_file: path } = values;
  if (!has("prompt_template") && !has("prompt_template_file")) return readPromptSource(fields, context);

  const [first, second] = PROMPT_KEYS.filter(has);
  if (second) context.report.error(at(second), `${first} and ${second} are both set`, "Keep one of them.");
  else if (path !== undefined) checkPromptFile("prompt_template_file", path, at("prompt_template_file"), context);
  if (path !== undefined) return { kind: "file", path, isTemplate: true };
  return text === undefined ? null : { kind: "inline", text, isTemplate: true };
}
