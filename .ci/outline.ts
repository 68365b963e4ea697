/** Writes the outline of the verbs, from which Tab completion answers without loading any of them. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { CommandUnknownOpts } from "@commander-js/extra-typings";
import type { Outline } from "../src/commands/completion/expectation.ts";
import { wholeProgram } from "../src/commands/program/program.ts";

export const OUTLINE_FILE = join(import.meta.dirname, "../completions/verbs.json");

function outlineOf(command: CommandUnknownOpts): Outline {
  const help = command.createHelp();
  return {
    names: [command.name(), ...command.aliases()],
    description: command.description(),
    flags: help.visibleOptions(command).map(({ long, short, description, required, flags, argChoices }) => ({
      long,
      short,
      description,
      value: required ? { name: /<(\w+)/.exec(flags)?.[1] ?? "", choices: argChoices } : undefined,
    })),
    operands: command.registeredArguments.map((each) => ({
      name: each.name(),
      choices: each.argChoices,
      isRepeated: each.variadic,
    })),
    verbs: help.visibleCommands(command).map(outlineOf),
  };
}

/** A line for each verb, so that changes to different verbs merge. */
export async function outlineText(): Promise<string> {
  return `${JSON.stringify(outlineOf(await wholeProgram()))
    .replaceAll('{"names":', '\n{"names":')
    .trimStart()}\n`;
}

if (import.meta.main) writeFileSync(OUTLINE_FILE, await outlineText());
