import { dirname } from "node:path";
import { refresh } from "../changes/refresh.ts";
import { projectOf } from "../config/chains.ts";
import { currentProjectFile, findProjectFile, type Locations } from "../config/locations.ts";
import { harnessOfRun, publish, queueReply, reply, rerun } from "../queue/replies.ts";
import { readPlan } from "../run/plan.ts";
import type { Store } from "../store/store.ts";
import { runView } from "../view/run-view.ts";
import { openWorker } from "./client/engine.ts";
import { withStore } from "./client/history.ts";
import { enclosingRun } from "./client/order.ts";
import { survey } from "./client/survey.ts";
import { readCatalog } from "./client/workspace.ts";
import { print, printJson } from "./print/output.ts";
import { refuseOnErrors, sayCaveats } from "./print/problems.ts";
import { runNumber } from "./program/option-values.ts";
import { type Context, EXIT, FREE_TEXT_OUTPUT, type Kit } from "./program/verb.ts";
import { type Job, runInForeground, submitJob } from "./run/run-here.ts";

export function declare({ verb, act }: Kit): void {
  verb("reply", "answer a run's agent: it goes on in the same session and branch", '412 "also update the changelog"')
    .argument("<run>", "a run's number", runNumber)
    .argument("<message...>", "what to tell it")
    .option("--queue", "leave it for serve, also while the task is running or queued")
    .configureOutput(FREE_TEXT_OUTPUT)
    .action(
      act(async (context, id, words, { queue }) =>
        queue
          ? leaveForServe(context, id, words.join(" "))
          : runInForeground(context, await replyJob(context.locations, id, words.join(" "))),
      ),
    );

  verb("rerun", "run a harness again, here, with an earlier run's input", "412")
    .argument("<run>", "a run's number", runNumber)
    .action(act(async (context, id) => runInForeground(context, await rerunJob(context.locations, id))));

  verb("publish", "publish work that a flag or a failure kept back, with no agent", "412")
    .argument("<run>", "a run's number", runNumber)
    .action(act(async (context, id) => runInForeground(context, await jobAfter(context.locations, id, publish))));
}

async function leaveForServe({ locations, json }: Context, id: number, text: string): Promise<number> {
  const job = await jobAfter(locations, id, (tx, harness) => queueReply(tx, harness, id, { from: "user", text }));
  const { transactor } = await openWorker(locations.state, job.definitions);
  const run = await submitJob(transactor, job).finally(() => transactor.store.close());
  if (json) printJson(runView(run));
  else if (run.outcome === "running") print(`The agent gets the message once run ${run.id} has ended.`);
  else print(`The message is queued with run ${run.id}.`);
  sayCaveats(await survey(locations));
  return EXIT.ok;
}

export function replyJob(locations: Locations, id: number, message: string): Promise<Job> {
  return jobAfter(locations, id, (tx, harness, _id, asking) => reply(tx, harness, id, message, asking));
}

export const rerunJob = (locations: Locations, id: number): Promise<Job> => jobAfter(locations, id, rerun);

function jobAfter(locations: Locations, id: number, fire: typeof rerun): Promise<Job> {
  return withStore(locations, async (store) => {
    const catalog = readCatalog(locations, projectFileOfRun(locations, store, id));
    refuseOnErrors(catalog.main.problems);
    const harness = harnessOfRun(store, id, catalog);
    await refresh(store, { harness: harness.name });
    return {
      harness,
      definitions: catalog,
      fire: (tx) => fire(tx, harness, id, { parent: enclosingRun(), whenBlocked: "skip" }),
    };
  });
}

/** A project need not be up to have runs, so its file is looked for where the run's plan says that it was. */
export function projectFileOfRun(locations: Locations, store: Store, id: number): string | undefined {
  const run = store.runs.get(id);
  if (!run || projectOf(run.harness) === undefined) return undefined;
  const file = readPlan(store.runFolder(id))?.harness.file;
  if (file && findProjectFile(dirname(file), locations) === file) return file;
  // The project has moved, or the plan has gone with the run's folder.
  return currentProjectFile(locations) ?? (run.repository ? findProjectFile(run.repository, locations) : undefined);
}
