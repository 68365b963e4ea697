/** Warnings about a valid one-shot whose input would not arrive, or whose slots would not run, as its author expects. */
import { bracesIn, nearMissOf, PLACEHOLDERS, placeholdersIn } from "../../prompt/placeholders.ts";
import { isOpen, nextChange } from "../../schedule/hours.ts";
import { parseSchedule } from "../../schedule/parse.ts";
import type { OneShot } from "../model.ts";
import type { Report } from "../problem.ts";
import type { HarnessContext, HarnessFields } from "./context.ts";
import type { FileChecks } from "./file-checks.ts";
import { SOURCE_KEYS } from "./shape.ts";

const USE_VARIABLES =
  "Have the program read a variable, such as $HARNESS_PARAM_NAME, $HARNESS_RUN_ID or $HARNESS_EVENT_FILE.";
const USE_TEMPLATE = "Put the value in the harness's prompt_template.";

/** The keys that are taken as they stand, and what to do in place of a placeholder there. */
const VERBATIM = {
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

/** Only for names that are plainly this harness's, since other braces may well be meant as they stand. */
export function checkVerbatim(harness: OneShot, fields: HarnessFields, { files, report }: HarnessContext): void {
  const params = Object.keys(harness.params).map((name) => `params.${name}`);
  const isOwn = (name: string): boolean =>
    name.startsWith("event.")
      ? SOURCE_KEYS.some(fields.has)
      : params.includes(name) || (name !== "model" && PLACEHOLDERS.some((known) => known === name));
  const meantBy = (braces: string): string | undefined =>
    placeholdersIn(braces).find(({ name }) => isOwn(name))?.name ?? nearMissOf(braces, params);
  const texts = verbatimTexts(harness, fields, files);

  for (const [key, remedy] of Object.entries(VERBATIM) as [keyof typeof VERBATIM, string][]) {
    const braces = texts[key]?.flatMap(bracesIn).find(meantBy);
    if (!braces) continue;
    const [written, meant] = [braces.replace(/\s/g, ""), `{{${meantBy(braces)}}}`];
    const spelling = written.replace("?", "") === meant ? "" : ` The placeholder is ${meant}.`;
    report.warning(
      fields.at(key),
      `${written} is not filled in, since ${key} is taken as it stands`,
      remedy + spelling,
    );
  }
}

function verbatimTexts(
  { loop, fallbacks, prompt: own }: OneShot,
  { values }: HarnessFields,
  files: FileChecks,
): Record<keyof typeof VERBATIM, string[] | undefined> {
  const inFile = (path: string | undefined): string[] => {
    const braces = path && files.bracesInPrompt(path);
    return Array.isArray(braces) ? braces : [];
  };
  const prompts = [loop?.implement, loop?.verify, loop?.orchestrate].flatMap((role) => role?.instructions ?? []);
  const { prompt = "", command, extra_args, precondition, check, worktree_setup, env = {} } = values;
  return {
    ...{ prompt: [prompt], command, extra_args, precondition, check, worktree_setup },
    prompt_file: own?.isTemplate ? [] : inFile(values.prompt_file),
    system_prompt_file: inFile(values.system_prompt_file),
    env: Object.values(env),
    fallback: fallbacks.flatMap((agent) => (agent.kind === "command" ? agent.template : [])),
    loop: prompts.flatMap((source) => (source.kind === "file" ? inFile(source.path) : source.text)),
  };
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
