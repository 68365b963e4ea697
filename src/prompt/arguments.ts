/** Keeps a value that is put into a command's arguments from being taken for anything but text. */
import { basename } from "node:path";
import { placeholdersInArgv } from "./placeholders.ts";

const SHELLS = new Set(["sh", "ash", "bash", "dash", "fish", "ksh", "zsh"]);

/** The placeholders whose values may be any text at all. */
export const isFreeText = (name: string): boolean => /^(params\.|prompt$|event\.path$)/.test(name);

/** The first placeholder of free text that stands in the script of `sh -c` or its like, where it would run as code. */
export function textInScript(argv: readonly string[]): string | undefined {
  const scripts = argv.flatMap((word, at) => (SHELLS.has(basename(word)) ? (scriptIn(argv.slice(at + 1)) ?? []) : []));
  return scripts.flatMap(placeholdersInArgv).find(({ name }) => isFreeText(name))?.name;
}

function scriptIn(args: string[]): string | undefined {
  const isOption = (word: string, at: number): boolean => /^[-+]/.test(word) || /^[-+]\w*o$/i.test(args[at - 1] ?? "");
  const first = args.findIndex((word, at) => !isOption(word, at));
  return first > 0 && args.slice(0, first).some((word) => /^(-\w*c\w*|--command)$/.test(word))
    ? args[first]
    : undefined;
}
