/** Warnings about an argv that is written as if a shell would read it. */
import { basename } from "node:path";
import type { Place, Report } from "../problem.ts";

const OPERATOR = /^(&&?|\|[|&]?|;|[12&]?>>?|<|<<<?|[12]?>&[12-]|[12&]?>>?\/dev\/null)$/;
/** As in `cut -d "|"` and `tr ";" ","`. */
const BEFORE_SEPARATOR = /^(-[dFst]|--[\w-]*(delimiter|separator)|tr)$/;

/** No shell splits an argv, so `["npm test"]` names a program with a space in it. */
export function checkArgv(argv: string[], place: Place, report: Report): void {
  if (/^[^/\s]+\s/.test(argv[0] ?? "")) {
    const remedy = 'Give each word an item of its own, as in ["npm", "test"], or use ["sh", "-c", "…"].';
    report.warning(place, "the first item is taken whole as the program's name, spaces included", remedy);
  }
  checkOperators([], argv, place, report);
}

/** `args` are those of a key that adds to the words in `start`. */
export function checkOperators(start: string[], args: string[], place: Place, report: Report): void {
  const operator = args.find((word, at) => OPERATOR.test(word) && !isMeant(word, [...start, ...args.slice(0, at)]));
  if (!operator) return;
  const message = `"${operator}" is passed on as an argument, since no shell reads this list`;
  report.warning(place, message, 'If a shell should act on it, write the whole command as ["sh", "-c", "…"].');
}

/** Whether the words before an operator show that the program itself reads it. ssh hands it to the remote shell, and grep looks for it. */
function isMeant(operator: string, before: string[]): boolean {
  const follows = (...programs: string[]): boolean => before.some((word) => programs.includes(basename(word)));
  if (follows("ssh") || (operator === ";" && follows("find", "fd", "tmux"))) return true;
  if (/^(e?grep|fgrep|rg)$/.test(basename(before.findLast((word) => !word.startsWith("-")) ?? ""))) return true;
  return /^[|;&]$/.test(operator) && BEFORE_SEPARATOR.test(before.at(-1) ?? "");
}
