import type { OneShot } from "../config/model.ts";
import type { Run } from "../model/run.ts";
import * as queue from "../queue/replies.ts";
import type { Transaction } from "../queue/transaction.ts";
import { prepareToFollow } from "./client/earlier-run.ts";
import { openWorkspace } from "./client/workspace.ts";
import { refuseOnErrors } from "./print/problems.ts";
import type { Context } from "./program/context.ts";
import { runInForeground } from "./run/run.ts";

export function reply(context: Context, id: number, words: string[]): Promise<number> {
  return runAfter(context, id, (tx, harness) => queue.reply(tx, harness, id, words.join(" ")));
}

export function rerun(context: Context, id: number): Promise<number> {
  return runAfter(context, id, (tx, harness) => queue.rerun(tx, harness, id));
}

async function runAfter(
  context: Context,
  id: number,
  fire: (tx: Transaction, harness: OneShot) => Run,
): Promise<number> {
  const workspace = openWorkspace(context.locations);
  refuseOnErrors(workspace.catalog.main.problems);
  return runInForeground(context, await prepareToFollow(context.locations, workspace, id), workspace.catalog, fire);
}
