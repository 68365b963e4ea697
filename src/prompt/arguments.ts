/** Keeps a value that is put into a command's arguments from being taken for anything but text. */
import { basename } from "node:path";
import { UserError } from "../text/errors.ts";
import { placeholdersInArgv } from "./placeholders.ts";

const SHELLS = new Set(["sh", "ash", "bash", "dash", "fish", "ksh", "zsh"]);
/** The options of a shell whose value is the next word. */
const TAKES_VALUE = /^([-+]\w*o|--rcfile|--init-file)$/i;

/** The placeholders whose values may be any text at all. */
const isFreeText = (name: string): boolean => /^(params\.|prompt$|event\.path$)/.test(name);

/** The first placeholder of free text that stands in the script of `sh -c` or its like, where it would run as code. */
export function textInScript(argv: readonly string[]): string | undefined {
  return scriptsIn(argv)
    .flatMap(placeholdersInArgv)
    .find(({ name }) => isFreeText(name))?.name;
}

/** A shell may stand anywhere, as after `env` or `docker run`. */
export const scriptsIn = (argv: readonly string[]): string[] =>
  argv.flatMap((word, at) => (SHELLS.has(basename(word)) ? (scriptIn(argv.slice(at + 1)) ?? []) : []));

function scriptIn(args: string[]): string | undefined {
  const isOption = (word: string, at: number): boolean => /^[-+]/.test(word) || TAKES_VALUE.test(args[at - 1] ?? "");
  const first = args.findIndex((word, at) => !isOption(word, at));
  const options = first < 0 ? args : args.slice(0, first);
  if (options.some((word) => /^(-\w*c\w*|--command)$/.test(word))) return args[first];
  return options.find((word) => word.startsWith("--command="));
}

/**
 * Throws `UserError` for an argument that begins with a dash where its template does not, unless it follows `--`.
 * `authored` are the values that the user wrote in the config, which may well be meant as options.
 */
export function refuseNewOptions(template: readonly string[], argv: readonly string[], authored: string[]): void {
  for (const [at, element] of template.entries()) {
    if (element === "--") return;
    const word = argv[at] ?? "";
    if (!word.startsWith("-") || element.startsWith("-") || authored.includes(word)) continue;
    // What follows a shell's script is the script's own business.
    if (scriptsIn(template.slice(0, at)).length > 0) return;
    throw new UserError(
      `${element} begins with a dash in this run, so it would be taken for an option. Put "--" before it, or join it to its option, as in "--title=${element}"`,
    );
  }
}
