import { Option } from "@commander-js/extra-typings";
import { OUTCOMES } from "../../model/run.ts";
import type { Kit } from "./kit.ts";
import { since, time, wholeNumber } from "./option-values.ts";

export function declareLooking({ verb, dispatch }: Kit): void {
  verb("digest", "the last 24 hours: what needs attention, answers, spend", "", "--since 3d")
    .option("--since <when>", "a duration ago, or a time", since)
    .action((options) => dispatch(async (context) => (await import("../digest.ts")).digest(context, options)));

  verb("list", "each harness's state, schedule and last outcome", "", "--json")
    .aliases(["ls", "ps"])
    .action(() => dispatch(async (context) => (await import("../list.ts")).list(context)));

  verb("describe", "one harness in full", "nightly")
    .argument("<name>", "a harness")
    .action((name) => dispatch(async (context) => (await import("../describe.ts")).describe(context, name)));

  verb("runs", "the history, newest first", "nightly", "--outcome failed --since 7d")
    .argument("[name]", "a harness")
    .option("--since <when>", "a duration ago, or a time", since)
    .addOption(new Option("--outcome <outcome>", "only these").choices(OUTCOMES))
    .option("--limit <count>", "how many", wholeNumber(1), 20)
    .action((name, options) => dispatch(async (context) => (await import("../runs.ts")).runs(context, name, options)));

  verb("logs", "what a run did, or a resident printed", "nightly --follow", "42 --prompt")
    .argument("<name-or-run>", "a harness, or a run's number")
    .option("--run <run>", "this run instead of the latest that was not skipped", wholeNumber(1))
    .option("-f, --follow", "go on until the run ends")
    .option("-n, --lines <count>", "only the last lines", wholeNumber(0))
    .option("--raw", "the output as the program wrote it")
    .addOption(new Option("--prompt", "the prompt that was sent").conflicts(["raw", "follow", "lines"]))
    .action((name, options) =>
      dispatch(async (context) => (await import("../logs/logs.ts")).logs(context, name, options)),
    );

  verb("spend", "what the runs have cost, and what came of it", "", "--since 7d --by model")
    .option("--since <when>", "a duration ago, or a time; 30 days when left out", since)
    .addOption(
      new Option("--by <key>", "what to add up by")
        .choices(["harness", "agent", "model", "day"] as const)
        .default("harness" as const),
    )
    .action((options) => dispatch(async (context) => (await import("../spend.ts")).spend(context, options)));

  verb("triggers", "the sources of events, their state and their last event", "", "--json").action(() =>
    dispatch(async (context) => (await import("../triggers.ts")).triggers(context)),
  );

  verb("next", "preview when schedules fire", "nightly -n 10", '--schedule "0 9 * * 1-5"')
    .argument("[name]", "a harness")
    .option("--schedule <expression>", "try an expression instead")
    .option("--from <time>", "start from this time instead of now", time)
    .option("-n, --count <count>", "how many", wholeNumber(1, 100_000), 5)
    .action((name, options) => dispatch(async (context) => (await import("../next.ts")).next(context, name, options)));
}
