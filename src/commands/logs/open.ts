import type { Locations } from "../../config/locations.ts";
import type { Run } from "../../model/run.ts";
import { statOf } from "../../platform/files.ts";
import { recordOf } from "../../queue/review.ts";
import { Store } from "../../store/store.ts";
import { UsageError, UserError } from "../../text/errors.ts";
import { recordedName } from "../client/history.ts";
import { refreshReview } from "../client/refresh-review.ts";
import { ResidentLog } from "./resident-log.ts";
import { RunLog } from "./run-log.ts";

export interface LogChoice {
  /** This run instead of the latest. */
  run?: number;
  /** Whether the run's prompt is what is wanted. */
  prompt?: boolean;
}

/** The log that a typed name means: that of one run of a one-shot, or a resident's. A number that names no harness is a run. */
export async function openLog(locations: Locations, name: string, choice: LogChoice): Promise<RunLog | ResidentLog> {
  const store = Store.peek(locations.state);
  const harness = await recordedName(name, store, locations).catch((error) => {
    if (error instanceof UsageError && /^\d+$/.test(name) && choice.run === undefined) return undefined;
    throw error;
  });
  const logOf = async ({ id, review }: Run): Promise<RunLog> => {
    if (review === "waiting") await refreshReview(locations, store, { id });
    return new RunLog(store, recordOf(store, id));
  };
  if (harness === undefined) return logOf(recordOf(store, Number(name)));
  if (!(await isResident(harness, store, locations))) return logOf(chooseRun(store, harness, choice.run));

  if (choice.run !== undefined || choice.prompt)
    throw new UsageError(`"${harness}" is a resident, which has no runs and no prompt`);
  const paths = store.residentLogs(harness);
  if (!statOf(paths.text)) throw new UserError(`"${harness}" has not run yet`);
  return new ResidentLog(paths);
}

/** The config is read only for a name that has both runs and a resident's log, because its harness changed its kind. */
async function isResident(harness: string, store: Store, locations: Locations): Promise<boolean> {
  if (!statOf(store.residentLogs(harness).text)) return store.residents.names().includes(harness);
  if (store.runs.list({ harness, limit: 1 }).length === 0) return true;
  return (await import("../client/workspace.ts")).openWorkspace(locations).catalog.get(harness)?.mode === "resident";
}

/** With no `id`: the run under way, else the last that did something, else whatever there is. */
function chooseRun(store: Store, harness: string, id: number | undefined): Run {
  if (id !== undefined) {
    const run = store.runs.get(id);
    if (run?.harness === harness) return run;
    throw new UserError(`"${harness}" has no run ${id}. \`harness runs\` lists them`);
  }
  const { runs } = store;
  const run =
    [...runs.activeOf(harness), runs.lastRealOf(harness)].find((each) => each?.hasFolder) ??
    runs.withFolder(harness, 1)[0] ??
    runs.list({ harness, limit: 1, withoutBacklog: true })[0];
  if (!run) throw new UserError(`"${harness}" has not run yet`);
  return run;
}
