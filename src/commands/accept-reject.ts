import { UserError } from "../text/errors.ts";
import { plain } from "../text/plain.ts";
import type { DecisionView } from "../view/decision-view.ts";
import { decisionLines } from "../view/wording.ts";
import { acceptRun, rejectRun } from "./client/review.ts";
import { paintMessage, print, printJson, say } from "./print/output.ts";
import { type Context, EXIT } from "./program/context.ts";

export function accept(context: Context, ids: number[], { into }: { into?: string }): Promise<number> {
  return decideEach(context, ids, (id) => acceptRun(context.locations, id, into));
}

export function reject(context: Context, ids: number[]): Promise<number> {
  return decideEach(context, ids, (id) => rejectRun(context.locations, id));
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
