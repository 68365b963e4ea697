/** Checks on an argv that is written as if a shell would read it. */
import { basename } from "node:path";
import type { Place, Report } from "../problem.ts";

const NAME_A_SHELL = 'write the whole command as ["sh", "-c", "…"]';

/** No shell splits an argv, so `["npm test"]` names a program with a space in it. */
export function checkArgv(argv: string[], place: Place, report: Report, forShell = NAME_A_SHELL): void {
  if (/^[^/\s]+\s/.test(argv[0] ?? "")) {
    const remedy = `Give each word an item of its own, as in ["npm", "test"], or ${forShell}.`;
    report.warning(place, "the first item is taken whole as the program's name, spaces included", remedy);
  }
  checkOperators([], argv, place, report, forShell);
}

/** `args` are those of a key that adds to the words in `start`. ssh hands its arguments to a shell on the other machine. */
export function checkOperators(
  start: string[],
  args: string[],
  place: Place,
  report: Report,
  forShell = NAME_A_SHELL,
): void {
  const at = args.findIndex((word) => word === "&&" || word === "||");
  if (at < 0 || [...start, ...args.slice(0, at)].some((word) => basename(word) === "ssh")) return;
  const message = `"${args[at]}" would be passed on as an argument, since no shell reads this list`;
  report.error(place, message, `For a shell to act on it, ${forShell}.`);
}
