import { resolve } from "node:path";
import { expandHome } from "../platform/paths.ts";
import { parseDuration } from "../text/duration.ts";
import { didYouMean } from "../text/suggest.ts";
import type { Node, Table, Value } from "./document.ts";

/** One kind of config value: how to read it, and how to describe it to people and to editors. */
export interface ValueType<T> {
  /** Completes "… must be". */
  expected: string;
  /** JSON Schema. */
  schema: Record<string, unknown>;
  /** Undefined when the value is not of this type. `folder` is what a relative path starts from. */
  read(value: Value, folder: string): T | undefined;
  /** A better way out than the general one, where the wrong value suggests it. */
  remedy?(value: Value): string | undefined;
}

const isText = (value: Value): value is string => typeof value === "string" && !value.includes("\0");
const isFilled = (value: Value): value is string => isText(value) && value.trim() !== "";
const unquote = (value: Value): string | undefined =>
  isText(value) && /^(true|false|[\d.]+)$/.test(value) ? "Write it without quotes." : undefined;

export const text: ValueType<string> = {
  expected: "a string",
  schema: { type: "string" },
  read: (value) => (isText(value) ? value : undefined),
  remedy: (value) => (typeof value === "string" ? "Take out the NUL character." : "Put it in quotes."),
};

export const filledText: ValueType<string> = {
  expected: "a string that is not blank",
  schema: { type: "string", pattern: "\\S" },
  read: (value) => (isFilled(value) ? value : undefined),
};

export const flag: ValueType<boolean> = {
  expected: "true or false",
  schema: { type: "boolean" },
  read: (value) => (typeof value === "boolean" ? value : undefined),
  remedy: unquote,
};

export function wholeNumber(minimum: number, maximum = Number.MAX_SAFE_INTEGER): ValueType<number> {
  return {
    expected: `a whole number${maximum === Number.MAX_SAFE_INTEGER ? `, ${minimum} or more` : ` from ${minimum} to ${maximum}`}`,
    schema: { type: "integer", minimum, maximum },
    read: (value) =>
      typeof value === "number" && Number.isInteger(value) && value >= minimum && value <= maximum ? value : undefined,
    remedy: unquote,
  };
}

export const dollars: ValueType<number> = {
  expected: "an amount of dollars above zero, such as 2.50",
  schema: { type: "number", exclusiveMinimum: 0 },
  read: (value) => (typeof value === "number" && value > 0 && value < Infinity ? value : undefined),
  remedy: unquote,
};

export const price: ValueType<number> = {
  expected: "an amount of dollars, such as 2.50",
  schema: { type: "number", minimum: 0 },
  read: (value, folder) => (value === 0 ? 0 : dollars.read(value, folder)),
  remedy: unquote,
};

/** In milliseconds. */
export const duration: ValueType<number> = {
  expected: 'a duration such as "90s", "1h30m" or "2d", or a whole number of seconds',
  schema: { type: ["string", "integer"], minimum: 0, pattern: "^\\s*(\\d+|(\\d+(\\.\\d+)?(ms|[wdhms]) *)+)\\s*$" },
  read: (value) => (isText(value) || typeof value === "number" ? parseDuration(String(value)) : undefined),
};

export const path: ValueType<string> = {
  expected: "a path",
  schema: filledText.schema,
  read: (value, folder) => (isFilled(value) ? resolve(folder, expandHome(value)) : undefined),
};

/** A bare name is left for the PATH search. */
export const program: ValueType<string> = {
  expected: "a program's name or path",
  schema: filledText.schema,
  read: (value, folder) =>
    isText(value) && value.includes("/") ? path.read(value, folder) : filledText.read(value, folder),
};

/** `${NAME}`, which `[notify] env_file` fills in. */
export const URL_VARIABLE = /\$\{(\w+)\}/g;

export const isHttpUrl = (text: string): boolean => /^https?:\/\//.test(text) && URL.canParse(text);

/** One with a variable in it can be checked only once that is filled in. */
export const url: ValueType<string> = {
  expected: "an http or https URL",
  schema: { type: "string", pattern: `^https?://|${URL_VARIABLE.source}` },
  read: (value) => (isText(value) && (isHttpUrl(value) || value.search(URL_VARIABLE) >= 0) ? value : undefined),
};

/** A string of a fixed form. The form is also the schema's pattern, so it has no flags. */
export function matching<T>(
  form: RegExp,
  expected: string,
  convert: (...parts: string[]) => T | undefined,
): ValueType<T> {
  return {
    expected,
    schema: { type: "string", pattern: form.source },
    read(value) {
      const parts = typeof value === "string" && form.exec(value);
      return parts ? convert(...parts.slice(1)) : undefined;
    },
  };
}

/** `unlisted` are taken too, but never offered. */
export function oneOf<const T extends string>(choices: readonly T[], unlisted: readonly T[] = []): ValueType<T> {
  const all = [...choices, ...unlisted];
  return {
    expected: `one of ${choices.map((choice) => `"${choice}"`).join(", ")}`,
    schema: { enum: all },
    read: (value) => all.find((choice) => choice === value),
    remedy: (value) => (isText(value) ? didYouMean(value, choices) : undefined),
  };
}

export function listOf<T>(item: ValueType<T>): ValueType<T[]> {
  return {
    expected: `a list, each item ${item.expected}`,
    schema: { type: "array", items: item.schema },
    read(value, folder) {
      const items = Array.isArray(value) ? value.map((node) => item.read(node.value, folder)) : undefined;
      return items?.every((each) => each !== undefined) ? items : undefined;
    },
    remedy(value) {
      if (!Array.isArray(value)) return 'Write a list, one word to an item: ["npm", "test"].';
      const wrong = value.find((node: Node) => item.read(node.value, "/") === undefined);
      return wrong && item.remedy?.(wrong.value);
    },
  };
}

export const strings = { ...listOf(text), expected: "a list of strings" };

/** A program and its arguments; it may be empty. Only the program has `~` expanded. */
export const template: ValueType<string[]> = {
  ...strings,
  expected: "a list of strings: a program, then its arguments",
  read(value, folder) {
    const words = strings.read(value, folder);
    return words?.[0] === "" ? undefined : words?.map((word, index) => (index === 0 ? expandHome(word) : word));
  },
};

export const argv: ValueType<string[]> = {
  ...template,
  schema: { ...template.schema, minItems: 1 },
  read: (value, folder) => (Array.isArray(value) && value.length > 0 ? template.read(value, folder) : undefined),
};

/** A string is a script for the shell. */
export const scriptOrArgv: ValueType<string | string[]> = {
  expected: "a command: a string for sh, or a list of a program and its arguments",
  schema: { ...argv.schema, ...filledText.schema, type: ["string", "array"] },
  read: (value, folder) => filledText.read(value, folder) ?? argv.read(value, folder),
  remedy: (value) => (Array.isArray(value) ? argv.remedy?.(value) : 'Write one such as "npm test".'),
};

export const names: ValueType<string[]> = {
  expected: "a name or a list of names",
  schema: { anyOf: [filledText.schema, listOf(filledText).schema] },
  read: (value, folder) => (isFilled(value) ? [value] : listOf(filledText).read(value, folder)),
};

export const paths: ValueType<string[]> = {
  expected: "a path or a list of paths",
  schema: { anyOf: [path.schema, listOf(path).schema] },
  read(value, folder) {
    const single = path.read(value, folder);
    return single === undefined ? listOf(path).read(value, folder) : [single];
  },
};

/** Other names do not survive the `/bin/sh` that keeps a run. */
export const VARIABLE_NAME = /^[A-Za-z_]\w*$/;

export const variables: ValueType<Record<string, string>> = {
  expected: "a table of strings, with names of letters, digits and underscores",
  schema: {
    type: "object",
    propertyNames: { pattern: VARIABLE_NAME.source },
    additionalProperties: { type: "string" },
  },
  read(value) {
    if (!(value instanceof Map)) return undefined;
    const pairs = [...value].map(([name, entry]) => [name, entry.value] as const);
    const sound = pairs.every(([name, each]) => VARIABLE_NAME.test(name) && isText(each));
    return sound ? (Object.fromEntries(pairs) as Record<string, string>) : undefined;
  },
  remedy(value) {
    const wrong =
      value instanceof Map && [...value].find(([name, entry]) => !VARIABLE_NAME.test(name) || !isText(entry.value));
    if (!wrong) return 'Write { NAME = "value" }.';
    return VARIABLE_NAME.test(wrong[0]) ? `Put the value of ${wrong[0]} in quotes.` : `Rename "${wrong[0]}".`;
  },
};

/** A nested table, which its own declaration reads. */
export const table: ValueType<Table> = {
  expected: "a table",
  schema: { type: "object" },
  read: (value) => (value instanceof Map ? value : undefined),
  remedy: (value) =>
    Array.isArray(value)
      ? "Use single brackets, as in [harness.NAME]."
      : "Put keys under a header, such as [harness.NAME].",
};

export const tableOrFlag: ValueType<Table | boolean> = {
  expected: "a table, true or false",
  schema: { type: ["object", "boolean"] },
  read: (value, folder) => table.read(value, folder) ?? flag.read(value, folder),
};

/** Each with its place, since an error may be about one of several. */
export const tables: ValueType<Node[] | Table> = {
  expected: "a table, or a list of tables",
  schema: { type: ["object", "array"] },
  read: (value, folder) =>
    Array.isArray(value) && value.every((node) => node.value instanceof Map) ? value : table.read(value, folder),
};
