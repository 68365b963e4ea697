// biome-ignore-start lint/suspicious/noControlCharactersInRegex: control characters are what these find
const SEQUENCES = /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b[ -/]*[0-~]/g;
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: as above

/** Text that is safe to show on a terminal: no escape sequences, and of the control characters only tab and newline. */
export function plain(text: string): string {
  return text.replace(SEQUENCES, "").replace(CONTROLS, "");
}

export function oneLine(text: string): string {
  return plain(text).replace(/\s+/g, " ").trim();
}

/** At most about `limit` characters. The middle goes, since both an answer's opening and its conclusion matter. */
export function abridge(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const half = Math.floor((limit - 5) / 2);
  return `${text.slice(0, half)} […] ${text.slice(-half)}`.toWellFormed();
}

/** One word for `sh`, which takes every character of it literally. */
export const shellQuote = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

/** An argv as one would type it in a shell. For display only. */
export function shellWords(argv: readonly string[]): string {
  return argv.map((word) => (/^[\w@%+=:,./{}~-]+$/.test(word) ? word : shellQuote(word))).join(" ");
}
