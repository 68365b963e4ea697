import type { Argument, CommandUnknownOpts as Command, Option } from "@commander-js/extra-typings";

export interface Choice {
  value: string;
  description?: string;
}

/** What may stand at the cursor. */
export interface Expectation {
  choices: Choice[];
  /** More choices, which only the config, the store or the file system knows. */
  lookUp?: "harnesses" | "profiles" | "runs" | "waiting runs" | "files";
  /** The `--flag=` that each choice follows within the word. */
  prefix?: string;
}

/** Reads a command line against the verbs' declarations. `before` is the words between the program and `typed`. */
export function expectationAt(program: Command, before: string[], typed: string): Expectation {
  const path = [program];
  let command = program;
  let operands = 0;
  let flagsEnded = false;
  let awaiting: Option | undefined;
  const options = (): Option[] => path.flatMap((each) => each.createHelp().visibleOptions(each));
  const optionFor = (flag: string): Option | undefined =>
    options().find((option) => option.long === flag || option.short === flag);

  for (const word of before) {
    if (awaiting) awaiting = undefined;
    else if (word === "--") flagsEnded = true;
    else if (word.startsWith("-") && !flagsEnded) awaiting = optionFor(word)?.required ? optionFor(word) : undefined;
    else {
      const verb = command.commands.find((each) => each.name() === word || each.aliases().includes(word));
      if (verb && operands === 0) {
        command = verb;
        path.push(verb);
      } else if (word !== "help" || command.commands.length === 0) operands++;
    }
  }

  if (awaiting) return valuesOfOption(awaiting);
  if (typed.startsWith("-") && !flagsEnded) {
    const [, flag] = /^(--[^=]+)=/.exec(typed) ?? [];
    const option = flag === undefined ? undefined : optionFor(flag);
    if (option?.required) return { ...valuesOfOption(option), prefix: `${flag}=` };
    return { choices: options().flatMap(({ long, description }) => (long ? { value: long, description } : [])) };
  }
  const parameters = command.registeredArguments;
  const parameter = parameters[operands] ?? parameters.findLast((each) => each.variadic);
  const values = parameter ? valuesOf(parameter, placeholderOf(command, parameter, typed)) : { choices: [] };
  return operands > 0 ? values : { ...values, choices: [...verbsOf(command), ...values.choices] };
}

function verbsOf(command: Command): Choice[] {
  const verbs = command.createHelp().visibleCommands(command);
  return verbs.flatMap((verb) =>
    [verb.name(), ...verb.aliases()].map((value) => ({ value, description: verb.description() })),
  );
}

const valuesOfOption = (option: Option): Expectation => valuesOf(option, /<(\w+)/.exec(option.flags)?.[1] ?? "");

const LOOK_UPS: Record<string, Expectation["lookUp"]> = {
  name: "harnesses",
  profile: "profiles",
  run: "runs",
  "waiting-run": "waiting runs",
  file: "files",
};

/** These take any run that left a branch, but it is nearly always one that waits. */
const REVIEWING = ["diff", "accept", "reject"];

function placeholderOf(verb: Command, parameter: Argument, typed: string): string {
  if (parameter.name() === "name-or-run") return /^\d+$/.test(typed) ? "run" : "name";
  return REVIEWING.includes(verb.name()) ? "waiting-run" : parameter.name();
}

function valuesOf({ argChoices }: Argument | Option, placeholder: string): Expectation {
  return argChoices
    ? { choices: argChoices.map((value) => ({ value })) }
    : { choices: [], lookUp: LOOK_UPS[placeholder] };
}

/** The value of `--config` among the words, which decides whose names are offered. */
export function configAmong(words: string[]): string | undefined {
  const values = words.map((word, index) =>
    word === "--config" ? words[index + 1] : /^--config=(.*)/.exec(word)?.[1],
  );
  return values.findLast((value) => value !== undefined);
}
