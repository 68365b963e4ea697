import { FREE_TEXT_OUTPUT, type Kit } from "./kit.ts";
import { runNumber, runNumbers } from "./option-values.ts";

export function declareReviewing({ verb, dispatch }: Kit): void {
  verb("review", "the branches that wait for you, oldest first", "", "deps")
    .argument("[name]", "a harness")
    .action((name) => dispatch(async (context) => (await import("../review.ts")).review(context, name)));

  verb("diff", "what a run changed", "42", "42 --stat")
    .argument("<run>", "a run's number", runNumber)
    .option("--stat", "only a line for each file")
    .action((id, options) => dispatch(async (context) => (await import("../diff.ts")).diff(context, id, options)));

  verb("accept", "merge a run's branch, and delete it", "42 43", "42 --into release")
    .argument("<run...>", "runs' numbers", runNumbers)
    .option("--into <branch>", "instead of the branch that it started from")
    .action((ids, options) =>
      dispatch(async (context) => (await import("../accept-reject.ts")).accept(context, ids, options)),
    );

  verb("reject", "delete a run's branch", "42 43")
    .argument("<run...>", "runs' numbers", runNumbers)
    .action((ids) => dispatch(async (context) => (await import("../accept-reject.ts")).reject(context, ids)));

  verb("reply", "answer a run's agent: it goes on in the same session and branch", '412 "also update the changelog"')
    .argument("<run>", "a run's number", runNumber)
    .argument("<message...>", "what to tell it")
    .configureOutput(FREE_TEXT_OUTPUT)
    .action((id, words) => dispatch(async (context) => (await import("../reply.ts")).reply(context, id, words)));

  verb("rerun", "run a harness again, here, with an earlier run's input", "412")
    .argument("<run>", "a run's number", runNumber)
    .action((id) => dispatch(async (context) => (await import("../reply.ts")).rerun(context, id)));
}
