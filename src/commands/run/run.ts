import type { Locations } from "../../config/locations.ts";
import type { OneShot } from "../../config/model.ts";
import { isError } from "../../config/problem.ts";
import { inputFor, trigger } from "../../queue/commands.ts";
import { readEventFile } from "../../run/event-file.ts";
import { UsageError } from "../../text/errors.ts";
import { pick } from "../client/names.ts";
import { enclosingRun, type OrderFlags } from "../client/order.ts";
import { openWorkspace, readCatalog, type Workspace } from "../client/workspace.ts";
import { warn } from "../print/output.ts";
import { changeWaits, refuseOnErrors, requireConfig, sayProblems } from "../print/problems.ts";
import { assignment } from "../program/option-values.ts";
import type { Context, Kit } from "../program/verb.ts";
import { type Job, runInForeground } from "./run-here.ts";

export function declare({ verb, act }: Kit): void {
  verb("run", "run a harness now, here, and show its activity", "nightly", "nightly --dry-run")
    .argument("<name>", "a harness")
    .option("--set <name=value>", "give a parameter its value; may be repeated", assignment)
    .option("--event <file>", "replay the event in this file")
    .option("--dry-run", "print the argv, cwd and prompt delivery instead")
    .action(act(run));
}

async function run(context: Context, name: string, options: OrderFlags & { dryRun?: boolean }): Promise<number> {
  // A person may try an edit before `up`, but a step of another run gets only the approved project file.
  const workspace = openWorkspace(context.locations, undefined, enclosingRun() ? undefined : "current");
  const { catalog } = workspace;
  const harness = oneShotToRun(context.locations, workspace, name);
  sayProblems(catalog.problems.filter((problem) => !isError(problem) && problem.harness === harness.name));
  for (const { path } of catalog.projects.filter((each) => each.isChanged && each.path === harness.file))
    warn(changeWaits(path));
  const replay = options.event === undefined ? undefined : readEventFile(options.event);
  const order = { params: options.set, replay, parent: enclosingRun(), whenBlocked: "skip" } as const;
  const input = inputFor(harness, order);
  if (options.dryRun) return (await import("./dry-run.ts")).dryRun(context, workspace, harness, input);
  return runInForeground(context, { harness, definitions: catalog, fire: (tx) => trigger(tx, harness, order) });
}

/** A run of the harness that has this whole name, wherever the current folder is. */
export function runJob(locations: Locations, name: string, params?: Record<string, string>): Job {
  const catalog = readCatalog(locations);
  const harness = oneShotToRun(locations, { catalog, project: undefined }, name);
  const order = { params, parent: enclosingRun(), whenBlocked: "skip" } as const;
  return { harness, definitions: catalog, fire: (tx) => trigger(tx, harness, order) };
}

function oneShotToRun(
  locations: Locations,
  { catalog, project }: Pick<Workspace, "catalog" | "project">,
  name: string,
): OneShot {
  requireConfig(locations, catalog);
  // Only the errors of the main config and of the harness's own project keep it from running.
  const onlyInMain = catalog.get(name) && !catalog.get(`${project?.name}/${name}`);
  const named = catalog.projects.find((each) => name.startsWith(`${each.name}/`));
  const owner = name.includes("/") ? named : onlyInMain ? undefined : project;
  refuseOnErrors([...catalog.main.problems, ...(owner?.problems ?? [])]);

  const harness = pick(name, catalog.harnesses, project?.name);
  if (harness.mode === "oneshot") return harness;
  throw new UsageError(`"${harness.name}" is a resident: it has no prompt. \`harness start\` starts it under serve`);
}
