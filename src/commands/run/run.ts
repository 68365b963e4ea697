import type { OneShot } from "../../config/model.ts";
import { isError, type Problem } from "../../config/problem.ts";
import { inputFor, trigger } from "../../queue/commands.ts";
import { followersOf } from "../../queue/events.ts";
import type { RunEvent } from "../../run/assignment.ts";
import { readEventFile } from "../../run/event-file.ts";
import { SECOND } from "../../text/duration.ts";
import { UsageError } from "../../text/errors.ts";
import { oneLine } from "../../text/plain.ts";
import type { SourceView } from "../../view/source-view.ts";
import type { Definitions } from "../../worker/transactor.ts";
import { servedSources } from "../client/control.ts";
import { pick } from "../client/names.ts";
import { enclosingRun, type OrderFlags } from "../client/order.ts";
import { openWorkspace, type Workspace } from "../client/workspace.ts";
import { say, warn, writeInBackground } from "../print/output.ts";
import { refuseOnErrors, requireConfig, sayProblems } from "../print/problems.ts";
import { finishWith, sayNews, sayResult, showActivity } from "../print/run-result.ts";
import { assignment } from "../program/option-values.ts";
import type { Context, Kit } from "../program/verb.ts";
import { type RunHere, runHere } from "./run-here.ts";

export function declare({ verb, act }: Kit): void {
  verb("run", "run a one-shot now, here, and show its activity", "nightly", "nightly --dry-run")
    .argument("<name>", "a harness")
    .option("--set <name=value>", "give a parameter its value; may be repeated", assignment)
    .option("--event <file>", "replay the event in this file")
    .option("--dry-run", "print the argv, cwd and prompt delivery instead")
    .action(act(run));
}

async function run(context: Context, name: string, options: OrderFlags & { dryRun?: boolean }): Promise<number> {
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
  const { dryRun } = await import("./dry-run.ts");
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
    passedOver: sayResult,
  }).finally(flush);
  const exitCode = finishWith(last, json);
  if (last.outcome === "success") await warnOfFollowers(locations, definitions, harness);
  return exitCode;
}

/** Only serve starts the harnesses that run `after` another, and its config may have some that this process's did not. */
async function warnOfFollowers(
  { socket }: Context["locations"],
  { harnesses }: Definitions,
  { name }: OneShot,
): Promise<void> {
  const fired = followersOf(harnesses, name).map((follower) => follower.name);
  const sources = await servedSources(socket, AbortSignal.timeout(2 * SECOND)).catch((): SourceView[] => []);
  if (!sources && fired.length > 0)
    warn(
      `${oneLine(fired.join(", "))} ${fired.length > 1 ? "are" : "is"} waiting for serve. \`harness serve\` starts it.`,
    );
  const known = sources?.flatMap((each) => (each.source === `after.${name}` ? each.harnesses : [])) ?? [];
  for (const missed of known.filter((each) => !fired.includes(each)))
    warn(
      oneLine(
        `${missed} was not fired: when this run began, its file had an error or did not have it run after ${name}.`,
      ),
    );
}
