/** The pages that are only there to be read. */
import { headline } from "../config/problem.ts";
import { abbreviateHome } from "../platform/paths.ts";
import type { ProblemView } from "../serve/protocol.ts";
import { oneLine } from "../text/plain.ts";
import { OUTCOME_LOOKS } from "../view/wording.ts";
import { paint, wrap } from "./layout.ts";

type Pair = [key: string, meaning: string];

export const pairs = (list: Pair[]): string[] =>
  list.map(([key, meaning]) => ` ${paint("cyan", key.padEnd(8))}${meaning}`);

export function helpText(commands: { keys: string[]; help: string }[]): string[] {
  const marks = (["success", "failed", "cancelled", "skipped", "missed", "running", "queued"] as const).map(
    (outcome) => `${paint(OUTCOME_LOOKS[outcome].tone, OUTCOME_LOOKS[outcome].mark)} ${outcome}`,
  );
  return [
    ...pairs([
      ["↑↓ j k", "Move; PgUp and PgDn by the page, g and G to either end"],
      ...commands.map(({ keys: [key = ""], help }): Pair => [key, help]),
    ]),
    "",
    " RECENT shows the last runs, the newest on the right:",
    ` ${marks.join("  ")}`,
  ];
}

export function problemsText(problems: ProblemView[], width: number): string[] {
  if (problems.length === 0) return ["The config has no errors."];
  const texts = problems.map((problem) => `${paint("red", headline(problem))}\n${oneLine(problem.remedy)}\n`);
  return [...texts, paint("dim", "In the list, E opens the file in your editor.")].flatMap((text) => wrap(text, width));
}

export function welcomeText(config: string, width: number): string[] {
  return [
    "",
    ...wrap(`There are no harnesses in ${oneLine(abbreviateHome(config))} yet.`, width),
    ...wrap("A harness is an agent, a prompt and, if you like, a schedule.", width),
    "",
    ...pairs([
      ["n", "Create one in a form"],
      ["E", "Write the config in your editor"],
      ["+", "Add a task in a repository, with no config"],
    ]),
    "",
    ...wrap("Then r runs it now, and `harness serve` keeps its schedule.", width),
  ];
}
