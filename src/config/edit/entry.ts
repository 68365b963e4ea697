/** Config values as the text that a person types into a form, by each key's declaration. */
import { UsageError } from "../../text/errors.ts";
import { shellWords } from "../../text/plain.ts";
import type { Value } from "../document.ts";
import type { Key } from "../fields.ts";
import { scriptOrArgv } from "../value-types.ts";
import type { Literal } from "./spelling.ts";

/** Tables are left to an editor, and a secret is never shown. */
export const isTypable = ({ secret, type }: Key): boolean => !secret && !typesOf(type.schema).includes("object");

const isList = ({ type: { schema } }: Key): boolean => schema.type === "array" || "anyOf" in schema;

/** How an entry is read, where that is not plain. `old` is the value that is written now. */
export function hintFor(key: Key, old: Value | undefined): string | undefined {
  const words = "Spaces separate words; quotes keep them together";
  if (key.type !== scriptOrArgv) return isList(key) ? words : undefined;
  return typeof old === "string" ? "sh runs it as it is typed" : `${words}. With && or | it is for sh`;
}

/** Whether a shell's operator stands as a word of its own, outside quotes. A list's items are never shown that way. */
const hasOperator = (entry: string): boolean =>
  entry.match(WORD)?.some((word) => /^(&&|\|\|?|;|<|>>?)$/.test(word)) ?? false;

/** Undefined for a key that takes free text. */
export function choicesOf({ type: { schema, read } }: Key): string[] | undefined {
  if (schema.type === "boolean") return ["true", "false"];
  // A second name for a choice is not offered beside it.
  return (schema.enum as string[] | undefined)?.filter((choice) => read(choice, "") === choice);
}

const typesOf = (schema: Record<string, unknown>): unknown[] => [schema.type].flat();

export function valueAsEntry(key: Key, value: Value | undefined): string {
  if (value === undefined) return "";
  if (value instanceof Map) return "{…}";
  if (Array.isArray(value))
    return shellWords(value.map((item) => (item.value instanceof Map ? "{…}" : `${item.value}`)));
  return isList(key) ? shellWords([`${value}`]) : `${value}`;
}

/**
 * What an entry stands for; undefined, which leaves the key out, for an empty one. Where a key takes two types, it keeps
 * that of the `old` value. Throws a `UsageError` that completes a sentence about the key.
 */
export function parseEntry(key: Key, entry: string, old: Value | undefined): Literal | undefined {
  const trimmed = entry.trim();
  if (trimmed === "") return undefined;
  const types = typesOf(key.type.schema);
  if (key.type === scriptOrArgv) return typeof old === "string" || hasOperator(entry) ? entry : splitWords(entry);
  if (isList(key)) {
    const words = splitWords(entry);
    return words.length === 1 && !types.includes("array") && !Array.isArray(old) ? words[0] : words;
  }
  if (types.includes("boolean")) return trimmed === "true";
  if (!types.includes("integer") && !types.includes("number")) return entry;

  const takesText = types.includes("string");
  const isNumber = /^(\d{1,15}|\d{0,15}\.\d+)$/.test(trimmed) && !(takesText && typeof old === "string");
  if (!isNumber && !takesText) throw new UsageError(`must be ${key.type.expected}`);
  return isNumber ? Number(trimmed) : trimmed;
}

const PIECE = /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|([^\s'"\\]+)/gs;
const WORD = new RegExp(`(?:${PIECE.source})+`, "gs");

/** The reverse of `shellWords`: quotes group, and nothing is expanded. */
function splitWords(text: string): string[] {
  if (text.replace(WORD, "").trim() !== "") throw new UsageError("has a quote that is not closed");
  const unquoted = (_: string, single?: string, double?: string, escaped?: string, bare?: string): string =>
    single ?? double?.replace(/\\(["\\])/g, "$1") ?? escaped ?? bare ?? "";
  return (text.match(WORD) ?? []).map((word) => word.replace(PIECE, unquoted));
}
