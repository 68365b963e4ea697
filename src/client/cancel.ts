import { cancel } from "../queue/commands.ts";
import type { RunEvent } from "../run/assignment.ts";
import { realHost } from "../serve/host.ts";
import { Supervisor } from "../serve/supervisor.ts";
import { Transactor } from "../serve/transactor.ts";
import type { Run } from "../store/run.ts";
import type { Workspace } from "./workspace.ts";

/** Cancels a harness's runs, or with no name all runs, and returns their records once they have ended. It needs no serve. */
export async function cancelRuns(
  { store, catalog }: Workspace,
  name: string | undefined,
  show: (event: RunEvent) => void = () => {},
): Promise<Run[]> {
  const isChosen = (run: Run): boolean => name === undefined || run.harness === name;
  if (!store.runs.active().some(isChosen)) return [];
  const transactor = new Transactor(store, realHost(store.folder), catalog, show);
  const ended = await new Supervisor(transactor).untilStopped(transactor.transact((tx) => cancel(tx, isChosen)));
  await transactor.idle();
  return ended;
}
