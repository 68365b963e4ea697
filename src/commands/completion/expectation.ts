/** What is known of a verb without loading its file. `npm run outline` writes it to `completions/verbs.json`. */
export interface Outline {
  /** Its name, and then its aliases. */
  names: string[];
  description: string;
  flags: Flag[];
  operands: (Parameter & { isRepeated: boolean })[];
  verbs: Outline[];
}

interface Flag {
  long?: string;
  short?: string;
  description: string;
  value?: Parameter;
}

interface Parameter {
  name: string;
  choices?: string[];
}

export interface Choice {
  value: string;
  description?: string;
}

/** What may stand at the cursor. */
export interface Expectation {
  choices: Choice[];
  /** More choices, which only the config, the store or the file system knows. */
  lookUp?: "harnesses" | "profiles" | "runs" | "waiting runs" | "open tasks" | "files";
  /** The `--flag=` that each choice follows within the word. */
  prefix?: string;
}

/** Reads a command line against the verbs' declarations. `before` is the words between the program and `typed`. */
export function expectationAt(program: Outline, before: string[], typed: string): Expectation {
  const path = [program];
  let command = program;
  let operands = 0;
  let flagsEnded = false;
  let awaiting: Parameter | undefined;
  const flags = (): Flag[] => path.flatMap((each) => each.flags);
  const valueFor = (word?: string): Parameter | undefined =>
    flags().find(({ long, short }) => word !== undefined && [long, short].includes(word))?.value;

  for (const word of before) {
    if (awaiting) awaiting = undefined;
    else if (word === "--") flagsEnded = true;
    else if (word.startsWith("-") && !flagsEnded) awaiting = valueFor(word);
    else {
      const verb = word !== "help" && command.verbs.find(({ names }) => names.includes(word));
      if (verb && operands === 0) {
        command = verb;
        path.push(verb);
      } else if (word !== "help" || command.verbs.length === 0) operands++;
    }
  }

  if (awaiting) return expectationFor(awaiting);
  if (typed.startsWith("-") && !flagsEnded) {
    const [, flag] = /^(--[^=]+)=/.exec(typed) ?? [];
    const value = valueFor(flag);
    if (value) return { ...expectationFor(value), prefix: `${flag}=` };
    return { choices: flags().flatMap(({ long, description }) => (long ? { value: long, description } : [])) };
  }
  const parameter = command.operands[operands] ?? command.operands.findLast((each) => each.isRepeated);
  const values = parameter ? expectationFor(parameter, placeholderFor(command, parameter, typed)) : { choices: [] };
  const verbs = command.verbs.flatMap(({ names, description }) => names.map((value) => ({ value, description })));
  return operands > 0 ? values : { ...values, choices: [...verbs, ...values.choices] };
}

const LOOK_UPS: Record<string, Expectation["lookUp"]> = {
  name: "harnesses",
  profile: "profiles",
  run: "runs",
  "waiting-run": "waiting runs",
  "open-task": "open tasks",
  file: "files",
};

/** These verbs take any run that left a branch, but only the runs that wait for review are offered. */
const REVIEWING = ["diff", "accept"];

function placeholderFor({ names }: Outline, parameter: Parameter, typed: string): string {
  if (parameter.name === "name-or-run") return /^\d+$/.test(typed) ? "run" : "name";
  if (parameter.name === "run" && ["reject", "open"].some((name) => names.includes(name))) return "open-task";
  return names.some((name) => REVIEWING.includes(name)) ? "waiting-run" : parameter.name;
}

function expectationFor({ name, choices }: Parameter, placeholder = name): Expectation {
  return choices ? { choices: choices.map((value) => ({ value })) } : { choices: [], lookUp: LOOK_UPS[placeholder] };
}

/** The value of `--config` among the words, which decides whose names are offered. */
export function configAmong(words: string[]): string | undefined {
  const values = words.map((word, index) =>
    word === "--config" ? words[index + 1] : /^--config=(.*)/.exec(word)?.[1],
  );
  return values.findLast((value) => value !== undefined);
}
