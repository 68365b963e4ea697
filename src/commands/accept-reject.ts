import { accept } from "../changes/accept.ts";
import type { Checking } from "../changes/check-merged.ts";
import { reject } from "../changes/reject.ts";
import type { Locations } from "../config/locations.ts";
import type { Store } from "../store/store.ts";
import { UserError } from "../text/errors.ts";
import { oneLine, plain } from "../text/plain.ts";
import type { DecisionView } from "../view/decision-view.ts";
import { decisionLines } from "../view/wording.ts";
import { withRun, withStore } from "./client/history.ts";
import { readCatalog } from "./client/workspace.ts";
import { paintMessage, print, printJson, say } from "./print/output.ts";
import { runNumbers } from "./program/option-values.ts";
import { type Context, EXIT, type Kit } from "./program/verb.ts";
import { projectFileOfRun } from "./reply.ts";

export function declare({ verb, act }: Kit): void {
  verb("accept", "merge a run's branch once that passes its check, and delete it", "42 43", "42 --into release")
    .argument("<run...>", "runs' numbers", runNumbers)
    .option("--into <branch>", "instead of the branch that it started from")
    .option("--no-check", "land it though the merged tree has not passed the harness's check")
    .action(act(acceptAll));

  verb("reject", "give up a run's task, and delete its branch if it has one", "42 43", '42 -m "we stay on vite 5"')
    .argument("<run...>", "runs' numbers", runNumbers)
    .option("-m, --message <why>", "the reason, which the harness's later agents are told")
    .action(act(rejectAll));
}

type Result = DecisionView | UserError;

function acceptAll(
  context: Context,
  ids: number[],
  { into, check }: { into?: string; check: boolean },
): Promise<number> {
  const interrupt = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"])
    process.on(name, () => interrupt.abort(new UserError("it was interrupted, and nothing has changed")));
  return withStore(context.locations, async (store) => {
    const announce: Checking["announce"] = ({ harness }) =>
      say(`Running the check of ${oneLine(harness)} on the merged tree…`);
    const { catalogFor } = checkingIn(context.locations, store);
    const checking = check ? { catalogFor, announce } : null;
    return report(context, await accept(store, ids, { into, checking, catalogFor, signal: interrupt.signal }));
  });
}

async function rejectAll(context: Context, ids: number[], { message }: { message?: string }): Promise<number> {
  const results: Result[] = [];
  for (const id of ids) {
    const result = await rejectRun(context.locations, id, message).catch((error) => {
      if (error instanceof UserError) return error;
      throw error;
    });
    results.push(result);
  }
  return report(context, results);
}

/** Prints every result. A refusal of one run gives exit code 1, though the other runs were decided. */
function report({ json }: Context, results: Result[]): number {
  for (const result of results) {
    if (result instanceof UserError) say(`${paintMessage("red", "harness:")} ${plain(result.message)}`);
    else if (!json) print(decisionLines(result));
  }
  const decisions = results.filter((result) => !(result instanceof UserError));
  if (json) printJson(decisions);
  return decisions.length === results.length ? EXIT.ok : EXIT.failure;
}

const checkingIn = (locations: Locations, store: Store): Checking => ({
  catalogFor: ({ id }) => readCatalog(locations, projectFileOfRun(locations, store, id)),
});

export function acceptRun(locations: Locations, id: number): Promise<DecisionView> {
  return withStore(locations, async (store) => {
    const checking = checkingIn(locations, store);
    const [result] = await accept(store, [id], { ...checking, checking });
    if (result instanceof UserError) throw result;
    return result as DecisionView;
  });
}

export function rejectRun(locations: Locations, id: number, why?: string): Promise<DecisionView> {
  return withRun(locations, id, (store) =>
    reject(store, id, () => readCatalog(locations, projectFileOfRun(locations, store, id)), why),
  );
}
