/** `harness --help` has the verbs of daily use, and `harness help all` has every one. */
import { type CommandUnknownOpts, Help } from "@commander-js/extra-typings";
import { UsageError } from "../../text/errors.ts";
import { didYouMean } from "../../text/suggest.ts";
import type { Program } from "./verb.ts";

export const INTRODUCTION = `Run AI agent CLIs unattended: on a list of tasks, on a schedule, or on events.

  harness add "Fix the flaky test"  in any repository, with no config
  harness serve                     leave this running overnight
  harness tasks                     next morning: what waits for you`;

/** In the order of the help. */
const DAILY_VERBS = "add tasks describe review diff accept reject reply serve digest init run logs doctor".split(" ");

const CLOSING = `
\`harness help VERB\` explains one verb, and \`harness help all\` lists them all.
With no verb, on a terminal, harness opens the dashboard.`;

/** Call this after the verbs are declared, or each verb would copy the program's short help. */
export function declareHelp(program: Program): Program {
  const named = (name: string): CommandUnknownOpts | undefined =>
    program.commands.find((verb) => [verb.name(), ...verb.aliases()].includes(name));
  const short = Object.assign(new Help(), {
    visibleCommands: () => DAILY_VERBS.flatMap((name) => named(name) ?? []),
    groupItems: <Item>(_: Item[], visible: Item[], group: (item: Item) => string) =>
      Map.groupBy(visible, (item) => (group(item) === "Options:" ? "Options:" : "Verbs:")),
    subcommandTerm: (verb: CommandUnknownOpts) => verb.name(),
  });
  program
    .helpCommand(false)
    .command("help")
    .description("show a verb's help, or with `all` every verb")
    .argument("[verb]")
    .action((name) => {
      if (name === undefined) return program.help();
      if (name === "all") return program.configureHelp({}).help();
      const names = program.createHelp().visibleCommands(program);
      const hint =
        didYouMean(
          name,
          names.map((verb) => verb.name()),
        ) ?? "`harness help all` lists them.";
      if (!named(name)) throw new UsageError(`there is no verb "${name}". ${hint}`);
      return named(name)?.help();
    });
  // Only the text is short: suggestions and completions still know every verb.
  const formatHelp = (command: CommandUnknownOpts, { helpWidth }: Help): string =>
    short.formatHelp(command, Object.assign(short, { helpWidth }));
  return program.configureHelp({ formatHelp }).addHelpText("after", CLOSING);
}
