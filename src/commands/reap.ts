import { endSession } from "../platform/session.ts";
import { wholeNumber } from "./program/option-values.ts";
import type { Kit } from "./program/verb.ts";

/** What a resident's guard runs when serve has been killed. */
export function declare({ program }: Kit): void {
  program
    .command("reap", { hidden: true })
    .argument("<pid>", "the session's leader", wholeNumber(2))
    .argument("<started>", "its start time")
    .argument("<tag>", "the tag of its descendants")
    .action((pid, started, tag) => endSession({ leader: { pid, started }, tag }));
}
