import { Argument } from "@commander-js/extra-typings";
import zsh from "../../../completions/_harness" with { type: "text" };
import bash from "../../../completions/harness.bash" with { type: "text" };
import fish from "../../../completions/harness.fish" with { type: "text" };
import outline from "../../../completions/verbs.json" with { type: "json" };
import { locate } from "../../config/locations.ts";
import { inputOf } from "../../model/input.ts";
import { oneLine } from "../../text/plain.ts";
import { print } from "../print/output.ts";
import { EXIT, type Kit } from "../program/verb.ts";
import { type Choice, configAmong, type Expectation, expectationAt } from "./expectation.ts";
import { knownNames, knownRuns } from "./known-names.ts";
import { quoted, readLine } from "./typed-line.ts";

const SHELLS = ["bash", "zsh", "fish"] as const;
type Shell = (typeof SHELLS)[number];

export function declare({ program, verb, act }: Kit): void {
  verb("completions", "print the Tab completion script for a shell", "fish > ~/.config/fish/completions/harness.fish")
    .addArgument(new Argument("<shell>", "which one").choices(SHELLS))
    .action(act((_, shell) => completions(shell)));

  program
    .command("__complete", { hidden: true })
    .addArgument(new Argument("<shell>").choices(SHELLS))
    .argument("[request...]")
    .action(act((_, shell, request) => complete(shell, request)));
}

/** The scripts know no verb or flag: at each Tab they ask `harness __complete`. */
function completions(shell: Shell): number {
  print({ bash, zsh, fish }[shell].trimEnd());
  return EXIT.ok;
}

/** The reply that has the shell complete a path itself. No harness's name starts with a slash. */
const FILES = "/files";

/** Answers a script of `completions/`, a choice to a line. */
async function complete(shell: Shell, request: string[]): Promise<number> {
  print(await (shell === "bash" ? forBash(request) : described(request)));
  return EXIT.ok;
}

/** zsh and fish send their words, then match and quote for themselves, and show what follows a tab as help. */
async function described(words: string[]): Promise<string[]> {
  const choices = await choicesAfter(words);
  return choices?.map(({ value, description }) => (description ? `${value}\t${description}` : value)) ?? [FILES];
}

/** bash sends the line up to the cursor and the end of it that a reply replaces: less than a word, after `=` or `:`. */
async function forBash([line = "", replaced = ""]: string[]): Promise<string[]> {
  const { words } = readLine(line);
  const kept = readLine(line.slice(0, line.length - replaced.length));
  const replies = (await choicesAfter(words.slice(1)))
    ?.filter(({ value }) => value.startsWith(words.at(-1) ?? ""))
    .map(({ value }) => quoted(value.slice(kept.words.at(-1)?.length), kept.quote));
  // Readline closes the open quote, unless the reply already ends in that character.
  const closed = (reply: string): string => (kept.quote && reply.endsWith(kept.quote) ? reply + kept.quote : reply);
  return replies?.map(closed) ?? [FILES];
}

/** Undefined where a path is expected. */
async function choicesAfter(words: string[]): Promise<Choice[] | undefined> {
  const before = words.slice(0, -1);
  const { choices, lookUp, prefix = "" } = expectationAt(outline, before, words.at(-1) ?? "");
  if (lookUp === "files") return undefined;
  const all = [...choices, ...(lookUp ? await lookedUp(lookUp, before) : [])];
  return [...new Map(all.map((choice) => [choice.value, { ...choice, value: prefix + choice.value }])).values()];
}

async function lookedUp(
  kind: Exclude<Expectation["lookUp"], "files" | undefined>,
  before: string[],
): Promise<Choice[]> {
  const locations = locate({ config: configAmong(before) });
  if (kind === "harnesses" || kind === "profiles")
    return (await knownNames(locations))[kind].map((value) => ({ value }));
  return knownRuns(locations, kind)
    .map(({ id, harness, outcome, diffstat, answer, input }) => ({
      value: String(id),
      description: oneLine(`${harness}: ${outcome}, ${inputOf({ input }).title ?? diffstat ?? answer ?? ""}`)
        .replace(/,$/, "")
        .slice(0, 80)
        .toWellFormed(),
    }))
    .filter(({ value }) => !before.includes(value));
}
