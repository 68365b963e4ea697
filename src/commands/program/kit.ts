import type { Command } from "@commander-js/extra-typings";
import type { Context } from "./context.ts";

/** Runs a verb and keeps its exit code. */
export type Dispatch = (verb: (context: Context) => Promise<number>) => Promise<void>;

export type Program = Command<[], { config?: string; socket?: string; json?: true }>;

export const SHELLS = ["bash", "zsh", "fish"] as const;
export type Shell = (typeof SHELLS)[number];

/** What verbs are declared with. An argument called `name` is completed with harnesses, and one called `run` with runs. */
export interface Kit {
  program: Program;
  dispatch: Dispatch;
  /** Each of `usages` is an example of what follows the verb. */
  verb(name: string, description: string, ...usages: string[]): Command;
  /** A verb that takes `NAME` or `--all`. */
  oneOrAll(name: string, description: string): Command<[string | undefined], { all?: true }>;
}

export const examples = (...lines: string[]): string =>
  `\nExamples:\n${lines.map((line) => `  harness ${line}`).join("\n")}`;

/** For a verb that takes a person's own words, which may begin with a dash. No option has a space in its name. */
export const FREE_TEXT_OUTPUT = {
  outputError(text: string, write: (text: string) => void): void {
    const isSentence = /^error: unknown option '[^\s=']*(?:'\w+)?\s/.test(text);
    write(isSentence ? `${text}Put -- before text that begins with a dash.\n` : text);
  },
};

export function kitFor(program: Program, dispatch: Dispatch): Kit {
  const verb: Kit["verb"] = (name, description, ...usages) =>
    program
      .command(name)
      .description(description)
      .addHelpText("after", examples(...usages.map((usage) => `${name} ${usage}`.trim())));
  return {
    program,
    dispatch,
    verb,
    oneOrAll: (name, description) =>
      verb(name, description, "nightly", "--all").argument("[name]", "a harness").option("--all", "every harness"),
  };
}
