import { KINDS } from "../../agents/kinds.ts";
import type { Entry } from "../document.ts";
import { type Key, readFields } from "../fields.ts";
import { HARNESS_KEYS, PROMPT_KEYS, TOLERATED_KEYS } from "../keys.ts";
import type { Harness, Settings } from "../model.ts";
import { isError, type Problem, type Report, reportTo } from "../problem.ts";
import { reportCautions } from "./cautions.ts";
import type { FileChecks } from "./file-checks.ts";
import { readHours } from "./hours.ts";
import { type CommonPart, type HarnessFields, readOneShot } from "./one-shot.ts";
import { readResident } from "./resident.ts";
import { checkWebhookNames } from "./webhook.ts";

/** What a harness takes from the file around it. */
export interface FileContext {
  /** What relative paths start from. */
  folder: string;
  defaultWorkdir: string;
  project: string | null;
  settings: Settings;
  files: FileChecks;
}

/** A name stands in argv, in `project/name` and on a terminal. */
export const NAME = /^(?![-\s])[^/\p{Cc}]{1,200}(?<!\s)$/u;
export const NAME_RULE = "Use up to 200 characters, with no slash, no leading dash and no space at either end.";

/** Reads one `[harness.NAME]` table. What is wrong goes to `problems`; what could be read is returned all the same. */
export function readHarness(key: string, entry: Entry, around: FileContext, problems: Problem[]): Harness | undefined {
  const name = around.project === null ? key : `${around.project}/${key}`;
  const found: Problem[] = [];
  const harness = read(name, key, entry, around, reportTo(found, name));
  for (const problem of found) problems.push(problem);
  if (harness) harness.error = found.find(isError)?.message ?? null;
  return harness;
}

function read(name: string, key: string, entry: Entry, around: FileContext, report: Report): Harness | undefined {
  if (!(entry.value instanceof Map)) {
    report.error(entry.keyPlace, "a harness must be a table", "Declare it as [harness.NAME], with its keys below.");
    return undefined;
  }
  if (!NAME.test(key)) {
    report.error(entry.keyPlace, "that is not a usable name", NAME_RULE);
    return undefined;
  }
  const context = { place: entry.keyPlace, folder: around.folder, files: around.files, report };
  const fields = readFields(HARNESS_KEYS, entry.value, context, TOLERATED_KEYS);
  const { values, has, at } = fields;
  const common: CommonPart = {
    name,
    file: entry.keyPlace.file,
    description: values.description ?? null,
    workdir: values.workdir ?? around.defaultWorkdir,
    env: values.env ?? {},
    envFiles: values.env_file ?? [],
    unsetEnv: values.unset_env ?? [],
    operatingHours: readHours(fields, report),
    plainEnv: values.plain_env ?? [],
    notifyEvents: values.notify ?? null,
    error: null,
  };

  const kind = values.harness ?? ((has("command") || has("argv")) && !has("harness") ? "command" : undefined);
  const hasPrompt = PROMPT_KEYS.some(has);
  if (!kind && !has("harness")) {
    report.error(entry.keyPlace, "the harness key is missing", `Add harness = "…", with one of: ${KINDS.join(", ")}.`);
  }
  if (kind === "generic" && hasPrompt) {
    report.error(at("harness"), "the generic kind takes no prompt", 'Use harness = "command" with a command.');
  }
  if (has("argv") && has("command")) report.error(at("argv"), "command and argv are both set", "Keep one of them.");
  else if (has("argv") && kind && kind !== "command")
    report.error(at("argv"), `argv does not apply to the ${kind} kind`, 'Set harness = "command".');
  const isFired = (["schedule", "after", "watch", "triggers"] as const).some(has);
  const isOneShot = hasPrompt || has("command") || (has("argv") ? isFired : kind === "command");
  checkNeeds(entry.value.keys(), { prompt: hasPrompt, oneshot: isOneShot, resident: !isOneShot }, fields, report);

  if (!isOneShot) return checked(readResident(common, kind ?? "generic", fields, around.project !== null, report));
  if (kind && kind !== "generic") return checked(readOneShot(common, kind, fields, context));
  // The bad kind has been reported. The table is read as a dummy command, so that its other errors are found too.
  const standIn = {
    ...fields,
    values: { ...values, command: ["?", "{model}"], model: "?", prompt_delivery: "auto" as const },
  };
  const harness = readOneShot(common, "command", standIn, { ...context, report: { ...report, warning() {} } });
  return { ...harness, agent: { ...harness.agent, model: values.model ?? null } };

  function checked(harness: Harness): Harness {
    if (harness.mode === "oneshot")
      checkWebhookNames(harness.webhooks, around.settings.webhooks, at("triggers"), report);
    reportCautions(harness, fields, around.settings, context);
    return harness;
  }
}

function checkNeeds(
  written: Iterable<string>,
  is: Record<string, boolean>,
  { has, at }: HarnessFields,
  report: Report,
): void {
  for (const name of written) {
    if (!Object.hasOwn(HARNESS_KEYS, name)) continue;
    const key = name as keyof typeof HARNESS_KEYS;
    const { needs }: Key = HARNESS_KEYS[key];
    if (!needs || is[needs]) continue;
    if (needs === "resident")
      report.error(at(key), `${key} is for residents, and cannot go with a prompt or a command`, "Use extra_args.");
    else if (needs === "oneshot" && has("argv"))
      report.error(
        at(key),
        `${key} is for one-shots, and argv alone makes a resident`,
        "Rename argv to command, or add a prompt, a schedule or a trigger.",
      );
    else report.error(at(key), `${key} requires a prompt`, `Set prompt or prompt_file, or remove ${key}.`);
  }
}
