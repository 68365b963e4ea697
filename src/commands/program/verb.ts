import type { Command } from "@commander-js/extra-typings";
import type { HarnessEdit } from "../../config/edit/harness.ts";
import type { Locations } from "../../config/locations.ts";
import { isTerminal } from "../../platform/terminal.ts";
import { UsageError } from "../../text/errors.ts";

/** The full-screen interface. It calls the verbs' functions, so the verbs are handed it and do not import it. */
interface Screens {
  openDashboard(locations: Locations): Promise<void>;
  /** Resolves with the harness's name if it was saved. */
  openForm(edit: HarnessEdit): Promise<string | undefined>;
}

/** What every verb is given. */
export interface Context {
  locations: Locations;
  json: boolean;
  loadScreens(): Promise<Screens>;
}

export const EXIT = { ok: 0, failure: 1, usage: 2, skipped: 75, timedOut: 124, cancelled: 130 } as const;

/** Whether there is a person at a terminal that a full-screen interface can be drawn on. */
export const hasScreen = (): boolean => isTerminal(1) && isTerminal(0) && process.env.TERM !== "dumb";

/** A refusal with lines to show above its message. The dashboard shows only the message. */
export class DetailedError extends UsageError {
  readonly details: string[];

  constructor(message: string, details: string[]) {
    super(message);
    this.details = details;
  }
}

export interface AllOption {
  all?: boolean;
}

/** For verbs that take `NAME` or `--all`, and not both. Undefined is all. */
export function nameOrAll(name: string | undefined, { all = false }: AllOption): string | undefined {
  if (all === (name !== undefined)) throw new UsageError("give a harness's name, or --all");
  return name;
}

export type Program = Command<[], { config?: string; socket?: string; json?: true }>;

/** What verbs are declared with. An argument called `name` is completed with harnesses, and one called `run` with runs. */
export interface Kit {
  program: Program;
  /** Makes a verb's function, which returns the exit code, into commander's action. */
  act<Args extends unknown[]>(
    run: (context: Context, ...args: Args) => number | Promise<number>,
  ): (...args: Args) => Promise<void>;
  /** Each of `usages` is an example of what follows the verb. */
  verb(name: string, description: string, ...usages: string[]): Command;
  /** A verb that takes `NAME` or `--all`. */
  oneOrAll(name: string, description: string): Command<[string | undefined], { all?: true }>;
}

/** For a verb that takes a person's own words, which may begin with a dash. No option has a space in its name. */
export const FREE_TEXT_OUTPUT = {
  outputError(text: string, write: (text: string) => void): void {
    const isSentence = /^error: unknown option '[^\s=']*(?:'\w+)?\s/.test(text);
    write(isSentence ? `${text}Put -- before text that begins with a dash.\n` : text);
  },
};
