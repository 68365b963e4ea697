/** What fires a one-shot beside its schedule, and the parameters that a firing takes. */

import { dirname, join, relative } from "node:path";
import { missingRemedy, statOf } from "../../platform/files.ts";
import { projectOf } from "../chains.ts";
import type { OneShot } from "../model.ts";
import type { Report } from "../problem.ts";
import type { HarnessFields } from "./context.ts";
import { SOURCE_KEYS } from "./shape.ts";

export function readSources(
  name: string,
  fields: HarnessFields,
  report: Report,
): Pick<OneShot, "after" | "watch" | "webhooks" | "issues"> {
  const { values, has, at } = fields;
  const project = projectOf(name);
  const inFull = (other: string): string =>
    project === undefined || other.includes("/") ? other : `${project}/${other}`;
  if (has("max_queued") && !SOURCE_KEYS.some(has)) {
    const message = "max_queued has no effect without after, watch, triggers or issues";
    report.warning(at("max_queued"), message, "Set one of them, or remove it.");
  }
  if (values.issues?.includes(","))
    report.error(at("issues"), "issues takes one label, and forges read a comma as two", "Use a label with no comma.");
  if (values.watch) checkGlob(values.watch, fields, report);
  return {
    after: [...new Set(values.after?.map(inFull))],
    watch: values.watch ?? null,
    issues: values.issues ?? null,
    webhooks: readTriggers(fields, report),
  };
}

function readTriggers({ values, at }: HarnessFields, report: Report): string[] {
  return [...new Set(values.triggers)].flatMap((source) => {
    const [, kind, name] = /^(webhook|channel)\.(.+)$/s.exec(source) ?? [];
    if (name && kind === "webhook") return name;
    const place = at("triggers");
    if (kind) report.warning(place, `"${source}" will not fire, since Harness has no channels`, "Use a webhook.");
    else
      report.error(
        place,
        `"${source}" is not a source`,
        'Write "webhook.NAME". after and watch are keys of their own.',
      );
    return [];
  });
}

function checkGlob(glob: string, { at }: HarnessFields, report: Report): void {
  // What exists is meant as it is spelled, brackets and all.
  let base = glob;
  while (base !== "/" && !statOf(base)) base = dirname(base);
  const parts = relative(base, glob).split("/");
  if (!parts.every(isBalanced)) {
    const remedy = "Close each [ and { before the next slash.";
    report.error(at("watch"), "watch is not a valid glob: a bracket or a brace has no partner", remedy);
  } else if (parts.length > 1 && !/[*?[{]/.test(parts[0] ?? "")) {
    const folder = join(base, parts[0] ?? "");
    report.warning(at("watch"), `the watched folder does not exist: ${folder}`, missingRemedy(folder, "Create it."));
  }
}

function isBalanced(part: string): boolean {
  let depth = 0;
  for (const [mark] of part.matchAll(/\[[!^]?.[^\]]*\]|[[{}]/gs)) {
    if (mark === "{") depth++;
    if (mark === "[" || (mark === "}" && --depth < 0)) return false;
  }
  return depth === 0;
}

/** The first parameter that has no default. */
export const requiredParam = ({ params }: Pick<OneShot, "params">): string | undefined =>
  Object.keys(params).find((name) => params[name] === "");

export function readParams({ values, has, at }: HarnessFields, report: Report): OneShot["params"] {
  const { params } = values;
  if (!params) return {};
  for (const [upper, [first, second]] of Map.groupBy(Object.keys(params), (name) => name.toUpperCase())) {
    if (second)
      report.error(at("params"), `${first} and ${second} would both be HARNESS_PARAM_${upper}`, "Rename one.");
  }
  const required = requiredParam({ params });
  const unattended = (["schedule", ...SOURCE_KEYS] as const).find(has) ?? (values.enabled && "enabled");
  if (required && unattended) {
    const message = `the parameter ${required} is required, but a run fired by ${unattended} has nobody to set it`;
    report.error(at("params"), message, "Give it a default.");
  }
  return params;
}
