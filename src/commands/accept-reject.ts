import { accept, reject } from "../changes/decide.ts";
import type { Locations } from "../config/locations.ts";
import { UserError } from "../text/errors.ts";
import { plain } from "../text/plain.ts";
import type { DecisionView } from "../view/decision-view.ts";
import { decisionLines } from "../view/wording.ts";
import { withRun } from "./client/history.ts";
import { paintMessage, print, printJson, say } from "./print/output.ts";
import { runNumbers } from "./program/option-values.ts";
import { type Context, EXIT, type Kit } from "./program/verb.ts";

export function declare({ verb, act }: Kit): void {
  verb("accept", "merge a run's branch, and delete it", "42 43", "42 --into release")
    .argument("<run...>", "runs' numbers", runNumbers)
    .option("--into <branch>", "instead of the branch that it started from")
    .action(act((context, ids, { into }) => decideEach(context, ids, (id) => acceptRun(context.locations, id, into))));

  verb("reject", "give up a run's task, and delete its branch if it has one", "42 43", '42 -m "we stay on vite 5"')
    .argument("<run...>", "runs' numbers", runNumbers)
    .option("-m, --message <why>", "the reason, which the harness's later agents are told")
    .action(
      act((context, ids, { message }) => decideEach(context, ids, (id) => rejectRun(context.locations, id, message))),
    );
}

/** One that is refused does not keep the rest from being decided. */
async function decideEach(
  { json }: Context,
  ids: number[],
  decide: (id: number) => Promise<DecisionView>,
): Promise<number> {
  const decisions: DecisionView[] = [];
  for (const id of ids) {
    try {
      const decision = await decide(id);
      decisions.push(decision);
      if (!json) print(decisionLines(decision));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      say(`${paintMessage("red", "harness:")} ${plain(error.message)}`);
    }
  }
  if (json) printJson(decisions);
  return decisions.length === ids.length ? EXIT.ok : EXIT.failure;
}

export function acceptRun(locations: Locations, id: number, into?: string): Promise<DecisionView> {
  return withRun(locations, id, (store) => accept(store, id, into));
}

export function rejectRun(locations: Locations, id: number, why?: string): Promise<DecisionView> {
  return withRun(locations, id, (store) => reject(store, id, why));
}
