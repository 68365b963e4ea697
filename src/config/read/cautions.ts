/** Warnings about a valid harness: what is on disk, what it inherits, and what cannot be enforced for it. */

import { takesSystemPrompt } from "../../agents/invocation.ts";
import { adapterOf } from "../../agents/kinds.ts";
import type { Environment } from "../../platform/executable.ts";
import { missingRemedy, statOf } from "../../platform/files.ts";
import { abbreviateHome } from "../../platform/paths.ts";
import { placeholdersIn } from "../../prompt/placeholders.ts";
import { selfReferences } from "../env-file.ts";
import { agentsOf, type Harness, kindsStartedBy, type OneShot, type Settings } from "../model.ts";
import type { Report } from "../problem.ts";
import type { HarnessContext, HarnessFields } from "./context.ts";
import { checkSlotsInHours, checkVerbatim, checkWatchIsPassedOn } from "./input-cautions.ts";

export function reportCautions(
  harness: Harness,
  fields: HarnessFields,
  settings: Settings,
  context: HarnessContext,
): void {
  const { files, report } = context;
  checkWorkdir(harness, fields, report);
  checkEnv(harness, fields, report);
  const ifMissing = { severity: "warning", remedy: "Runs go on without it." } as const;
  const fromFiles = files.envFiles([...new Set(harness.envFiles)], { place: fields.at("env_file"), report }, ifMissing);
  // A Pod inherits nothing from the shell.
  if (!fields.has("runs_on")) checkBilling(harness, fromFiles, fields, report);
  if (harness.mode === "resident") return;
  files.envFiles(harness.outerEnvFiles, { place: fields.at("outer_env_file"), report }, ifMissing);
  checkCodexSandbox(harness, fields, report);
  checkIntrospect(harness, fields, report);
  checkCaps(harness, fields, settings, report);
  checkVerbatim(harness, fields, context);
  checkWatchIsPassedOn(harness, fields, context);
  checkSlotsInHours(harness, fields, report);
}

function checkWorkdir(harness: Harness, { values, has, at }: HarnessFields, report: Report): void {
  const { workdir } = harness;
  if (harness.mode === "oneshot" && harness.hasOwnFolder) return;
  // A workdir with a placeholder has its own error already.
  if (has("workdir") && placeholdersIn(workdir).length === 0 && !statOf(workdir)?.isDirectory()) {
    const fault = statOf(workdir) ? "is not a folder" : "does not exist";
    report.warning(at("workdir"), `workdir ${fault}: ${workdir}`, missingRemedy(workdir, "Runs fail until it is one."));
  } else if (!has("workdir") && !has("runs_on") && values.auto_accept) {
    report.warning(
      at("auto_accept"),
      `with no workdir, the agent acts without asking in ${abbreviateHome(workdir)}`,
      "Set workdir.",
    );
  }
}

function checkEnv({ env }: Harness, { at }: HarnessFields, report: Report): void {
  const losing = new Set(selfReferences(env));
  for (const [name, value] of Object.entries(env)) {
    const message = losing.has(name)
      ? `env: $${name} is not expanded, so the inherited ${name} is lost`
      : /^(~|\$HOME|\$\{HOME\})\//.test(value) && `env: the home folder is not expanded in ${name}`;
    if (message) report.warning(at("env"), message, "Write the value out in full.");
  }
}

function checkBilling(harness: Harness, fromFiles: Environment[], { at }: HarnessFields, report: Report): void {
  const kinds = kindsStartedBy(harness);
  const isDeclared = (name: string): boolean =>
    harness.unsetEnv.includes(name) || [harness.env, ...fromFiles].some((variables) => name in variables);
  for (const name of new Set(kinds.flatMap((kind) => adapterOf(kind)?.billingVariables ?? []))) {
    if (!process.env[name] || isDeclared(name)) continue;
    const remedy = `Withhold it with unset_env = ["${name}"], or declare it in env_file.`;
    report.warning(at("harness"), `${name} is inherited from the shell, and may decide which account pays`, remedy);
  }
}

/** In the Go project's dialect, codex keeps its own sandbox under `auto_accept`. */
function checkCodexSandbox(harness: OneShot, { has, at }: HarnessFields, report: Report): void {
  if (
    harness.sandbox ||
    harness.runner ||
    !agentsOf(harness).some(({ kind, autoAccept }) => kind === "codex" && autoAccept)
  )
    return;
  const remedy =
    'Confine the run with sandbox = true, or replace auto_accept by extra_args = ["--sandbox", "workspace-write"].';
  report.warning(
    at(has("auto_accept") ? "auto_accept" : "harness"),
    "auto_accept turns codex's own sandbox off",
    remedy,
  );
}

function checkIntrospect(harness: OneShot, { at }: HarnessFields, report: Report): void {
  const kind = harness.introspect && agentsOf(harness).find((agent) => !takesSystemPrompt(agent))?.kind;
  if (!kind) return;
  const lack = kind === "command" ? "has no {system_prompt}" : "has no way to append to its system prompt";
  const message = `${kind} ${lack}, so introspect does nothing for it`;
  report.warning(at("introspect"), message, "Name the folder that `harness source` prints in the prompt instead.");
}

function checkCaps(harness: OneShot, { has, at }: HarnessFields, settings: Settings, report: Report): void {
  const own = (["max_cost_usd", "daily_cost_usd", "weekly_cost_usd", "monthly_cost_usd"] as const).find(has);
  const shared = Object.entries(settings.caps).find(([, usd]) => usd !== null)?.[0];
  for (const kind of new Set(has("max_tokens") ? kindsStartedBy(harness) : [])) {
    if (adapterOf(kind)) continue;
    report.warning(
      at("max_tokens"),
      `the ${kind} kind reports no tokens, so max_tokens cannot stop it`,
      "Bound it with timeout.",
    );
  }
  // A plain script is not presumed to spend anything.
  if (!own && (!shared || harness.prompt === null)) return;
  const [cap, place] = own ? [own, at(own)] : [`[budget] ${shared}_cost_usd`, at("harness")];

  if (agentsOf(harness).some(({ kind }) => kind === "command"))
    report.warning(
      place,
      `the command kind reports no cost, so ${cap} cannot count its runs`,
      "Bound it with timeout.",
    );
}
