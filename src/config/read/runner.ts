/** `[runner.NAME]`, and the keys that say where a harness runs and how many of its runs go at once. */

import { MIB, readText } from "../../platform/files.ts";
import { SECOND } from "../../text/duration.ts";
import { didYouMean } from "../../text/suggest.ts";
import type { Table } from "../document.ts";
import { type Fields, readFields, type TableContext } from "../fields.ts";
import type { OneShot, Runner } from "../model.ts";
import type { Report } from "../problem.ts";
import { LOCAL_POOL, RUNNER_KEYS } from "../runner.ts";
import type { HarnessContext, HarnessFields } from "./context.ts";
import { hasWorktree } from "./context.ts";
import { reportingFaults } from "./file-checks.ts";

const NAME = /^\w[\w.-]{0,62}$/;

/** `tables` is `[runner]`. One with an error is there too, so that its harnesses are not told that it is missing. */
export function readRunners(tables: Table | undefined, context: TableContext): Map<string, Runner> {
  const { report } = context;
  const runners = new Map<string, Runner>();
  for (const [name, { value, keyPlace: place }] of tables ?? []) {
    if (!(value instanceof Map)) {
      report.error(place, "this runner has no name", "Put its keys under [runner.NAME].");
      continue;
    }
    if (name === LOCAL_POOL) report.error(place, `"${name}" stands for this machine`, "Give the runner another name.");
    else if (!NAME.test(name))
      report.error(
        place,
        `"${name}" is not a usable runner name`,
        "Use letters, digits, dots, dashes and underscores.",
      );
    runners.set(name, readRunner(name, readFields(RUNNER_KEYS, value, { ...context, place }), report));
  }
  return runners;
}

function readRunner(name: string, { values, has, at }: Fields<typeof RUNNER_KEYS>, report: Report): Runner {
  const { pod_file: podFile = null } = values;
  if (!has("image")) report.error(at("image"), `runner "${name}" needs image`, "Name one with sh, git and the agent.");
  if (podFile) reportingFaults("pod_file", at("pod_file"), report, () => readText(podFile, MIB));
  if (values.start_timeout < SECOND)
    report.error(at("start_timeout"), "start_timeout must be a second or more", 'Set one such as "10m".');
  return {
    name,
    image: values.image ?? "",
    context: values.context ?? null,
    namespace: values.namespace ?? null,
    cpu: values.cpu ?? null,
    memory: values.memory ?? null,
    secrets: [...new Set(values.secrets)],
    podFile,
    maxConcurrent: values.max_concurrent,
    startTimeoutMs: values.start_timeout,
  };
}

export function readPlacement(
  fields: HarnessFields,
  { runners, report }: HarnessContext,
): Pick<OneShot, "runner" | "maxParallel"> {
  const { values, has, at } = fields;
  const { runs_on: name, max_parallel: maxParallel } = values;
  if (name !== undefined && !runners.has(name)) {
    const remedy = didYouMean(name, runners.keys()) ?? `Declare [runner.${name}] in the main config.`;
    report.error(at("runs_on"), `there is no runner "${name}"`, remedy);
  }
  if (has("runs_on") && values.sandbox)
    report.error(
      at("sandbox"),
      "sandbox cannot stand beside runs_on",
      "Set sandbox = false: the Pod confines the run.",
    );
  if (maxParallel > 1 && values.memory) {
    const message = "max_parallel cannot stand beside memory, since each run would overwrite the others' notes";
    report.error(at("max_parallel"), message, "Remove one of them.");
  } else if (maxParallel > 1 && !hasWorktree(fields) && !has("runs_on")) {
    const message = "max_parallel needs a worktree or a runner, or its runs would share one folder";
    report.error(at("max_parallel"), message, "Set worktree = true, or runs_on.");
  }
  return { runner: (name !== undefined && runners.get(name)) || null, maxParallel };
}
