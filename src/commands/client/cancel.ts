import type { Run } from "../../model/run.ts";
import { cancel, cancelBacklog, cancelOne } from "../../queue/commands.ts";
import type { Transaction } from "../../queue/transaction.ts";
import type { RunEvent } from "../../run/assignment.ts";
import { UserError } from "../../text/errors.ts";
import { realHost } from "../../worker/host.ts";
import { Transactor } from "../../worker/transactor.ts";
import { Worker } from "../../worker/worker.ts";
import type { Workspace } from "./workspace.ts";

export interface CancelOptions {
  /** Also the events that wait, and the runs that are set for later. */
  queued?: boolean;
  show?(event: RunEvent): void;
}

/** Cancels a harness's runs, or with no name all runs, and returns their records once they have ended. It needs no serve. */
export async function cancelRuns(
  { store, catalog }: Workspace,
  name: string | undefined,
  { queued = false, show = () => {} }: CancelOptions = {},
): Promise<Run[]> {
  const isChosen = (harness: string): boolean => name === undefined || harness === name;
  const names = [...store.runs.active().map((run) => run.harness), ...(queued ? store.backlog.harnesses() : [])];
  if (!names.some(isChosen)) return [];
  return carryOut(new Transactor(store, realHost(store.folder), catalog, show), (tx) => [
    ...cancel(tx, (run) => isChosen(run.harness)),
    ...(queued ? cancelBacklog(tx, isChosen) : []),
  ]);
}

/** Cancels one record of the harness, which may be a waiting event, and returns it once it has ended. */
export async function cancelRun(
  { store, catalog }: Workspace,
  name: string | undefined,
  id: number,
  show: (event: RunEvent) => void = () => {},
): Promise<Run[]> {
  if (store.runs.get(id)?.harness !== name)
    throw new UserError(`"${name}" has no run ${id}. \`harness runs\` lists them`);
  return carryOut(new Transactor(store, realHost(store.folder), catalog, show), (tx) => cancelOne(tx, id));
}

async function carryOut(transactor: Transactor, ask: (tx: Transaction) => Run[]): Promise<Run[]> {
  const ended = await new Worker(transactor).untilStopped(transactor.transact(ask));
  await transactor.idle();
  return ended;
}

/** What `stop` has left that will start the harness again, or with no name any harness. */
export function leftAfterStop(
  { store, catalog }: Workspace,
  name: string | undefined,
): { queued: number; isArmed: boolean } {
  const { backlog, standings } = store;
  const names = name === undefined ? backlog.harnesses() : [name];
  const later = backlog.later().filter((run) => names.includes(run.harness));
  return {
    queued: names.reduce((sum, each) => sum + backlog.countOf(each), later.length),
    isArmed: name !== undefined && !!catalog.oneShot(name)?.schedule && standings.get(name).paused === null,
  };
}
