import { adapterOf, type Kind } from "../../agents/kinds.ts";
import {
  expand,
  PLACEHOLDERS,
  PROMPT_PLACEHOLDERS,
  placeholdersInArgv,
  type Values,
} from "../../prompt/placeholders.ts";
import type { Resident } from "../model.ts";
import type { Report } from "../problem.ts";
import { checkArgv, checkOperators } from "./argv.ts";
import type { CommonPart, HarnessFields } from "./context.ts";
import { checkProgramName } from "./placeholders.ts";

export function readResident(
  common: CommonPart,
  kind: Kind,
  fields: HarnessFields,
  isInProject: boolean,
  report: Report,
): Resident {
  const { values, has, at } = fields;
  const [program, ...args] = readArgv(common, fields, report);
  const start = [values.executable ?? program ?? adapterOf(kind)?.executable ?? "sh", ...args];
  checkOperators(start, values.args ?? [], at("args"), report);
  return {
    ...common,
    mode: "resident",
    kind,
    argv: [...start, ...(values.args ?? [])],
    enabled: has("enabled") ? values.enabled : isInProject ? true : null,
    restart: values.restart,
    restartDelayMs: values.restart_delay,
  };
}

/** A resident has no run, so all that its placeholders can stand for is known by now. */
function readArgv(
  { name, workdir }: CommonPart,
  { values: { argv }, has, at }: HarnessFields,
  report: Report,
): string[] {
  if (!argv) return [];
  const absent = Object.fromEntries([...PLACEHOLDERS, ...PROMPT_PLACEHOLDERS].map((each) => [each, null]));
  const known: Values = { ...absent, "harness.name": name, "harness.workdir": workdir };
  checkArgv(argv, at("argv"), report);
  checkProgramName(placeholdersInArgv(argv[0] ?? ""), at("argv"), report);
  if (has("args"))
    report.error(at("args"), "argv is the whole process, so args cannot go with it", "Move them to argv.");
  const lacking = argv
    .flatMap(placeholdersInArgv)
    .find((use) => !(use.isOptional ? use.name in known : known[use.name]));
  if (!lacking) return argv.map((word) => expand(word, known));
  const remedy =
    "A resident has only harness.name and harness.workdir. A prompt, a schedule or a trigger makes it a one-shot.";
  report.error(at("argv"), `{{${lacking.name}}} would never have a value`, remedy);
  return argv;
}
