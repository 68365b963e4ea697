import type { OneShot } from "../config/model.ts";
import type { Run } from "../model/run.ts";
import * as queue from "../queue/replies.ts";
import { harnessOfRun } from "../queue/replies.ts";
import type { Transaction } from "../queue/transaction.ts";
import { refreshReview } from "./client/refresh-review.ts";
import { openWorkspace } from "./client/workspace.ts";
import { refuseOnErrors } from "./print/problems.ts";
import { runNumber } from "./program/option-values.ts";
import { type Context, FREE_TEXT_OUTPUT, type Kit } from "./program/verb.ts";
import { runInForeground } from "./run/run.ts";

export function declare({ verb, act }: Kit): void {
  verb("reply", "answer a run's agent: it goes on in the same session and branch", '412 "also update the changelog"')
    .argument("<run>", "a run's number", runNumber)
    .argument("<message...>", "what to tell it")
    .configureOutput(FREE_TEXT_OUTPUT)
    .action(act(reply));

  verb("rerun", "run a harness again, here, with an earlier run's input", "412")
    .argument("<run>", "a run's number", runNumber)
    .action(act(rerun));
}

function reply(context: Context, id: number, words: string[]): Promise<number> {
  return runAfter(context, id, (tx, harness) => queue.reply(tx, harness, id, words.join(" ")));
}

function rerun(context: Context, id: number): Promise<number> {
  return runAfter(context, id, (tx, harness) => queue.rerun(tx, harness, id));
}

async function runAfter(
  context: Context,
  id: number,
  fire: (tx: Transaction, harness: OneShot) => Run,
): Promise<number> {
  const { catalog, store } = openWorkspace(context.locations);
  refuseOnErrors(catalog.main.problems);
  const harness = harnessOfRun(store, id, (name) => catalog.oneShot(name));
  await refreshReview(context.locations, store, { harness: harness.name });
  return runInForeground(context, harness, catalog, fire);
}
