/**
 * How a verb or the dashboard changes what runs: it makes a decision of `queue/` in a store transaction, and a worker in its
 * own process does what follows. The control API does the same with serve's worker, so none of this needs a serve.
 */
import type { RunEvent } from "../../run/assignment.ts";
import { whenUnlocked } from "../../store/faults.ts";
import { Store } from "../../store/store.ts";
import { realHost } from "../../worker/host.ts";
import { type Definitions, Transactor } from "../../worker/transactor.ts";
import { Worker } from "../../worker/worker.ts";

/** Opens a worker for this process, and makes the store if there is none yet. */
export async function openWorker(
  stateFolder: string,
  definitions: Definitions,
  show: (event: RunEvent) => void = () => {},
): Promise<Worker> {
  const store = await whenUnlocked(() => Store.open(stateFolder, { keepsTime: true }));
  return new Worker(new Transactor(store, realHost(stateFolder), definitions, show));
}
