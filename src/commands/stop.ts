import { Option } from "@commander-js/extra-typings";
import { advice } from "../alerts/raise.ts";
import type { Locations } from "../config/locations.ts";
import type { Run } from "../model/run.ts";
import { statOf } from "../platform/files.ts";
import { cancel, cancelOne, cancelQueued, waitsForTurn } from "../queue/commands.ts";
import { activeProfile, wishFor } from "../residents/policy.ts";
import type { RunEvent } from "../run/assignment.ts";
import { Store } from "../store/store.ts";
import { UserError } from "../text/errors.ts";
import { oneLine } from "../text/plain.ts";
import { plural } from "../text/words.ts";
import { type HarnessView, harnessViews } from "../view/harness-view.ts";
import { runView } from "../view/run-view.ts";
import { resultLine } from "../view/wording.ts";
import { askServe, tellHarness } from "./client/control.ts";
import { openWorker } from "./client/engine.ts";
import { recordedName } from "./client/history.ts";
import { openWorkspace, type Workspace } from "./client/workspace.ts";
import { paint, print, printJson, say } from "./print/output.ts";
import { sayNews, stateLine } from "./print/run-result.ts";
import { wholeNumber } from "./program/option-values.ts";
import { type AllOption, type Context, EXIT, type Kit, nameOrAll } from "./program/verb.ts";

export function declare({ oneOrAll, act }: Kit): void {
  oneOrAll("stop", "cancel a one-shot's runs, or stop a resident")
    .addOption(
      new Option("--run <run>", "only this run, or this waiting event")
        .argParser(wholeNumber(1))
        .conflicts(["all", "queued"]),
    )
    .option("--queued", "also cancel its waiting events, and its runs that are set for later")
    .action(act(stop));
}

async function stop(
  { locations, json }: Context,
  name: string | undefined,
  options: AllOption & { queued?: boolean; run?: number },
): Promise<number> {
  const target = nameOrAll(name, options);
  const workspace = openWorkspace(locations);
  const harness = target && (await recordedName(target, workspace.store, locations));
  const [runs, residents] = await Promise.all([
    cancelRuns(workspace, harness, options, sayNews),
    options.run === undefined ? stopResidents(locations, workspace, harness) : [],
  ]);
  const ended = runs.map(runView);
  if (json) printJson([...ended, ...residents]);
  else
    print([...ended.map((run) => `${oneLine(run.harness)}: ${resultLine(run, paint)}`), ...residents.map(stateLine)]);
  if (options.run !== undefined) {
    if (ended.length === 0) say(`Run ${options.run} has ended already.`);
    return EXIT.ok;
  }
  if (ended.length + residents.length === 0) say(harness ? `"${harness}" is not running.` : "Nothing is running.");
  const { queued, isArmed } = leftAfterStop(workspace, harness);
  if (queued > 0) say(`${plural(queued, "run")} still queued; \`harness stop --queued\` cancels those too.`);
  if (harness && isArmed) say(`Its schedule stays armed; \`${advice("pause", harness)}\` keeps it from firing.`);
  return EXIT.ok;
}

/** Cancels the runs of a harness, or with no name of all, and returns their records once they have ended. */
export async function cancelRuns(
  { store, catalog }: Workspace,
  name: string | undefined,
  { queued = false, run: id }: { queued?: boolean; run?: number },
  show?: (event: RunEvent) => void,
): Promise<Run[]> {
  const isChosen = (harness: string): boolean => name === undefined || harness === name;
  if (id !== undefined && store.runs.get(id)?.harness !== name)
    throw new UserError(`"${name}" has no run ${id}. \`harness runs\` lists them`);
  // Where there is no store yet, none is made.
  if (!statOf(store.path)) return [];

  const worker = await openWorker(store.folder, catalog, show);
  const { transactor } = worker;
  try {
    const asked = await transactor.transactSoon((tx) =>
      id === undefined
        ? [...cancel(tx, (run) => isChosen(run.harness)), ...(queued ? cancelQueued(tx, isChosen) : [])]
        : cancelOne(tx, id),
    );
    const ended = await worker.untilStopped(asked);
    await transactor.idle();
    return ended;
  } finally {
    transactor.store.close();
  }
}

/** What `stop` has left that will start the harness again, or with no name any harness. */
function leftAfterStop({ store, catalog }: Workspace, name: string | undefined): { queued: number; isArmed: boolean } {
  const { tasks, standings } = store;
  return {
    queued: tasks.inState("queued", name).filter(waitsForTurn).length,
    isArmed: name !== undefined && !!catalog.oneShot(name)?.schedule && standings.get(name).paused === null,
  };
}

/** Stops the named resident or, with no name, all. With serve down, marks them stopped for the next serve. */
async function stopResidents(
  { socket }: Locations,
  { catalog, store }: Workspace,
  name: string | undefined,
): Promise<HarnessView[]> {
  const isChosen = (harness: { name: string }): boolean => name === undefined || harness.name === name;
  // A one-shot's run can be cancelled even while serve hangs.
  if (name !== undefined && catalog.oneShot(name) && !store.residents.names().includes(name)) return [];

  const served = await askServe<HarnessView[]>(socket, "GET", "/v1/harnesses");
  if (served) {
    const chosen = served.filter((view) => view.mode === "resident" && view.error === null && isChosen(view));
    return Promise.all(chosen.map((view) => tellHarness(socket, view.name, "stop")));
  }
  const residents = catalog.harnesses.filter((harness) => harness.mode === "resident").filter(isChosen);
  const profile = activeProfile(catalog.main.profiles, store.residents.chosenProfile());
  // The workspace's store is only in memory where there is none yet.
  const lasting = residents.length > 0 ? Store.open(store.folder) : store;
  for (const resident of residents)
    lasting.residents.update(resident.name, { wish: wishFor("stop", resident, profile), state: "stopped" });
  return harnessViews(residents, { store: lasting, settings: catalog.settings, now: Date.now() });
}
