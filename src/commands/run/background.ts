/**
 * A run that outlives the dashboard. Its record is made in the dashboard, so that a refusal is an ordinary error, and is then
 * taken over by a worker process. The store is all that the two share.
 */

import { type ChildProcess, spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { projectOf } from "../../config/chains.ts";
import type { Locations } from "../../config/locations.ts";
import type { OneShot } from "../../config/model.ts";
import type { Run } from "../../model/run.ts";
import { inheritedEnvironment } from "../../platform/executable.ts";
import { ownArgv } from "../../platform/own-program.ts";
import { recordOf, taskOf } from "../../queue/lookup.ts";
import { harnessOfRun } from "../../queue/replies.ts";
import { requestStop } from "../../queue/submit.ts";
import type { Transaction } from "../../queue/transaction.ts";
import { UserError } from "../../text/errors.ts";
import { openWorker } from "../client/engine.ts";
import { followRun } from "../client/follow.ts";
import { openWorkspace } from "../client/workspace.ts";
import { runNumber } from "../program/option-values.ts";
import type { Context, Kit } from "../program/verb.ts";
import { isAllButOver, type Job, orphansInTheWay, runInForeground, submitJob } from "./run-here.ts";

export function declare({ program, act }: Kit): void {
  program
    .command("__work", { hidden: true })
    .argument("<run>", "the record to take over", runNumber)
    .argument("[project]", "the file of its project")
    .action(act(work));
}

function work(context: Context, id: number, projectFile: string | undefined): Promise<number> {
  const { catalog, store } = openWorkspace(context.locations, projectFile);
  const harness = harnessOfRun(store, id, catalog);
  const fire = (tx: Transaction): Run => {
    const run = recordOf(tx.store, id);
    if (run.outcome === "queued") tx.store.tasks.handOver(run.task, tx.owner, "skip");
    return run;
  };
  return runInForeground(context, { harness, definitions: catalog, fire });
}

/** Returns the job's record once a worker has it, or as it was skipped. */
export async function startInBackground(locations: Locations, job: Job): Promise<Run> {
  const { transactor } = await openWorker(locations.state, job.definitions);
  const { store, host } = transactor;
  try {
    for (const orphan of orphansInTheWay(transactor, job.harness).filter((run) => isAllButOver(transactor, run))) {
      spawnWorker(locations, job.harness, orphan);
      await followRun(store, orphan, () => {});
    }
    const run = await submitJob(transactor, job);
    if (run.endedAt !== null) return run;

    const current = (): Run => store.runs.current(run) ?? run;
    const isStillOurs = (): boolean => current().endedAt === null && current().owner === host.owner;
    const worker = spawnWorker(locations, job.harness, run);
    while (isStillOurs() && worker.pid && worker.exitCode === null && worker.signalCode === null) await sleep(20);
    if (!isStillOurs()) return current();
    await transactor.transactSoon((tx) => requestStop(tx, taskOf(store, run), "shutdown"));
    throw new UserError(`no process could be started for run ${run.id}. \`harness rerun ${run.id}\` runs it here`);
  } finally {
    // Not waited for, since a slow receiver of alerts would hold up the dashboard.
    void transactor.idle().finally(() => store.close());
  }
}

function spawnWorker(locations: Locations, harness: OneShot, { id }: Run): ChildProcess {
  const [program = "", ...args] = ownArgv();
  const config = locations.isExplicit ? ["--config", locations.config] : [];
  const project = projectOf(harness.name) === undefined || harness.file === locations.config ? [] : [harness.file];
  const worker = spawn(program, [...args, ...config, "__work", String(id), ...project], {
    detached: true,
    stdio: "ignore",
    env: inheritedEnvironment(),
  });
  // A worker that could not be spawned has no pid, which the caller sees.
  return worker.on("error", () => {});
}
