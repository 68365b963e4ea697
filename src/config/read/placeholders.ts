/** Checks the `{{…}}` of a harness at load, so that no run is the first to find a wrong one. */

import { textInScript } from "../../prompt/arguments.ts";
import {
  bracesIn,
  nearMissOf,
  PLACEHOLDERS,
  PROMPT_PLACEHOLDERS,
  placeholdersIn,
  placeholdersInArgv,
  type Use,
} from "../../prompt/placeholders.ts";
import { didYouMean } from "../../text/suggest.ts";
import { STEP_KEYS } from "../keys.ts";
import { agentsOf, hasEventSource, type OneShot } from "../model.ts";
import type { Place, Report } from "../problem.ts";
import { FORGE_SHAPES, FORGES } from "../webhook.ts";
import type { HarnessContext, HarnessFields } from "./context.ts";

type Site = "prompt_template" | "prompt_template_file" | "argv" | "context" | "on_success";

export const USE_VARIABLES =
  "Have the program read a variable, such as $HARNESS_PARAM_NAME, $HARNESS_RUN_ID or $HARNESS_EVENT_FILE.";
const FREE_TEXT =
  "A sender's text is never a placeholder. Select from the payload with context, or filter with precondition.";

export function checkPlaceholders(harness: OneShot, { values, at }: HarnessFields, context: HarnessContext): void {
  const { report, files } = context;
  const check = (site: Site, texts: string[]): void => {
    const usesIn = site === "argv" ? placeholdersInArgv : placeholdersIn;
    const uses = texts.flatMap(usesIn);
    const unique = new Map(uses.map((use) => [`${use.name} ${use.isOptional}`, use]));
    for (const use of unique.values()) checkUse(use, site, harness, { ...context, place: at(site) });
    if (texts.some((text) => /\{\{ *untrusted\s/.test(text)))
      report.error(at(site), "{{untrusted …}} is not a placeholder here", FREE_TEXT);
    const others = [...new Set(texts.flatMap(bracesIn))].filter((braces) => usesIn(braces).length === 0);
    if (others.length > 0) checkNearMisses(others, namesAt(site, harness), at(site), report);
  };
  for (const site of ["argv", "context", "on_success"] as const) {
    const argv = values[site];
    if (!Array.isArray(argv)) continue;
    const [program = "", ...args] = argv;
    checkProgramName(site === "argv" ? placeholdersInArgv(program) : placeholdersIn(program), at(site), report);
    checkScript(argv, at(site), report);
    check(site, args);
  }
  for (const key of STEP_KEYS) {
    if (typeof values[key] === "string") refusePlaceholders(key, values[key], at(key), report);
  }
  if (values.prompt_template) check("prompt_template", [values.prompt_template]);
  const braced = values.prompt_template_file && files.bracesInPrompt(values.prompt_template_file);
  if (Array.isArray(braced)) check("prompt_template_file", braced);
}

/** The placeholders that can have a value there. */
function namesAt(site: Site, harness: OneShot): string[] {
  const { params, prompt } = harness;
  const hasEvents = hasEventSource(harness);
  return [
    ...Object.keys(params).map((name) => `params.${name}`),
    ...PLACEHOLDERS.filter((name) => (name.startsWith("event.") ? hasEvents : !remedyForAbsence(name, site, harness))),
    ...(site === "argv" && prompt ? PROMPT_PLACEHOLDERS : []),
  ];
}

function checkNearMisses(others: string[], names: string[], place: Place, report: Report): void {
  for (const braces of others) {
    const meant = nearMissOf(braces, names);
    if (!meant) continue;
    const remedy = `Did you mean {{${meant}}}? If the braces are meant, write {{literal_open}} for the first two.`;
    report.warning(place, `${braces.replace(/\s+/g, " ")} is not a placeholder, and is passed on as it is`, remedy);
  }
}

export function checkProgramName(uses: Use[], place: Place, report: Report): void {
  if (uses.length > 0)
    report.error(place, "a placeholder cannot stand in the program's name", "Name the program itself.");
}

function checkScript(argv: string[], place: Place, report: Report): void {
  const name = textInScript(argv);
  if (!name) return;
  const remedy = `Pass it as an argument: ["sh", "-c", "tool \\"$1\\"", "sh", "{{${name}}}"].`;
  report.error(place, `{{${name}}} stands inside a shell script, so the shell would run its value as code`, remedy);
}

/** The shell would run a value as code, so a command that is written as a string is given none. */
function refusePlaceholders(key: (typeof STEP_KEYS)[number], script: string, place: Place, report: Report): void {
  const braces = bracesIn(script).find((each) => placeholdersIn(each).length > 0 || each.includes("literal_open"));
  if (!braces) return;
  const orList = key === "context" || key === "on_success" ? ` Or write ${key} as a list, whose items take them.` : "";
  report.error(
    place,
    `${key} is a string for sh, which takes no placeholder such as ${braces}`,
    USE_VARIABLES + orList,
  );
}

function checkUse({ name, isOptional }: Use, site: Site, harness: OneShot, context: HarnessContext): void {
  const { place, report } = context;
  // `checkPromptTokens` already checks the prompt's placeholders.
  if (PROMPT_PLACEHOLDERS.some((known) => known === name)) return;
  const wrong = wrongName(name, harness);
  if (wrong) report.error(place, `{{${name}}} ${wrong.message}`, wrong.remedy);
  if (wrong || isOptional) return;

  const remedy = remedyForAbsence(name, site, harness);
  if (remedy) report.error(place, `{{${name}}} would never have a value`, remedy);
  else if (name.startsWith("event.") || name === "run.source") checkEventUse(name, harness, context);
}

function wrongName(name: string, { params }: OneShot): { message: string; remedy: string } | undefined {
  if (name.startsWith("params.")) {
    const param = name.slice("params.".length);
    if (Object.hasOwn(params, param)) return undefined;
    const remedy = didYouMean(param, Object.keys(params)) ?? `Declare it: params = { ${param || "NAME"} = "" }.`;
    return { message: "names a parameter that is not declared", remedy };
  }
  if (PLACEHOLDERS.some((known) => known === name)) return undefined;
  const siblings = PLACEHOLDERS.filter((known) => known.split(".")[0] === name.split(".")[0]);
  const remedy = /^event\.(actor$|meta\b)/.test(name)
    ? FREE_TEXT
    : (didYouMean(name, PLACEHOLDERS) ?? `These are: ${siblings.join(", ")}.`);
  return { message: "is not a placeholder", remedy };
}

/** Undefined when the name can have a value there. */
function remedyForAbsence(name: string, site: Site, harness: OneShot): string | undefined {
  if (name === "run.branch" && site === "context") return "context runs before the branch is made.";
  if (name === "run.branch" && !harness.worktree) return "Set worktree = true.";
  if (name === "run.answer_file" && site !== "on_success") return "Only on_success runs after the answer is given.";
  if (name === "run.memory_dir" && !harness.memory) return "Set memory = true.";
  if (name === "model" && [harness.agent, ...agentsOf(harness)].every(({ model }) => model === null))
    return "Set model.";
  return undefined;
}

/** Any harness can be given an event by hand, so these are only warnings. */
function checkEventUse(name: string, harness: OneShot, { place, report, declaredWebhooks }: HarnessContext): void {
  const { watch, webhooks, schedule } = harness;
  const isPlain = (webhook: string): boolean =>
    declaredWebhooks.some((each) => each.name === webhook && each.enabled && !FORGES[each.verify]);
  const [sources, hasOne] =
    name === "event.path"
      ? ["watch", watch !== null]
      : Object.hasOwn(FORGE_SHAPES, name.slice("event.".length))
        ? ["triggers to a webhook of GitHub, Gitea or GitLab", !webhooks.every(isPlain)]
        : ["after, watch or triggers", hasEventSource(harness)];
  const optional = `{{${name}?}}, which may be empty`;
  if (schedule)
    report.warning(place, `{{${name}}} has no value at a slot, so each one will fail`, `Write ${optional}.`);
  else if (!hasOne)
    report.warning(
      place,
      `{{${name}}} has a value only in a run with --event`,
      `Set ${sources}, or write ${optional}.`,
    );
}
