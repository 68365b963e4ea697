import { abbreviateHome } from "../platform/paths.ts";
import { abridge, oneLine } from "../text/plain.ts";
import { didYouMean } from "../text/suggest.ts";

/** A stretch of a config file. Lines and columns count from 1. */
export interface Place {
  file: string;
  line: number;
  column: number;
  width: number;
  /** The whole source line; null where it may hold a secret. */
  excerpt: string | null;
}

export interface Problem extends Place {
  severity: "error" | "warning";
  harness: string | null;
  message: string;
  remedy: string;
}

/** One table or env file with more mistakes of one kind than this has the rest counted, and not listed. */
export const MAX_LISTED = 20;

/** A `didYouMean` that gives up after `MAX_LISTED` calls, since each is a search through all the names. */
export function limitedSuggestions(): typeof didYouMean {
  let left = MAX_LISTED;
  return (word, candidates) => (left-- > 0 ? didYouMean(word, candidates) : undefined);
}

/** A message may quote the config, where a key or a value can take megabytes. This leaves room for any real path. */
const LONGEST_MESSAGE = 5000;

/** Where problems go as they are found, so that all are reported at once. */
export interface Report {
  error(place: Place, message: string, remedy: string): void;
  warning(place: Place, message: string, remedy: string): void;
}

export function reportTo(problems: Problem[], harness: string | null = null): Report {
  const cut = (text: string): string => abridge(text, LONGEST_MESSAGE);
  const add = (severity: Problem["severity"]) => (place: Place, message: string, remedy: string) => {
    problems.push({ ...place, severity, harness, message: cut(message), remedy: cut(remedy) });
  };
  return { error: add("error"), warning: add("warning") };
}

export const topOf = (file: string): Place => ({ file, line: 1, column: 1, width: 0, excerpt: null });

/** `file:line:column` */
export const addressOf = ({ file, line, column }: Pick<Place, "file" | "line" | "column">): string =>
  `${abbreviateHome(file)}:${line}:${column}`;

export const isError = (problem: Pick<Problem, "severity">): boolean => problem.severity === "error";

/** `file:line:column: error: harness "name": message` */
export function headline({ severity, harness, message, ...place }: Omit<Problem, "excerpt" | "width">): string {
  const subject = harness === null ? "" : `harness "${harness}": `;
  return oneLine(`${addressOf(place)}: ${severity}: ${subject}${message}`);
}
