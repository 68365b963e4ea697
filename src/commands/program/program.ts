/** Every verb and flag is declared once, in this folder, for parsing, help and completion. Its code loads only when it runs. */
import { Command } from "@commander-js/extra-typings";
import { writeAll } from "../../platform/terminal.ts";
import { VERSION } from "../../version.ts";
import { declareInstalling } from "./installing.ts";
import { type Dispatch, kitFor, type Program } from "./kit.ts";
import { declareLooking } from "./looking.ts";
import { declareResidents } from "./residents.ts";
import { declareReviewing } from "./reviewing.ts";
import { declareRunning } from "./running.ts";
import { declareSettingUp } from "./setting-up.ts";

const INTRODUCTION = `Run AI agent CLIs unattended, on cron schedules or events, from a harness.toml
and Markdown prompts. For a first night:

  harness init         write a starter config and prompt
  harness run nightly  try it now
  harness serve        leave this running overnight
  harness digest       next morning: what ran, and what it cost
  harness review       the branches that wait for your decision`;

export function declareVerbs(dispatch: Dispatch): Program {
  const program = new Command("harness")
    .description(INTRODUCTION)
    .option("--config <file>", "the config file (or HARNESS_CONFIG)")
    .option("--socket <file>", "serve's control socket (or HARNESS_SOCKET)")
    .option("--json", "print JSON")
    .version(VERSION, "-V, --version", "print the version")
    .helpOption("-h, --help", "show help")
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ writeOut: (text) => writeAll(1, text), writeErr: (text) => writeAll(2, text) })
    .exitOverride()
    .addHelpText("after", "\nWith no command, on a terminal, harness opens the dashboard.");
  const kit = kitFor(program, dispatch);

  program.commandsGroup("Running:");
  declareRunning(kit);
  program.commandsGroup("Reviewing:");
  declareReviewing(kit);
  program.commandsGroup("Looking:");
  declareLooking(kit);
  program.commandsGroup("Residents, profiles and projects:");
  declareResidents(kit);
  program.commandsGroup("Setting up:");
  declareSettingUp(kit);
  declareInstalling(kit);
  program.helpCommand("help [verb]", "show a verb's help");
  return program;
}
