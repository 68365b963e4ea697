/** Checks on a one-shot whose input would not arrive, or whose slots would not run, as its author expects. */
import { bracesIn, nearMissOf, PLACEHOLDERS, placeholdersIn } from "../../prompt/placeholders.ts";
import { isOpen, nextChange } from "../../schedule/hours.ts";
import { parseSchedule } from "../../schedule/parse.ts";
import { toPlain } from "../document.ts";
import { HARNESS_KEYS, STEP_KEYS } from "../keys.ts";
import type { OneShot } from "../model.ts";
import type { Report } from "../problem.ts";
import type { HarnessContext, HarnessFields } from "./context.ts";
import type { FileChecks } from "./file-checks.ts";
import { USE_VARIABLES } from "./placeholders.ts";
import { SOURCE_KEYS } from "./shape.ts";

const USE_TEMPLATE = "Put the value in the harness's prompt_template.";

type Name = keyof typeof HARNESS_KEYS;

/** The keys whose placeholders are checked where they are read, and those in which braces are only ever text. */
const NOT_VERBATIM: Name[] = ["prompt_template", "argv", "context", "on_success", "workdir", "description", "params"];
const VERBATIM = (Object.keys(HARNESS_KEYS) as Name[]).filter((key) => !NOT_VERBATIM.includes(key));

/** What to do in place of a placeholder, where there is a better way than to write the value out. */
const REMEDIES: Partial<Record<Name, string>> = {
  prompt: "Rename prompt to prompt_template.",
  prompt_file: "Rename prompt_file to prompt_template_file.",
  system_prompt_file: USE_TEMPLATE,
  loop: USE_TEMPLATE,
  fallback: USE_VARIABLES,
  env: USE_VARIABLES,
  command: "Rename command to argv.",
  extra_args: "Put the value in prompt_template, or the whole process in argv.",
  precondition: USE_VARIABLES,
  check: USE_VARIABLES,
  worktree_setup: USE_VARIABLES,
};

/** How many times the hours may open without a slot before that is taken for never. */
const OPENINGS_TRIED = 60;

/**
 * Reports a placeholder in a key that is taken as it stands: a declared parameter as an error, and any other name that is
 * plainly this harness's as a warning. Other braces may well be meant.
 */
export function checkVerbatim(harness: OneShot, fields: HarnessFields, { files, report }: HarnessContext): void {
  const params = Object.keys(harness.params).map((name) => `params.${name}`);
  const isOwn = (name: string): boolean =>
    name.startsWith("event.")
      ? SOURCE_KEYS.some(fields.has)
      : params.includes(name) || (name !== "model" && PLACEHOLDERS.some((known) => known === name));
  const meantBy = (braces: string): string | undefined =>
    placeholdersIn(braces).find(({ name }) => isOwn(name))?.name ?? nearMissOf(braces, params);
  const isParam = (braces: string): boolean => placeholdersIn(braces).some(({ name }) => params.includes(name));

  for (const key of VERBATIM.filter(fields.has)) {
    const found = verbatimTexts(key, harness, fields, files).flatMap(bracesIn);
    const braces = found.find(isParam) ?? found.find(meantBy);
    if (!braces) continue;
    const [written, meant] = [braces.replace(/\s/g, ""), `{{${meantBy(braces)}}}`];
    const spelling = written.replace("?", "") === meant ? "" : ` The placeholder is ${meant}.`;
    report[isParam(braces) ? "error" : "warning"](
      fields.at(key),
      `${written} is not filled in, since ${key} is taken as it stands`,
      (REMEDIES[key] ?? "Write the value out.") + spelling,
    );
  }
}

/** The strings in a key's value, and the braces in the prompt files that it names. */
function verbatimTexts(key: Name, { loop, prompt }: OneShot, { values }: HarnessFields, files: FileChecks): string[] {
  const inFile = (path: string | undefined): string[] => {
    const braces = path && files.bracesInPrompt(path);
    return Array.isArray(braces) ? braces : [];
  };
  // `checkPlaceholders` already checks a step that is written as a string.
  if (STEP_KEYS.some((step) => step === key) && typeof values[key] === "string") return [];
  if (key === "prompt_file") return prompt?.isTemplate ? [] : inFile(values[key]);
  if (key === "system_prompt_file") return inFile(values[key]);
  if (key !== "loop") return stringsIn(values[key]);
  const prompts = [loop?.implement, loop?.verify, loop?.orchestrate].flatMap((role) => role?.instructions ?? []);
  return [
    ...stringsIn(values.loop),
    ...prompts.flatMap((source) => (source.kind === "file" ? inFile(source.path) : [])),
  ];
}

function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  if (value instanceof Map) return stringsIn(toPlain(value));
  if (Array.isArray(value)) return value.flatMap((item) => stringsIn(item.value ?? item));
  return typeof value === "object" && value ? Object.values(value).flatMap(stringsIn) : [];
}

/** A watched file reaches an agent only where the harness passes it on. A command may read it from its variables. */
export function checkWatchIsPassedOn(harness: OneShot, { at }: HarnessFields, { files, report }: HarnessContext): void {
  const { watch, guarded, context, prompt } = harness;
  if (watch === null || !guarded || context || !prompt) return;
  const text = prompt.kind === "inline" ? prompt.text : files.prompt(prompt.path);
  if (typeof text !== "string" || /\{\{ *event\.(path|file)|HARNESS_EVENT_FILE/.test(text)) return;
  const remedy = 'Add context = ["cat"] for its contents, or put {{event.path}} in a prompt_template.';
  report.warning(at("watch"), "the agent is given neither the file that fired it nor its path", remedy);
}

export function checkSlotsInHours({ schedule, operatingHours }: OneShot, { at }: HarnessFields, report: Report): void {
  // The slots of an interval depend on when it is armed.
  if (!schedule || !operatingHours || schedule.expression.includes("@every")) return;
  const slots = parseSchedule(schedule);
  let after = Date.now();
  for (let tried = 0; tried < OPENINGS_TRIED; tried++) {
    const slot = slots.next(after, after);
    if (slot === null || isOpen(operatingHours, slot)) return;
    after = nextChange(operatingHours, slot) - 1;
  }
  const message = "the schedule's slots are all outside operating_hours, so each one will be skipped";
  report.warning(at("operating_hours"), message, "Change one of the two.");
}
