import { KINDS, type Kind, kindCalled } from "../../agents/kinds.ts";
import { statOf } from "../../platform/files.ts";
import { placeholdersIn } from "../../prompt/placeholders.ts";
import type { Entry } from "../document.ts";
import { type Key, readFields, SOUNDS_SHARED, USE_A_PRESET } from "../fields.ts";
import { FOREIGN } from "../foreign-keys.ts";
import { HARNESS_KEYS } from "../keys.ts";
import type { Harness, Settings } from "../model.ts";
import { isError, type Place, type Problem, type Report, reportTo } from "../problem.ts";
import { reportCautions } from "./cautions.ts";
import type { CommonPart, HarnessContext, HarnessFields } from "./context.ts";
import type { FileChecks } from "./file-checks.ts";
import { readOneShot } from "./one-shot.ts";
import type { Extended, Presets } from "./presets.ts";
import { readResident } from "./resident.ts";
import { readHours } from "./schedule.ts";
import { type Shape, shapeOf } from "./shape.ts";
import { checkWebhookNames } from "./webhook.ts";

/** What a harness takes from the file around it. */
export interface FileContext {
  defaultWorkdir: string;
  project: string | null;
  settings: Settings;
  files: FileChecks;
  presets: Presets;
  /** Filled in as harnesses are read. */
  afterPlaces: Map<string, Place>;
}

/** A name stands in argv, in `project/name` and on a terminal. */
export const NAME = /^(?![-\s])[^/\p{Cc}]{1,200}(?<!\s)$/u;
export const NAME_RULE = "Use up to 200 characters, with no slash, no leading dash and no space at either end.";

/** Reads one `[harness.NAME]` table. What is wrong goes to `problems`; what could be read is returned all the same. */
export function readHarness(key: string, entry: Entry, around: FileContext, problems: Problem[]): Harness | undefined {
  const name = around.project === null ? key : `${around.project}/${key}`;
  const place = entry.keyPlace;
  if (!(entry.value instanceof Map) || !NAME.test(key)) {
    const { error } = reportTo(problems, name);
    if (entry.value instanceof Map) error(place, "that is not a usable name", NAME_RULE);
    else error(place, "a harness must be a table", "Declare it as [harness.NAME], with its keys below.");
    return undefined;
  }
  const found: Problem[] = [];
  const report = reportTo(found, name);
  const extended = around.presets.extend(entry.value, report);
  // Without its presets, most of what the table seems to lack is only out of reach.
  const harness = read(name, extended, around, {
    place,
    files: around.files,
    declaredWebhooks: around.settings.webhooks.tables,
    runners: around.settings.runners,
    confinesGuarded: around.settings.sandbox,
    report: found.length > 0 ? reportTo([]) : report,
  });
  if (harness.mode === "resident" && harness.argv.length === 1 && SOUNDS_SHARED.test(key))
    report.warning(place, "this table is a resident, and other harnesses take nothing from it", USE_A_PRESET);
  for (const problem of found) if (!around.presets.hasReported(problem)) problems.push(problem);
  harness.error = extended.error ?? found.find(isError)?.message ?? null;
  return harness;
}

function read(name: string, { table, inherited }: Extended, around: FileContext, context: HarnessContext): Harness {
  const { place, report } = context;
  const fields = readFields(HARNESS_KEYS, table, context, FOREIGN.harness);
  const { values, has, at } = fields;
  const common: CommonPart = {
    name,
    file: place.file,
    extends: values.extends ?? [],
    inherited,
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

  const shape = shapeOf(table);
  const kind = kindCalled(shape.kind);
  checkKind(kind, shape, fields, report);
  checkNeeds(table.keys(), shape, fields, report);
  if (values.workdir && placeholdersIn(values.workdir).length > 0 && !statOf(values.workdir)) {
    const remedy = "For a folder of each run's own, set worktree = true.";
    report.error(at("workdir"), "a placeholder cannot stand in workdir", remedy);
  }
  if (has("after")) around.afterPlaces.set(name, at("after"));

  if (shape.meets.resident)
    return checked(readResident(common, kind ?? "generic", fields, around.project !== null, report));
  if (kind && kind !== "generic") return checked(readOneShot(common, kind, fields, context));
  // The bad kind has been reported. The table is read as a dummy command, so that its other errors are found too.
  const dummy = { command: ["?", "{model}"], model: "?", prompt_delivery: "auto" };
  const standIn: HarnessFields = { ...fields, values: Object.assign(Object.create(values), dummy) };
  const harness = readOneShot(common, "command", standIn, { ...context, report: { ...report, warning() {} } });
  return { ...harness, agent: { ...harness.agent, model: values.model ?? null } };

  function checked(harness: Harness): Harness {
    if (harness.mode === "oneshot")
      checkWebhookNames(harness.webhooks, around.settings.webhooks, at("triggers"), report);
    reportCautions(harness, fields, around.settings, context);
    return harness;
  }
}

function checkKind(kind: Kind | undefined, { meets }: Shape, { has, at }: HarnessFields, report: Report): void {
  if (!kind && !has("harness"))
    report.error(at("harness"), "the harness key is missing", `Add harness = "…", with one of: ${KINDS.join(", ")}.`);
  if (kind === "generic" && meets.prompt)
    report.error(at("harness"), "the generic kind takes no prompt", 'Use harness = "command" with a command.');
  if (has("argv") && has("command")) report.error(at("argv"), "command and argv are both set", "Keep one of them.");
  else if (has("argv") && kind && kind !== "command")
    report.error(at("argv"), `argv does not apply to the ${kind} kind`, 'Set harness = "command".');
}

function checkNeeds(written: Iterable<string>, { meets }: Shape, { has, at }: HarnessFields, report: Report): void {
  for (const name of written) {
    if (!Object.hasOwn(HARNESS_KEYS, name)) continue;
    const key = name as keyof typeof HARNESS_KEYS;
    const { needs }: Key = HARNESS_KEYS[key];
    if (!needs || meets[needs]) continue;
    if (key === "daily_cost_usd")
      report.warning(at(key), "daily_cost_usd has no effect on a resident, which reports no cost", "Remove it.");
    else if (needs === "resident")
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
