import { askServe } from "../../client/control.ts";
import { pick } from "../../client/names.ts";
import { enclosingRun, type OrderFlags } from "../../client/order.ts";
import { type RunHere, runHere } from "../../client/run-here.ts";
import { openWorkspace, type Workspace } from "../../client/workspace.ts";
import type { OneShot } from "../../config/model.ts";
import { isError, type Problem } from "../../config/problem.ts";
import { inputFor, trigger } from "../../queue/commands.ts";
import { followersOf } from "../../queue/events.ts";
import type { RunEvent } from "../../run/assignment.ts";
import { readEventFile } from "../../run/event-file.ts";
import type { Definitions } from "../../serve/transactor.ts";
import { UsageError } from "../../text/errors.ts";
import { oneLine } from "../../text/plain.ts";
import type { Context } from "../context.ts";
import { say, warn, writeInBackground } from "../output.ts";
import { refuseOnErrors, requireConfig, sayProblems } from "../problems.ts";
import { finishWith, sayNews, sayResult, showActivity } from "../run-result.ts";

export async function run(context: Context, name: string, options: OrderFlags & { dryRun?: boolean }): Promise<number> {
  const workspace = openWorkspace(context.locations);
  const { catalog, project } = workspace;
  requireConfig(context.locations, catalog);
  refuseOnErrors(problemsConcerning(name, workspace));

  const harness = pick(name, catalog.harnesses, project?.name);
  if (harness.mode === "resident") {
    throw new UsageError(`"${harness.name}" is a resident: it has no prompt. \`harness start\` starts it under serve`);
  }
  sayProblems(catalog.problems.filter((problem) => !isError(problem) && problem.harness === harness.name));
  const replay = options.event === undefined ? undefined : readEventFile(options.event);
  const order = { params: options.set, replay, parent: enclosingRun() };
  const input = inputFor(harness, order);
  if (!options.dryRun) return runInForeground(context, harness, catalog, (tx) => trigger(tx, harness, order));
  const { dryRun } = await import("../dry-run.ts");
  return dryRun(context, workspace, harness, input);
}

/** Those of the main config, and of the project that the name may belong to. Another project's are its own affair. */
function problemsConcerning(name: string, { catalog, project }: Workspace): Problem[] {
  const onlyInMain = catalog.get(name) && !catalog.get(`${project?.name}/${name}`);
  const named = catalog.projects.find((each) => name.startsWith(`${each.name}/`));
  const owner = name.includes("/") ? named : onlyInMain ? undefined : project;
  return [...catalog.main.problems, ...(owner?.problems ?? [])];
}

export async function runInForeground(
  { locations, json }: Context,
  harness: OneShot,
  definitions: Definitions,
  fire?: RunHere["fire"],
): Promise<number> {
  const interrupt = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => interrupt.abort());
  process.on("SIGTSTP", () => warn("Suspending would leave the run with no deadline. Ctrl-C stops it."));

  const show = (event: RunEvent): void => {
    if (event.type === "activity") showActivity(event.activity, json);
    else if (event.type === "alert" && (event.alert.event === "held" || event.alert.event === "paused"))
      warn(oneLine(event.alert.summary));
    else if (event.type === "alert" && event.alert.reason === "needs_login") warn(oneLine(event.alert.next));
    else sayNews(event);
  };
  const flush = await writeInBackground();
  const last = await runHere({
    stateFolder: locations.state,
    harness,
    definitions,
    fire,
    interrupt: interrupt.signal,
    show,
    queued: (run) => say(`run ${run.id} is queued, and starts when there is room`),
    retrying: (...runs) => runs.forEach(sayResult),
  }).finally(flush);
  const exitCode = finishWith(last, json);
  if (last.outcome === "success") await sayWhoWaits(locations, definitions, harness);
  return exitCode;
}

/** Only serve starts the harnesses that run `after` another. */
async function sayWhoWaits(
  { socket }: Context["locations"],
  { harnesses }: Definitions,
  { name }: OneShot,
): Promise<void> {
  const names = followersOf(harnesses, name).map((follower) => follower.name);
  if (names.length === 0 || (await askServe(socket, "GET", "/v1/status").catch(() => true))) return;
  warn(
    `${oneLine(names.join(", "))} ${names.length > 1 ? "are" : "is"} waiting for serve. \`harness serve\` starts it.`,
  );
}
