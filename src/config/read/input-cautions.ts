/** Warnings about a valid one-shot whose input would not arrive, or whose slots would not run, as its author expects. */
import { placeholdersIn } from "../../prompt/placeholders.ts";
import { isOpen, nextChange } from "../../schedule/hours.ts";
import { parseSchedule } from "../../schedule/parse.ts";
import type { OneShot } from "../model.ts";
import type { Report } from "../problem.ts";
import type { HarnessFields } from "./context.ts";
import { SOURCE_KEYS } from "./shape.ts";

const USE_VARIABLES = "Read $HARNESS_PARAM_NAME or $HARNESS_EVENT_FILE in it.";

/** The keys that are taken as they stand, and what to do in place of a placeholder there. */
const VERBATIM = {
  prompt: "Rename prompt to prompt_template.",
  command: "Rename command to argv.",
  extra_args: "Put the value in prompt_template, or the whole process in argv.",
  precondition: USE_VARIABLES,
  check: USE_VARIABLES,
  worktree_setup: USE_VARIABLES,
};

/** How many times the hours may open without a slot before that is taken for never. */
const OPENINGS_TRIED = 60;

/** Only for the harness's own parameters and events, since other braces may well be meant as they stand. */
export function checkVerbatim({ params }: OneShot, { values, has, at }: HarnessFields, report: Report): void {
  const isOwn = (name: string): boolean =>
    name.startsWith("event.") ? SOURCE_KEYS.some(has) : Object.keys(params).some((each) => name === `params.${each}`);
  for (const [key, remedy] of Object.entries(VERBATIM) as [keyof typeof VERBATIM, string][]) {
    const uses = [values[key] ?? []].flat().flatMap(placeholdersIn);
    const use = uses.find(({ name }) => isOwn(name));
    if (use) report.warning(at(key), `{{${use.name}}} is not filled in, since ${key} is taken as it stands`, remedy);
  }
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
