/** Keys and values as TOML source. */
import type { AST } from "toml-eslint-parser";

export type Scalar = string | number | boolean;
/** What an edit can write. */
export type Literal = Scalar | string[];

/** Literal strings have no escapes, so they cannot hold these. */
const CONTROL = /[^\P{Cc}\t\n]/u;
const SHORT_ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t", '"': '\\"', "\\": "\\\\" };

const escaped = (character: string): string =>
  SHORT_ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

const quoted = (text: string): string => `"${text.replace(/["\\\p{Cc}]/gu, escaped)}"`;

export function spellKey(path: readonly string[]): string {
  return path.map((key) => (/^[\w-]+$/.test(key) ? key : quoted(key))).join(".");
}

/** The value with LF line ends, in the quotes of the value `like` wherever those can hold it. */
export function spellValue(value: Literal, like?: AST.TOMLContentNode): string {
  if (Array.isArray(value)) return `[${value.map(quoted).join(", ")}]`;
  if (typeof value !== "string") return String(value);

  const old = like?.type === "TOMLValue" && like.kind === "string" ? like : undefined;
  const literal = old?.style === "literal" && !CONTROL.test(value);
  if (!old?.multiline && !value.includes("\n")) return literal && !value.includes("'") ? `'${value}'` : quoted(value);

  // TOML drops a newline that directly follows the opening quotes.
  const opening = value.includes("\n") || like?.loc.start.line !== like?.loc.end.line ? "\n" : "";
  if (literal && !/'''|'$/.test(value)) return `'''${opening}${value}'''`;
  return `"""${opening}${value.replace(/\\|"(?=""|$)|[^\P{Cc}\t\n]/gu, escaped)}"""`;
}
